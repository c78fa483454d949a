"""A fitted model that is kept: matched to new data, compared with it, saved and loaded."""
