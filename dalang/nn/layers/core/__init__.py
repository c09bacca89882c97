"""What every layer is, and how layers are wired, masked and nested."""
