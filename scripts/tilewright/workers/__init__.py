"""Worker processes, and the C++ compiler with its cache."""
