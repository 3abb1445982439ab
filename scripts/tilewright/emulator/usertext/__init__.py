"""Makes a user's file compilable on its own, changing as little of its text as possible."""
