"""What needs a GPU: launching, timing and dividing it."""
