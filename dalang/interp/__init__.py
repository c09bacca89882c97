"""The language: syntax, compiler, values, operators, diagnostics and the registry."""
