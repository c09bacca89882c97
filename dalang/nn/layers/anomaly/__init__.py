"""The layer of an anomaly detector, and its parts."""
