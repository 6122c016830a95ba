"""`grow`: the search for larger shattered sets than any that are known."""
