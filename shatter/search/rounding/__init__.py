"""Whether a verdict on raw data is more than an effect of rounding."""
