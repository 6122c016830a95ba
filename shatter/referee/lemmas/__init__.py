"""The lemmas for the steps of a derivation."""
