"""Exact, checkable proofs of what tensor-network models can shatter."""

__version__ = "0.1.0"
