"""Initialisers, activations, losses and gradients."""
