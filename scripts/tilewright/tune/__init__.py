"""Search: which variants to try, trying them, and choosing the winner."""
