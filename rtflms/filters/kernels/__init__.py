"""The kernel generator: one description of the update, compiled for each variant of it."""
