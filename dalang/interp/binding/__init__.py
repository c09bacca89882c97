"""Builtins and functions: their registry, parameters and calls."""
