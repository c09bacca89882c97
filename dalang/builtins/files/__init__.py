"""Reading and writing files other than CSV and media."""
