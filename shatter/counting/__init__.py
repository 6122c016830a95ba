"""Counts of sign patterns, and tests of general position."""
