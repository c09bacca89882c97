"""Figures, which are values until they are drawn."""
