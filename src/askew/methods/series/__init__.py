"""Time series: lay the rows on an even grid, take out trend and season, and look for what stands out."""
