"""Plans, runs and launches kernels that share one device."""
