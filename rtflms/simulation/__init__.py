"""Simulated scenes: a known path, with noise, a talker, drift and dropouts."""
