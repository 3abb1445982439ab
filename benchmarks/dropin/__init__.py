"""How quickly `tilewright.Kernel` starts and tunes, and how good its quick choices are."""
