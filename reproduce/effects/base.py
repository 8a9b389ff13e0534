"""What an effect is, and the excerpt of a source that it is applied to.

To add an effect, write a module that defines `EFFECT`, and list it in __init__.py.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from dsp.signals import Samples
from reproduce.io.audio import Audio, AudioFile, read_audio, resample
from reproduce.terms import Protocol

# One word's setting, in the form that its effect takes: for most, a tuple of numbers.
Values = Any
# Takes a setting and a strength in (0, 1]. Returns (channels, frames), as long as the source.
Apply = Callable[[Values, float], Samples]

EXCERPT_RATE_HZ = 44_100
EXCERPT_S: dict[Protocol, int] = {"paper": 11, "controlled": 10}
# In the cache key of every clip made from an excerpt. See "Revisions" in docs/development.md.
EXCERPT_REVISION = "143a68fb1c4682cfe6f16dfc70cec75ba82944cab553a74c4f9636460ae5f4cf"
CURVE_HZ = np.geomspace(20, 20_000, 160)  # the frequencies at which the report plots a gain


class Curve(NamedTuple):
    """The report's plot of a setting at full strength, such as an EQ's frequency response."""

    title: str
    x: Samples
    y_db: Samples
    x_label: str
    x_ticks: Mapping[float, str]
    y_span_db: tuple[float, float]  # the axis covers at least this


@dataclass(frozen=True)
class Effect:
    """An audio effect: how a study writes its settings, and how they are applied and plotted."""

    name: str  # in score tables, after --effect, and as the study key for a user's own words
    label: str  # its name in sentences and figures
    schema: Any  # the type, for pydantic, of one word's entry under that key
    values: Callable[[Any], Values]  # turns such an entry into a setting
    # Takes a source as (channels, frames) and its rate in Hz. The function that it returns may
    # cache work, and is called from several threads at once unless `revision` is None.
    renderer: Callable[[Samples, int], Apply]
    curve: Callable[[Values], Curve]
    # Change it when the sound changes. With None, clips are rendered on every run, and their
    # embeddings are cached under a hash of the samples.
    revision: str | None
    identity: Callable[[Values], tuple[Any, ...]] = tuple  # JSON values, equal for equal settings
    tail_s: Callable[[Values, int], float] = lambda values, sample_rate: 0.0  # `render` pads by it
    # Names one of a few kinds of sound that a setting gives. The suite scores each kind apart.
    kind: Callable[[Values], str] = lambda values: ""
    is_linear: bool = False  # mixing to mono before it gives what mixing afterwards would
    max_channels: int = 2  # more are mixed to mono first
    example: str = ""  # a word's entry in a study, as YAML, for a user to start from


def gain_curve(title: str, gain_db: Samples) -> Curve:
    """Return the curve, called `title`, of a gain in dB at each frequency of CURVE_HZ."""
    ticks = {2.0: "100", 3.0: "1k", 4.0: "10k"}
    return Curve(title, np.log10(CURVE_HZ), gain_db, "Frequency (Hz)", ticks, (-10, 10))


def excerpt(source: AudioFile, duration_s: float) -> Audio:
    """Return `duration_s` of `source` from its start: 44.1 kHz, mono or stereo, zero-padded."""
    samples = resample(read_audio(source, duration_s), EXCERPT_RATE_HZ).samples
    if len(samples) > 2:
        samples = samples.mean(axis=0, keepdims=True)
    frames = round(duration_s * EXCERPT_RATE_HZ)
    padding = ((0, 0), (0, max(0, frames - samples.shape[1])))
    return Audio(np.pad(samples[:, :frames], padding), EXCERPT_RATE_HZ)
