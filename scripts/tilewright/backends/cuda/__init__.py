"""An NVIDIA GPU: the one that is present, or a named architecture."""
