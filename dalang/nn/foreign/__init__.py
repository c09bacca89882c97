"""Weights that PyTorch has trained, in models of our own layers. See docs/pretrained.md."""
