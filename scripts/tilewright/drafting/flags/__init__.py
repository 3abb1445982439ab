"""The include folders and macros that a program's own build gives a source. Nothing is run."""
