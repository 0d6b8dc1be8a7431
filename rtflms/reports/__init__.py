"""What a run leaves behind: its summary, its taps, its frequency response and a figure."""

from .folder import Report, check_free, write_results
from .outcome import summary, to_json

__all__ = ["Report", "check_free", "summary", "to_json", "write_results"]
