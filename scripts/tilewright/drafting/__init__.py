"""What can be said of a kernel before it has a config: `inspect` and `init`."""
