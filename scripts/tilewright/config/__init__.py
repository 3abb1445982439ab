"""What the user asks for: the config file, its expressions, and their meaning for a kernel."""
