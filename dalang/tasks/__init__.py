"""Whole jobs on tables and models. It knows nothing of scripts."""
