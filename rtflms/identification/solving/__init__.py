"""The slow work, as pure functions of frozen audio: find the path, solve it and explain it."""
