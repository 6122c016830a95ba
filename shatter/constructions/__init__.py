"""Sets of entries that a network shatters, each with sparse cores that prove it."""
