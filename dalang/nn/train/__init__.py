"""The one update step, and training with it in batches."""
