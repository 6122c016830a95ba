"""How much a network can shatter: the best known bounds, each with its derivation."""
