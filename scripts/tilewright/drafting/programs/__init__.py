"""What `inspect` and `init` say of a program."""
