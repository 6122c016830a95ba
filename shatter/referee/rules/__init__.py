"""The rules for the leaves of a certificate."""
