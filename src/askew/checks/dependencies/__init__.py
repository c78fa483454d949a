"""Columns that decide other columns, as a postcode does a state."""
