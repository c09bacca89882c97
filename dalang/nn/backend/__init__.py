"""JAX's settings, and all that is particular to XLA: hints, fast forms and private names."""
