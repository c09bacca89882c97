"""Sharing a batch among cores, GPUs and machines."""
