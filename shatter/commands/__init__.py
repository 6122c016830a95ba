"""The questions that end in a certificate: verify, realise, count and check."""
