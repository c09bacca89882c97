"""Gradients of the caller's own functions."""
