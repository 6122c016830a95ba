"""One module for each command, with its `EXAMPLE`, `add_arguments` and `run`."""
