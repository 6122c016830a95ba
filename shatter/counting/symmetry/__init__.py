"""The symmetries of a set of vectors: finding them, proving them, and using them to merge flats."""
