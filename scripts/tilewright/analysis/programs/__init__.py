"""Questions about a program: what its pointers name, and which launches it makes."""
