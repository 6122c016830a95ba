"""`grow`: the hunt for larger shattered sets than any that are known."""
