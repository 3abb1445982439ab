"""Times a winner at other sizes, for the report."""
