"""Layers for rows of a table, whose columns differ in kind and in worth."""
