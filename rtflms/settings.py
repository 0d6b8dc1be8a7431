"""The one definition of the settings.

A field's name is its TOML key and, with hyphens, its flag. Its type, range, unit and description
give the help text, the checks and the window's forms. None means "choose for me".
"""

from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Meta, Struct

from .algorithms import ALGORITHMS, AUTO

MAX_TAPS = 1 << 20
MIN_SAMPLERATE = 1_000
MAX_SAMPLERATE = 384_000
MAX_ALGORITHMS = 4
MAX_LOUDSPEAKERS = 8
MAX_MICROPHONES = 16
MAX_ORDER = 32
MAX_RLS_TAPS = 2048
USUAL_RATES = (8000, 11025, 16000, 22050, 24000, 32000, 44100, 48000, 88200, 96000, 176400, 192000)

LEARNED = "auto"
"""The feature that is taken from the taps."""

# Users add algorithms while the program runs, so `schema` checks a name against the list as it is.
Name = Annotated[str, Meta(extra={"choices": ALGORITHMS})]
Penalty = Literal["l1", "reweighted", "l0"]
Source = Literal["live", "simulate", "replay"]

_PLAYING = ("live", "simulate")
_SIMULATED = ("simulate",)


def _about(
    label: str, text: str, unit: str = "", sources: tuple[str, ...] = (*_PLAYING, "replay")
) -> Meta:
    return Meta(title=label, description=text, extra={"unit": unit, "sources": sources})


_Taps = Annotated[int, Meta(ge=1, le=MAX_TAPS)]
_Positive = Annotated[float, Meta(gt=0, le=1e9)]
_Weight = Annotated[float, Meta(ge=0, le=1e9)]
_Channel = Annotated[int, Meta(ge=1, le=1024)]
_Loudspeakers = Annotated[tuple[_Channel, ...], Meta(min_length=1, max_length=MAX_LOUDSPEAKERS)]
_Microphones = Annotated[tuple[_Channel, ...], Meta(min_length=1, max_length=MAX_MICROPHONES)]

Channels = int | tuple[int, ...] | None
"""A channel setting: one number, several, or none named. Read it through `listed`."""


def listed(channels: Channels) -> tuple[int, ...]:
    """The channels that a setting names, in its order."""
    return (channels,) if isinstance(channels, int) else channels or ()


def spelt(channels: Channels) -> str:
    """Channels as a flag takes them, such as 1,2."""
    return ",".join(map(str, listed(channels)))


class Layout(NamedTuple):
    """A run's loudspeakers and microphones, each under the channel number that the user knows.

    Audio travels as frames that hold the loudspeakers' references and then the microphones.
    """

    loudspeakers: tuple[int, ...] = (1,)
    microphones: tuple[int, ...] = (1,)

    @classmethod
    def counted(cls, loudspeakers: int, microphones: int) -> "Layout":
        """So many of each, numbered from 1."""
        return cls(tuple(range(1, loudspeakers + 1)), tuple(range(1, microphones + 1)))

    @property
    def width(self) -> int:
        """The samples in a frame."""
        return len(self.loudspeakers) + len(self.microphones)

    @property
    def paths(self) -> int:
        """How many there are: one from each loudspeaker to each microphone."""
        return len(self.loudspeakers) * len(self.microphones)


class FilterSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What the identifier needs to know. All of it may change during a run."""

    algorithm: Annotated[Name, _about("Algorithm", "The filter that gives the result")] = AUTO.name
    compare: Annotated[
        tuple[Name, ...],
        Meta(max_length=MAX_ALGORITHMS - 1),
        _about("Compare", "Other algorithms to run beside it on the same audio"),
    ] = ()
    taps: Annotated[
        _Taps | None, _about("Length", "Filter length; follows the path when not given", "taps")
    ] = None
    max_delay: Annotated[
        float,
        Meta(ge=0.1, le=10),
        _about("Longest delay", "The latest echo to look for; files are searched at any lag", "s"),
    ] = 1.0
    memory: Annotated[
        Annotated[float, Meta(ge=1, le=86_400)] | None,
        _about(
            "Memory",
            "How long auto remembers; when not given, until the path changes. "
            "Longer than the run averages all of it",
            "s",
        ),
    ] = None
    feature: Annotated[
        str,
        _about(
            "Feature",
            "auto, lowpass, highpass, bandpass:hz=F, linear-phase, antisymmetric, identity, none "
            "or a .npy matrix. auto is learned by flms and l0-flms without mu, and is otherwise "
            "lowpass. Options follow a colon and + joins several, as in "
            "lowpass:spacing=2,nested=1+linear-phase:weight=0.5",
        ),
    ] = LEARNED
    penalty: Annotated[
        Penalty | None,
        _about("Penalty", "The penalty on Fw; l1 with mu and l0 without, when not given"),
    ] = None
    step: Annotated[
        float,
        Meta(gt=0, lt=2),
        _about("Step", "Normalised step of the self-scaled filters, unless mu is given"),
    ] = 0.5
    mu: Annotated[
        _Positive | None, _about("Step μ", "Step size; selects the papers' exact recursion")
    ] = None
    alpha: Annotated[_Weight, _about("Weight α", "With mu: weight of the penalty on Fw")] = 0.05
    lam: Annotated[_Weight, _about("Weight λ", "With mu: weight of l0-flms's penalty on w")] = 0.005
    beta: Annotated[_Positive, _about("Sharpness β", "With mu: sharpness of the l0 penalty")] = 20.0
    order: Annotated[
        int, Meta(ge=1, le=MAX_ORDER), _about("Order", "Inputs that ap and f-ap project onto")
    ] = 4
    forgetting: Annotated[
        Annotated[float, Meta(gt=0, le=1)] | None,
        _about("Forgetting", "Forgetting factor; is to rls and f-rls what mu is to the others"),
    ] = None

    @property
    def algorithms(self) -> tuple[Name, ...]:
        """Every algorithm that runs, once each, with the main one first."""
        return tuple(dict.fromkeys((self.algorithm, *self.compare)))

    def is_exact(self, algorithm: str) -> bool:
        """Whether an algorithm runs as its published recursion."""
        return any(getattr(self, key) is not None for key in ALGORITHMS[algorithm].exact_keys[:1])

    def feature_of(self, algorithm: str) -> str | None:
        """The feature that an algorithm runs with, if it takes one."""
        one = ALGORITHMS[algorithm]
        if not one.uses("feature"):
            return None
        learns = one.learns_feature and not self.is_exact(algorithm)
        return "lowpass" if is_learned(self.feature) and not learns else self.feature


def is_learned(feature: str) -> bool:
    """Whether this text names the learned feature."""
    return feature.strip().lower() == LEARNED


class Settings(FilterSettings, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Everything that describes a run, apart from its source and the files that it writes."""

    seconds: Annotated[_Positive | None, _about("Duration", "Stop after this long", "s")] = None

    input: Annotated[
        str | None, _about("Input", "Input device, by name or index", "", ("live",))
    ] = None
    output: Annotated[
        str | None, _about("Output", "Output device, by name or index", "", ("live",))
    ] = None
    host_api: Annotated[
        str | None,
        _about(
            "Host API",
            "The devices' host API, such as ASIO or MME; otherwise the best that both have",
            "",
            ("live",),
        ),
    ] = None
    input_channel: Annotated[
        _Channel | _Microphones | None,
        _about(
            "Microphone channel",
            "Each microphone's channel, from 1, as in 2 or 1,2 or 1-4; "
            "otherwise a device's first, or all in a file that are not the reference",
            "",
            ("live", "replay"),
        ),
    ] = None
    output_channel: Annotated[
        _Channel | _Loudspeakers | None,
        _about(
            "Output channel",
            "Each loudspeaker's channel, from 1, which plays a signal of its own; "
            "otherwise mono on the first pair or port, or a stimulus file's own channels",
            "",
            ("live",),
        ),
    ] = None
    reference_channel: Annotated[
        _Channel | _Loudspeakers | None,
        _about(
            "Reference channel",
            "The input channel that holds each loudspeaker's reference, from 1; "
            "otherwise what is played, all of a reference file, or a single file's channel 1",
            "",
            ("live", "replay"),
        ),
    ] = None
    blocksize: Annotated[
        int,
        Meta(ge=0, le=16384),
        _about("Block size", "Frames per callback; 0 lets the driver choose", "frames", ("live",)),
    ] = 256

    samplerate: Annotated[
        Annotated[int, Meta(ge=MIN_SAMPLERATE, le=MAX_SAMPLERATE)] | None,
        _about("Sample rate", "The device's or the path's own when not given", "Hz", _PLAYING),
    ] = None
    stimulus: Annotated[
        str, _about("Stimulus", "pink, white, sweep, none or an audio file", "", _PLAYING)
    ] = "pink"
    level: Annotated[
        float, Meta(ge=-120, le=0), _about("Level", "RMS level of the stimulus", "dBFS", _PLAYING)
    ] = -30.0
    seed: Annotated[
        int, Meta(ge=0), _about("Seed", "Seed of the stimulus and simulated noise", "", _PLAYING)
    ] = 0

    path: Annotated[
        str, _about("Path", "A built-in path's name, or an impulse-response file", "", _SIMULATED)
    ] = "room"
    snr: Annotated[
        float,
        Meta(ge=-40, le=200),
        _about("Signal to noise", "How far the echo stands above the noise", "dB", _SIMULATED),
    ] = 40.0
    delay: Annotated[
        float,
        Meta(ge=-500, le=1000),
        _about("Delay", "Bulk delay before the path", "ms", _SIMULATED),
    ] = 10.0
    drift: Annotated[
        float,
        Meta(ge=-1000, le=1000),
        _about("Drift", "Clock drift; positive makes the delay grow", "ppm", _SIMULATED),
    ] = 0.0
    talker: Annotated[
        Annotated[float, Meta(ge=-60, le=40)] | None,
        _about("Talker", "Add a near-end talker, this loud against the echo", "dB", _SIMULATED),
    ] = None
    change_at: Annotated[
        _Positive | None, _about("Path change", "Move the path at this time", "s", _SIMULATED)
    ] = None
    dropout_every: Annotated[
        Annotated[float, Meta(ge=0.1, le=1e9)] | None,
        _about("Dropouts", "Lose or gain a block of the microphone this often", "s", _SIMULATED),
    ] = None
    speed: Annotated[
        float,
        Meta(ge=0.001, le=100),
        _about("Speed", "Pace in the window; 1 is real time", "×", ("simulate", "replay")),
    ] = 1.0


FILTER_KEYS = FilterSettings.__struct_fields__
TUNING_KEYS = tuple(key for key in FILTER_KEYS if any(a.uses(key) for a in ALGORITHMS.values()))
"""Those that belong to an algorithm, and not to the run."""
SCENE_KEYS = ("level", "path", "snr", "delay", "drift", "talker", "change_at", "dropout_every")
LIVE_KEYS = frozenset((*FILTER_KEYS, *SCENE_KEYS, "speed"))
"""The settings that can change during a run. The others need a new run."""


def filter_settings(settings: FilterSettings) -> FilterSettings:
    """The part of `settings` that the identifier needs, and no more."""
    return FilterSettings(**{key: getattr(settings, key) for key in FILTER_KEYS})


def differences(old: FilterSettings, new: FilterSettings) -> dict[str, Any]:
    """The keys of `old` whose values differ in `new`, with the new values."""
    values = {key: getattr(new, key) for key in old.__struct_fields__}
    return {key: value for key, value in values.items() if value != getattr(old, key)}


def idle_settings(settings: FilterSettings) -> dict[str, str]:
    """The filter settings that none of the running algorithms reads, each with the reason."""
    reasons = {key: _why_idle(key, settings) for key in FILTER_KEYS}
    return {key: reason for key, reason in reasons.items() if reason}


def _why_idle(key: str, settings: FilterSettings) -> str | None:
    users = [one.name for one in ALGORITHMS.values() if one.uses(key)]
    if not users:  # the choice of algorithms, and their length
        return None
    reasons = [_why_unread(key, name, settings) for name in settings.algorithms if name in users]
    if not reasons:
        return f"it is for the algorithm {' or '.join(users)}"
    return reasons[0] if all(reasons) else None


def _why_unread(key: str, algorithm: str, settings: FilterSettings) -> str | None:
    one = ALGORITHMS[algorithm]
    # The step itself is never idle, since giving it selects the recursion that reads it.
    if one.estimator or key == one.exact_keys[0]:
        return None
    if key in ("alpha", "penalty") and settings.feature.strip().lower() == "none":
        return "there is no feature"
    if not settings.is_exact(algorithm):
        reason = f"without {one.exact_keys[0]} the filters scale their own penalties"
        return None if key in one.self_scaled_keys else reason
    if key not in one.exact_keys:
        return f"{one.exact_keys[0]} sets the step"
    # Beta shapes the l0 penalty on w, and every penalty on Fw but l1, which is the default with mu.
    if key == "beta" and settings.penalty in (None, "l1"):
        penalises_taps = settings.lam > 0 and one.uses("lam")
        return None if penalises_taps else "the l1 penalty has no sharpness; choose another penalty"
    return None
