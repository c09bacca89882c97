"""Layers that slide a window over steps or pictures."""
