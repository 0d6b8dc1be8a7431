"""Presets, installed as `rtflms.configs`."""
