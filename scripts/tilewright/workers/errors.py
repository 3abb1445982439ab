"""The ways in which one variant fails. Each becomes a row, and the sweep goes on."""


class CompileError(Exception):
    """The compiler refused the text. The message is its log."""


class Crash(Exception):
    """The code killed its process, needed too much memory, or faulted on the GPU."""


class Timeout(Exception):
    """The code did not finish in the time allowed."""
