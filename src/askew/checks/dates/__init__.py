"""Dates, each against its column and against the others in its row."""
