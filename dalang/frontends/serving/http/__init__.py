"""`da serve`: the only code that needs the `serve` extra."""
