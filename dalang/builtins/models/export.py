"""Exporting a model for other runtimes."""
