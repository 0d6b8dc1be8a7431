"""The state of the run, in words."""

from .plan import Plan
from .runner import Runner

_RUNS = {"live": "Measurement", "simulate": "Simulation", "replay": "Replay"}
_INVITATIONS = {
    "live": "Choose the devices and press Start.\nNo sound is played until then.",
    "simulate": "Press Start to identify the simulated path.",
    "replay": "Open a recording, or drop one here.\nTwo files are a reference and a microphone.",
}


def status_line(runner: Runner) -> str:
    """What is going on and for how long, for the toolbar."""
    snapshot = runner.snapshot
    parts = [_state(runner)]
    if snapshot.traces:
        total = f" of {snapshot.total_seconds:.1f}" if snapshot.total_seconds else ""
        parts += [f"{snapshot.samplerate / 1000:g} kHz", f"{snapshot.seconds:.1f}{total} s"]
    if snapshot.recording:
        parts.insert(0, "Recording")
    elif runner.armed:
        parts.insert(0, "Records from Start")
    return "  ·  ".join(parts) + " "


def _state(runner: Runner) -> str:
    snapshot = runner.snapshot
    if runner.stopping:
        return "Stopping…"
    if runner.saving:
        return "Saving the results…"
    if not runner.active:
        return f"{_RUNS[snapshot.source]} stopped" if snapshot.traces else "Stopped"
    if snapshot.state != "running":
        return "Preparing…"
    slowed = snapshot.source != "live" and snapshot.settings.speed != 1
    pace = f" at {snapshot.settings.speed:g}×" if slowed else ""
    return ("Frozen" if snapshot.frozen else "Running") + pace


def placeholder(runner: Runner, plan: Plan) -> str:
    """What to write where the taps will be."""
    if not runner.active:
        return _INVITATIONS[plan.source]
    if runner.snapshot.state == "running":
        return "Every trace is hidden."
    return "Preparing…\nThe first run after installing compiles its kernels, which takes a moment."
