"""The walk of the flats: its kernel, its pieces, and how they are run and added up."""
