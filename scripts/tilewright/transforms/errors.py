"""How a transform refuses."""


class Illegal(Exception):
    """A transform would change the kernel's meaning, or has nothing to apply to."""
