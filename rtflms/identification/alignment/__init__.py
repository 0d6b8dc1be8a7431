"""Where the path lies: its delay and extent, the drift between two clocks, and slips."""
