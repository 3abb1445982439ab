"""Plans a program: its rewrites, its groups of launches, and where its temporaries live."""
