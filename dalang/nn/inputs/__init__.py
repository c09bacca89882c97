"""From the caller's arrays to checked batches and rows."""
