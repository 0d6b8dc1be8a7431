"""A run's figures in words, as the terminal and the report both give them."""

from ..engine.snapshot import Snapshot


def describe(snapshot: Snapshot) -> dict[str, str]:
    """The main facts of a run that has results, each under its label."""
    trace = snapshot.traces[0]
    result, rate = trace.result, trace.result.samplerate
    facts = {}
    if result.delay is not None:
        inverted = ", inverted" if result.polarity < 0 else ""
        taps = len(result.impulse_response)
        facts["Delay"] = (
            f"{1000 * result.delay / rate:.3f} ms ({result.delay:.2f} samples{inverted})"
        )
        facts["Echo removed"] = f"{result.erle_db:.1f} dB"
        if trace.misalignment and len(trace.misalignment.db):
            facts["Misalignment"] = f"{trace.misalignment.db[-1]:.1f} dB"
        facts["Drift"] = f"{result.drift_ppm:+z.1f} ppm"
        facts["Filter"] = f"{result.algorithm}, {taps:,} taps ({1000 * taps / rate:.4g} ms)"
        if result.feature:
            gain = result.penalty_gain_db
            facts["Feature"] = result.feature + (f" (gains {gain:.1f} dB)" if gain else "")
    facts["Audio"] = f"{snapshot.seconds:.1f} s at {rate:,} Hz"
    if snapshot.dropouts:
        facts["Dropouts"] = (
            f"{snapshot.dropouts:,} ({snapshot.lost_frames:,} frames lost by rtflms)"
        )
    return facts
