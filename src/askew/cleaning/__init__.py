"""Plan what an action does to each cell, and carry it out on a copy, with a log."""
