"""How one job runs, and what the stages have in common."""
