"""Opening files, and the formats other than CSV and media."""
