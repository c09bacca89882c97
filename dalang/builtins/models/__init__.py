"""Chains, graphs and ready-made models, and how scripts see a Model."""
