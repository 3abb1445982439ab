"""What the printers of all targets share, and the CUDA printer, which the checks use too."""
