"""Models that start empty and learn from raw rows, one at a time."""
