"""Running a model on many rows."""
