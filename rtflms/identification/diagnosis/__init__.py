"""What is happening to a run, how sure its taps are, and why."""
