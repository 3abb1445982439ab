"""A machine with one scalar core. A test installs this folder as a backend."""
