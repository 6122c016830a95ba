"""The kinds of evidence, one file for each. `leaf.py` says what a rule is, and `table.py` lists them."""
