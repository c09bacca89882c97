"""`da serve` and `da pipe`: a saved model that other programs send rows to."""
