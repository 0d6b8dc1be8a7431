"""The files and figures that a run leaves behind."""
