"""What compiled code calls: operators, indexing, assignment and literals."""
