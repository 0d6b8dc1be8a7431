"""The forms that edit the settings."""
