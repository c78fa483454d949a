"""Formulas that tie number columns together, and the rows that break them."""
