"""The passes that take host code from the form in `addresses.py` to the IR's own."""
