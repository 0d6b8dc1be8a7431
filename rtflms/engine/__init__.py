"""A run: a source, the ring, the worker, its snapshots and its recording."""
