"""From a tree of nodes to a Python code object."""
