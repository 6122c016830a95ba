"""Derivations: bounds on a capacity, as steps that each apply one lemma of `docs/reference/lemmas.md`.

`derivation.py` is the checker. Checking a set of points needs nothing in this folder.
"""
