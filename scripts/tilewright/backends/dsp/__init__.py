"""A scratchpad vector machine, whose code is checked on the host."""
