"""The web site: the README, the manual, the reference and the examples, with a search."""
