"""Judging a model: its scores on new rows, what it depends on, and its best settings."""
