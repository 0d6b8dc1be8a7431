"""Sound in and out: the ring, devices, stimuli, simulated paths and audio files."""
