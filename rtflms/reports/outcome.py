"""A run's outcome as plain data, for summary.json and `--json`."""

import json
import math
from dataclasses import asdict
from importlib import metadata
from typing import Any

import msgspec

from ..engine.events import merged_events
from ..engine.snapshot import EchoPath, Snapshot, Trace
from ..files.results import ONE_PATH_VERSION, SEVERAL_PATHS_VERSION
from .measurements import Calibration, calibration_names, calibration_of, common_lags, main_results
from .wording import findings, misalignment_db


def summary(snapshot: Snapshot, calibration: Calibration = None) -> dict[str, Any]:
    """The outcome of a run that has results. A number that is not finite becomes None."""
    main, *compared = snapshot.leading.traces
    facts = {
        "format_version": ONE_PATH_VERSION,
        "rtflms_version": metadata.version("rtflms"),
        "source": snapshot.source,
        "samplerate": main.result.samplerate,
        "seconds": snapshot.seconds,
        **_estimate(main),
        "findings": [{"code": code, "message": message} for code, message in findings(snapshot)],
        "calibration": calibration_names(snapshot, calibration),
        "events": [asdict(event) for event in merged_events(main_results(snapshot))],
        "dropouts": snapshot.dropouts,
        "lost_frames": snapshot.lost_frames,
        "notice": snapshot.notice,
        "error": snapshot.error and str(snapshot.error),
        "compared": [_estimate(trace) for trace in compared],
        "settings": msgspec.to_builtins(snapshot.settings),
    }
    if snapshot.layout.paths > 1:
        lags = common_lags(snapshot)
        axis = {"taps": len(lags), "offset_samples": lags.start}
        paths = [_path(path, n, calibration) | axis for n, path in enumerate(snapshot.paths, 1)]
        facts |= {"format_version": SEVERAL_PATHS_VERSION, **axis}
        facts |= {**snapshot.layout._asdict(), "paths": paths}
    return strict(facts)


def to_json(data: Any) -> str:
    """Strict JSON, laid out for reading."""
    return json.dumps(data, indent=2, allow_nan=False)


def _path(path: EchoPath, wav_channel: int, calibration: Calibration) -> dict[str, Any]:
    curve = calibration_of(path.microphone, calibration)
    return {
        "name": path.name,
        "loudspeaker": path.loudspeaker,
        "microphone": path.microphone,
        "wav_channel": wav_channel,
        "level_db": path.level_db,
        **_estimate(path.traces[0]),
        "calibration": curve and curve.name,
        "events": [asdict(event) for event in path.result.events],
        "compared": [_estimate(trace) for trace in path.traces[1:]],
    }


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
