"""What a kernel is tuned for: its spec, and what that means for the parsed kernel."""
