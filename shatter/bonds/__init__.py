"""`rank`: the smallest bond that shatters points, fits labels, or gives a matrix its signs."""
