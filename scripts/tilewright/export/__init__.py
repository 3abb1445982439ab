"""Winners as files that build on their own, and as functions that Python can call."""
