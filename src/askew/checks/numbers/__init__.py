"""The statistical check: each cell against its column and its row, each row against the rest, and groups apart."""
