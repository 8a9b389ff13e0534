"""The paper's equalizer. A setting is a raw curve of 40 values, one for each band."""

from typing import Annotated

import numpy as np
import scipy  # loads its modules on first use
from pydantic import AfterValidator, FiniteFloat

from dsp.equalizer import BAND_CENTRES_HZ, MAX_CHANNELS, Equalizer, band_gains_db, peaking_sections
from reproduce.effects.base import CURVE_HZ, EXCERPT_RATE_HZ, Curve, Effect, gain_curve

RANGES, RANGE_EDGES_HZ = ("lows", "mids", "highs"), (300, 3000)


def _one_for_each_band(values: tuple[float, ...]) -> tuple[float, ...]:
    if len(values) != len(BAND_CENTRES_HZ):
        raise ValueError(f"a curve needs {len(BAND_CENTRES_HZ)} values, not {len(values)}")
    if not any(values):
        raise ValueError("a curve of zeros changes nothing")
    return values


def _response(values: tuple[float, ...]) -> Curve:
    sections = peaking_sections(band_gains_db(values, 1.0), EXCERPT_RATE_HZ)
    response = np.ones(len(CURVE_HZ))
    if len(sections):
        response = np.abs(scipy.signal.freqz_sos(sections, CURVE_HZ, fs=EXCERPT_RATE_HZ)[1])
    return gain_curve("EQ curve (dB)", 20 * np.log10(response))


def _kind(values: tuple[float, ...]) -> str:
    """Name the range in which the curve's bands have the highest mean gain."""
    ranges = np.digitize(BAND_CENTRES_HZ, RANGE_EDGES_HZ)
    mean_db = np.bincount(ranges, band_gains_db(values, 1.0)) / np.bincount(ranges)
    return f"curves that lift the {RANGES[mean_db.argmax()]}"


EFFECT = Effect(
    name="eq",
    label="EQ",
    schema=Annotated[tuple[FiniteFloat, ...], AfterValidator(_one_for_each_band)],
    values=tuple,
    renderer=lambda samples, sample_rate: Equalizer(samples, sample_rate).apply,
    curve=_response,
    revision="",  # its first
    kind=_kind,
    is_linear=True,
    max_channels=MAX_CHANNELS,
    example=str([0] * 30 + [1] * 10).replace(" ", ""),
)
