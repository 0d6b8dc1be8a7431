"""Whole recordings, which need not begin together."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..algorithms import AUTO
from ..dsp.arrays import Samples
from ..errors import InputError
from ..settings import MAX_LOUDSPEAKERS, MAX_MICROPHONES
from .arguments import checked_frames, checked_signal
from .identifier import Identifier
from .offset import Read, padded, widest_search
from .result import Paths, Result

# The usual search gets this much audio, in steps this long, before every lag is tried.
_USUAL_S, _STEP_S = 12.0, 0.5
# A path that explains less may be a sweep's harmonic, or a phrase that comes again.
_CONVINCING_DB = 6.0


def find_offset(stream: Identifier, reference: Read, microphone: Read) -> tuple[int, list[Samples]]:
    """By how many samples to delay the reference, so that the path lies in the usual range.

    A new `stream` is fed until it has found the path there, which spares the search of every lag.
    Its residual so far is returned too, for a caller that goes on with it.
    """
    rate, step = stream.samplerate, round(_STEP_S * stream.samplerate)
    residual = []
    for at in range(0, round(_USUAL_S * rate), step):
        d = microphone(at, at + step)
        residual.append(stream.process(padded(reference, at, at + len(d)), d))
        if stream.explained_db > _CONVINCING_DB:
            return 0, residual
    return widest_search(reference, microphone, rate, stream.delays), residual


def identify(
    reference: ArrayLike,
    microphone: ArrayLike,
    samplerate: float,
    taps: int | None = None,
    algorithm: str | type = AUTO.name,
    **options: Any,
) -> Result:
    """Identify the path between two signals. The residual has the microphone's length.

    They may begin at any times, so long as they overlap. Lags count from the start of each, and
    the reference is silent outside its length.
    """
    x, d = checked_signal("reference", reference), checked_signal("microphone", microphone)
    paths = identify_paths(x, d, samplerate, taps, algorithm, **options)
    assert paths.residual is not None
    return replace(paths[0, 0], residual=paths.residual[:, 0])


def identify_paths(
    reference: ArrayLike,
    microphone: ArrayLike,
    samplerate: float,
    taps: int | None = None,
    algorithm: str | type = AUTO.name,
    **options: Any,
) -> Paths:
    """As `identify`, from every loudspeaker to every microphone. Channels are columns."""
    x, d = checked_frames("reference", reference), checked_frames("microphone", microphone)
    for name, frames, most in (
        ("reference", x, MAX_LOUDSPEAKERS),
        ("microphone", d, MAX_MICROPHONES),
    ):
        if not 1 <= frames.shape[1] <= most:
            raise InputError(
                f"The {name} has {frames.shape[1]:,} channels, and may have 1 to {most}. "
                "Its shape must be (frames, channels)."
            )
    channels = {"loudspeakers": x.shape[1], "microphones": d.shape[1]}
    stream = Identifier(samplerate, taps, algorithm, **(options | channels))
    rate = stream.samplerate

    def read_reference(start: int, stop: int) -> Samples:
        return x[start:stop]

    offset, residual = find_offset(stream, read_reference, lambda start, stop: d[start:stop])
    if offset:
        stream, residual = stream.restarted(), []
    stream.note_offset(offset)
    for at in range(stream.frames, len(d), rate):
        block = d[at : at + rate]
        played = padded(read_reference, at - offset, at - offset + len(block))
        residual.append(stream.process(played, block))
    residual.append(stream.flush())
    return replace(stream.paths(), residual=np.concatenate(residual).reshape(d.shape))
