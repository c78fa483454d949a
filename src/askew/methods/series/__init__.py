"""Time series: resample the rows to an even grid, take out trend and season, and look for what stands out."""
