"""Watching raw rows for anomalies. See docs/anomalies.md."""
