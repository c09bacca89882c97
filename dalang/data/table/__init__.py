"""The Table, and what its cells mean."""
