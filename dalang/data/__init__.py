"""Tables, the files that hold them, and figures."""
