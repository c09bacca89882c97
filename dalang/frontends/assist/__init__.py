"""Help with unfinished code, for the REPL, notebooks and editors alike."""
