"""The paper's reverberator. A setting is the five values of `dsp.ReverbSettings`, in order."""

import math
from dataclasses import astuple

import numpy as np

from dsp.reverb import COMB_RATIOS, QUANTUM_FRAMES, ReverbSettings, crossfade, wet_signal
from dsp.signals import Samples
from reproduce.effects.base import EXCERPT_RATE_HZ, Apply, Curve, Effect
from reproduce.io.threads import locked_lru_cache, worker_count

TAIL_FLOOR = 1e-4  # -80 dB
TAIL_MARGIN_S = 0.25  # for the all-pass filters and the clean path
MAX_TAIL_S = 600
# Each has about a third of the words in the suite's train split.
RINGS, RING_EDGES_S = ("under 4 s", "4 to 7 s", "over 7 s"), (4, 7)
DECAY_S, DECAY_STEP_S, DECAY_FLOOR_DB = 3, 0.05, -60.0  # of the report's curve


def _renderer(samples: Samples, sample_rate: int) -> Apply:
    def compute(values: tuple[float, ...]) -> Samples:
        return wet_signal(samples, sample_rate, ReverbSettings(*values))

    # The wet signal is the same at every strength, and a setting's strengths come in a row.
    wet = locked_lru_cache(compute, worker_count() + 1)
    return lambda values, strength: crossfade(samples, wet(values), strength)


def _fall_s(values: tuple[float, ...], sample_rate: int, floor: float) -> float:
    """Return the seconds that the combs take to fall to the amplitude `floor`."""
    settings = ReverbSettings(*values)
    trips = math.log(floor) / math.log(settings.feedback) if settings.feedback else 0
    # The shortest comb rings longest, because each trip round its loop adds QUANTUM_FRAMES.
    return (1 + trips) * (settings.delay_s + QUANTUM_FRAMES / sample_rate / min(COMB_RATIOS))


def _tail_s(values: tuple[float, ...], sample_rate: int) -> float:
    """Return the seconds that the reverb takes to fall to TAIL_FLOOR after its input ends."""
    if (tail_s := _fall_s(values, sample_rate, TAIL_FLOOR) + TAIL_MARGIN_S) > MAX_TAIL_S:
        raise ValueError(f"The reverb would ring for over {MAX_TAIL_S} s. Lower its feedback.")
    return tail_s


def _kind(values: tuple[float, ...]) -> str:
    ring_s = _fall_s(values, EXCERPT_RATE_HZ, floor=1e-3)  # 60 dB
    return f"reverbs that ring {RINGS[np.digitize(ring_s, RING_EDGES_S)]}"


def _decay(values: tuple[float, ...]) -> Curve:
    """Return the level of the reverb's impulse response over time."""
    click = np.zeros(DECAY_S * EXCERPT_RATE_HZ)
    click[0] = 1
    power = np.square(_renderer(click, EXCERPT_RATE_HZ)(values, 1.0)).sum(axis=0)
    energy = power.reshape(-1, round(DECAY_STEP_S * EXCERPT_RATE_HZ)).sum(axis=1)
    level_db = 10 * np.log10(np.maximum(energy / energy.max(), 10 ** (DECAY_FLOOR_DB / 10)))
    time_s = np.arange(len(energy), dtype=np.float64) * DECAY_STEP_S
    ticks = {float(second): str(second) for second in range(DECAY_S + 1)}
    span_db = (DECAY_FLOOR_DB, 0)
    return Curve("Reverb decay (dB)", time_s, level_db, "Seconds after a click", ticks, span_db)


EFFECT = Effect(
    name="reverb",
    label="reverb",
    schema=ReverbSettings,
    values=astuple,
    renderer=_renderer,
    curve=_decay,
    revision="",  # its first
    kind=_kind,
    is_linear=True,
    tail_s=_tail_s,
    example="{delay_s: 0.08, feedback: 0.7, spread_s: 0.004, cutoff_hz: 3000, gain: 0.8}",
)
