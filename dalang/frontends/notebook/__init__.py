"""Jupyter: a kernel for `.da` notebooks, and a `%%da` magic for Python ones."""
