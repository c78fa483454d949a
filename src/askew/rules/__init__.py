"""Rules that the user states, which hold with any method."""
