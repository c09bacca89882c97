"""The networks, as a plain JAX library. Importing any module here leaves JAX unloaded."""
