"""Takes one work-item's code apart into operations and their dependences."""
