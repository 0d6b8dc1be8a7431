"""Decode compressed audio, and the sound of a video, with FFmpeg through PyAV."""

from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from ..errors import InputError

# Not playlists, whose entries FFmpeg would fetch, nor bare samples, whose rate it would guess.
_FORMATS = (
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,eac3,flac,flv,ircam,matroska,mov,mp3,mpeg,mpegts,"
    "nistsphere,ogg,voc,w64,wav,wv"
)
# Before version 19, which needs Python 3.12, PyAV has to be told to accept tags not in UTF-8.
_ANY_TAGS: dict[str, Any] = (
    {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
)
# FFmpeg passes over damage in these without a word, but their time stamps count samples.
_EXACTLY_STAMPED = ("flac", "ogg")
# Vorbis's stamps stray by less than this many samples where its block size changes.
_STAMP_TOLERANCE = 1024


class Compressed:
    """A file's main sound track. Its header is not believed: an MP3's length is only a guess."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.lossy = False
        with closing(self._frames()) as frames:
            first = next(frames, None)
        if first is None:
            raise InputError(f"{path} holds no audio: it has a header but no samples.")
        self.samplerate, self.channels = first.sample_rate, first.layout.nb_channels

    def count_frames(self) -> int:
        """By decoding them all, up to any damage."""
        count = 0
        with suppress(InputError):
            for frame in self._frames():
                count += frame.samples
        return count

    def blocks(self) -> Generator[NDArray[np.float32], None, None]:
        """The samples from the start, with a column for each channel."""
        to_float, done = av.AudioResampler("flt"), 0
        for frame in self._frames():
            if (frame.sample_rate, frame.layout.nb_channels) != (self.samplerate, self.channels):
                raise InputError(
                    f"{self._path} changes its sample rate or channels after "
                    f"{done / self.samplerate:.1f} s. Cut it in two there."
                )
            done += frame.samples
            for converted in to_float.resample(frame):
                yield np.asarray(converted.to_ndarray(), np.float32).reshape(-1, self.channels)

    def _frames(self) -> Generator[av.AudioFrame, None, None]:
        seconds = 0.0
        try:
            options = {"format_whitelist": _FORMATS}
            with av.open(f"file:{self._path}", container_options=options, **_ANY_TAGS) as media:
                track = media.streams.best("audio")
                if not isinstance(track, av.AudioStream):
                    raise InputError(f"{self._path} has no sound track.")
                self.lossy = not track.codec_context.codec.lossless
                for frame in _unbroken(media, track):
                    seconds += frame.samples / frame.sample_rate
                    yield frame
        except (av.FFmpegError, _GapError):
            raise InputError(
                f"{self._path} is damaged or cut off after {seconds:.1f} s."
                if seconds
                else f"Cannot read {self._path} as audio: its format is unknown, it states no "
                "rate, or it was cut off before it was finished."
            ) from None


class _GapError(Exception):
    """Audio is missing between two frames."""


def _unbroken(media: InputContainer, track: av.AudioStream) -> Iterator[av.AudioFrame]:
    """The track's frames for as long as none is missing, since a gap would shift all the rest."""
    broken, due = False, np.inf
    for packet in media.demux(track):
        try:
            frames = track.decode(packet)
        except av.InvalidDataError:
            if media.format.name != "mp3":
                raise
            # Tags stand among an MP3's frames, and anything may follow the last.
            broken = broken or not bytes(packet).startswith((b"ID3", b"TAG", b"APETAG"))
            continue
        for frame in frames:
            if media.format.name in _EXACTLY_STAMPED and frame.time is not None:
                start = frame.time * frame.sample_rate
                broken, due = start > due + _STAMP_TOLERANCE, start + frame.samples
            if broken:
                raise _GapError
            yield frame
