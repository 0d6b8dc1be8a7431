"""Which loudspeaker or microphone is to blame for the paths that are missing."""

from dataclasses import replace

import numpy as np

from ..result import Finding, Paths


def with_culprits(paths: Paths) -> Paths:
    """Where some paths are there, `no-path` names the two ends, after any that is dead."""
    there = np.array([[result.delay is not None for result in row] for row in paths.rows])
    if there.all() or not there.any():
        return paths
    rows = [list(row) for row in paths.rows]
    for (m, index), result in paths.items():
        if there[m, index] or not result.findings:
            continue
        found = []
        if not there[m].any():
            advice = "Check its cable, its mute and gain, and any phantom power."
            found.append(
                Finding("dead-microphone", f"Microphone {m + 1} hears no loudspeaker. {advice}")
            )
        if not there[:, index].any():
            advice = "Check its cable, its amplifier and its channel."
            found.append(
                Finding(
                    "unheard-loudspeaker", f"No microphone hears loudspeaker {index + 1}. {advice}"
                )
            )
        missing = f"Microphone {m + 1} holds no echo of loudspeaker {index + 1}."
        others = [finding for finding in result.findings if finding.code != "no-path"]
        rows[m][index] = replace(result, findings=(*found, Finding("no-path", missing), *others))
    return Paths(tuple(map(tuple, rows)))
