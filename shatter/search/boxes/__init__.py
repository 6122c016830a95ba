"""Finding boxes: Gauss-Newton in doubles, and from its result to integers."""
