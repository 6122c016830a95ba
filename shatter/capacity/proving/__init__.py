"""The search for the best derivation of each bound. It makes choices; the lemmas decide what they give."""
