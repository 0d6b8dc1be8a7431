"""Benchmarks. Each module has `rows()`, and runs by itself as `python -m benchmarks.NAME`."""
