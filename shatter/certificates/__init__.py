"""Making, storing and using certificates. None of this is trusted: the checker has the last word."""
