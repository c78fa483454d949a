"""What to do about outliers: cleaning, influence, and strategies for modelling."""
