"""Layers that read tokens and steps."""
