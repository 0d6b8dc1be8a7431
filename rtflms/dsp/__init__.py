"""Transforms, framing, resampling and history buffers. Nothing here knows of echoes."""
