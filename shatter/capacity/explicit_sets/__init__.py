"""The points behind a lower bound, and cores for any pattern of them, by following its lemmas' proofs.

None of this is trusted: cores are handed out only once the exact evaluator has confirmed their signs.
"""
