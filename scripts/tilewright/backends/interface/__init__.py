"""The parts of a backend. `Target` describes a machine, and leads to the others."""
