"""The kept traces: their list, the form of one, and the commands that work on them."""
