"""The script's values, and what all of them can do."""
