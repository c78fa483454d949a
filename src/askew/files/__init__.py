"""Files to typed tables, and results to files."""
