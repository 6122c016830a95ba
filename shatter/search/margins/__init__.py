"""The margin of cores on labelled points: measuring it, widening it, and its ceiling."""
