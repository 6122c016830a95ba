"""How much a network can shatter: the best known bounds, and the hunt for larger sets."""
