"""Arrays and mathematics."""
