"""The plots: taps, power over time, frequency response and the feature vector."""
