"""A run's outcome as plain data, for summary.json and `--json`."""

import json
import math
from dataclasses import asdict
from importlib import metadata
from typing import Any

import msgspec

from ..analysis import Curve
from ..engine.snapshot import Snapshot, Trace
from .wording import misalignment_db

FORMAT_VERSION = 1


def summary(snapshot: Snapshot, calibration: Curve | None = None) -> dict[str, Any]:
    """The outcome of a run that has results. A number that is not finite becomes None."""
    main = snapshot.traces[0]
    return strict(
        {
            "format_version": FORMAT_VERSION,
            "rtflms_version": metadata.version("rtflms"),
            "source": snapshot.source,
            "samplerate": main.result.samplerate,
            "seconds": snapshot.seconds,
            **_estimate(main),
            "calibration": calibration and calibration.name,
            "events": [asdict(event) for event in main.result.events],
            "dropouts": snapshot.dropouts,
            "lost_frames": snapshot.lost_frames,
            "notice": snapshot.notice,
            "error": snapshot.error and str(snapshot.error),
            "compared": [_estimate(trace) for trace in snapshot.traces[1:]],
            "settings": msgspec.to_builtins(snapshot.settings),
        }
    )


def to_json(data: Any) -> str:
    """Strict JSON, laid out for reading."""
    return json.dumps(data, indent=2, allow_nan=False)


def _estimate(trace: Trace) -> dict[str, Any]:
    result = trace.result
    return {
        "algorithm": result.algorithm,
        "taps": len(result.impulse_response),
        "offset_samples": result.offset,
        "delay_samples": result.delay,
        "delay_ms": None if result.delay is None else 1000 * result.delay / result.samplerate,
        "polarity": result.polarity,
        "confidence": result.confidence,
        "drift_ppm": result.drift_ppm if result.drift_measured else None,
        "erle_db": result.erle_db,
        "return_loss_db": result.return_loss_db,
        "tail_ms": result.tail_ms,
        "noise_floor_dbfs": result.noise_floor_dbfs,
        "misalignment_db": misalignment_db(trace),
        "feature": result.feature,
        "penalty_gain_db": result.penalty_gain_db,
        "diverged": result.diverged,
        "findings": [{"code": item.code, "message": item.message} for item in result.findings],
    }


def strict(value: Any) -> Any:
    """Plain data for JSON, in which a number that is not finite becomes None."""
    if isinstance(value, dict):
        return {key: strict(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [strict(entry) for entry in value]
    if hasattr(value, "tolist"):  # a NumPy scalar or array
        return strict(value.tolist())
    return None if isinstance(value, float) and not math.isfinite(value) else value
