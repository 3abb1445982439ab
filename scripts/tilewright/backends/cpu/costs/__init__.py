"""What a shape and its placements cost on a CPU, in cycles of one core.

The constants are those of recent x86 servers, roughly. They only need to rank plans well enough
that the best is among those measured.
"""
