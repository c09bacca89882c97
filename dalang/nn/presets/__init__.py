"""Ready-made models, which only assemble layers."""
