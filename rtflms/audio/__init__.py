"""The sound card: devices, the callback, the ring, and the signals to play."""
