"""Event logs: rows that are counted, and amounts that are summed, in each interval of time."""
