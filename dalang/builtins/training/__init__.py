"""Training in batches, prediction and evaluation."""
