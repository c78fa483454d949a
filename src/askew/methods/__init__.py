"""The methods, all on one protocol: fit a table to get a model, and score a table with it."""
