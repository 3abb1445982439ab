"""The files of results that autotuners exchange."""
