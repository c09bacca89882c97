"""Setting a model's scaling from its data, and keeping it there."""
