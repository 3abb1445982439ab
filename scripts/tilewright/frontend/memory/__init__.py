"""Variables, arguments and pointers, and the places that they name."""
