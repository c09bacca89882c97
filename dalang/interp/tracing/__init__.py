"""Handing a script's functions to JAX."""
