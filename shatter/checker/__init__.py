"""The checker: exact arithmetic, with no compiled kernels. Start reading at `certificate.py`."""
