"""Dalang: a small scripting language for neural networks that keep learning."""

__version__ = "0.1.0"
