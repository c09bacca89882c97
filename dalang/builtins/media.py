"""Reading films, sounds and pictures."""
