"""`Kernel` and `Program`, which need no config.

The caller's process only finds and runs stored code. All that parses, plans, checks or times runs
in other processes, which `session` starts, so that no fault in it can end the caller's.
"""
