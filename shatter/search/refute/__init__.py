"""Finding identities, which show that some signs are impossible."""
