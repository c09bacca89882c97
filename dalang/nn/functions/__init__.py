"""Formulas on arrays: activations, losses, attention, first weights and scores."""
