"""Fit and score data that comes in parts: pieces of large files, or the partitions of a Dask table."""
