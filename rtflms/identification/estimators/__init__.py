"""From aligned audio to taps: least squares, its penalties, and the filters that adapt."""
