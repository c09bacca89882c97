"""A network, and the Model: all that it has learned."""
