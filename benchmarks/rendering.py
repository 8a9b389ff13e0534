"""Times the 600 clips of Experiment 2 against plain sosfilt and dense lfilter combs."""

import math
import time

import numpy as np
from scipy import signal

from dsp import equalizer, reverb
from dsp.signals import Samples
from reproduce.datasets.audio import Audio
from reproduce.datasets.words import Word, paper_words
from reproduce.experiments.rendering import Renderer

SAMPLE_RATE = 44_100
SOURCES = 3
SOURCE_S = 11
STRENGTHS = (0.2, 0.4, 0.6, 0.8, 1.0)
SAMPLED_STRENGTH = 0.8
SAMPLED_S = {"eq": SOURCE_S, "reverb": 1}
# A fixed filter cannot follow the jitter of the browser's delay lines, hence the reverb's limit.
AGREEMENT_DB = {"eq": -120.0, "reverb": -50.0}


def dense_loop(x: Samples, delay_s: float, direct: float, feedback: float) -> Samples:
    """A feedback delay as one filter with thousands of coefficients, nearly all zero."""
    whole, fraction = divmod(delay_s * SAMPLE_RATE, 1)
    taps = np.concatenate([np.zeros(int(whole)), [1 - fraction, fraction]])
    b, a = taps.copy(), np.concatenate([np.zeros(reverb.QUANTUM_FRAMES), -feedback * taps])
    b[0] += direct
    a[0] = 1.0
    return np.asarray(signal.lfilter(b, a if feedback else a[:1], x), dtype=np.float64)


def plain_reverb(x: Samples, settings: reverb.ReverbSettings, mix: float) -> Samples:
    mono, combs = x.mean(axis=0), np.zeros(x.shape[1])
    for ratio in reverb.COMB_RATIOS:
        delay_s = reverb.prime_delay_s(settings.delay_s * ratio)
        combs += dense_loop(mono, delay_s, 0.0, settings.feedback**ratio)
    sides = []
    for sign in (1, -1):
        delay_s = reverb.prime_delay_s(reverb.ALLPASS_DELAY_S + sign * settings.spread_s / 2)
        sides.append(dense_loop(combs, delay_s, -reverb.ALLPASS_GAIN, reverb.ALLPASS_GAIN))
    late = reverb.lowpass(np.stack(sides), SAMPLE_RATE, settings.cutoff_hz)
    clean = dense_loop(x, reverb.CLEAN_DELAY_S, 0.0, 0.0)
    return reverb.crossfade(x, reverb.blend(late, clean, settings.gain), mix)


def plain_render(x: Samples, word: Word, strength: float) -> Samples:
    if word.effect == "reverb":
        return plain_reverb(x, reverb.ReverbSettings(*word.settings), strength)
    gains_db = equalizer.band_gains_db(word.settings, strength)
    return signal.sosfilt(equalizer.peaking_sections(gains_db, SAMPLE_RATE), x)


def time_renderer(sources: list[Audio], words: list[Word]) -> float:
    start_s = time.process_time()
    for source in sources:
        renderer = Renderer(source)
        for word in sorted(words, key=lambda word: word.setting_id):
            for strength in STRENGTHS:
                renderer.render(word, strength)
    return time.process_time() - start_s


def time_baseline(source: Audio, words: list[Word]) -> tuple[float, dict[str, float]]:
    """Estimated seconds for the whole design, and each effect's worst disagreement in dB.

    A filter's cost is proportional to the frames it runs over, and the same at every strength.
    """
    renderer = Renderer(source)
    clip_s: dict[str, float] = {}
    worst_db = dict.fromkeys(AGREEMENT_DB, -math.inf)
    for setting_id, word in {word.setting_id: word for word in words}.items():
        frames = SAMPLED_S[word.effect] * SAMPLE_RATE
        excerpt = source.samples[:, :frames].astype(np.float64)
        start_s = time.process_time()
        plain = plain_render(excerpt, word, SAMPLED_STRENGTH)
        clip_s[setting_id] = (time.process_time() - start_s) * SOURCE_S / SAMPLED_S[word.effect]
        fast = renderer.render(word, SAMPLED_STRENGTH)[:, :frames]
        error_db = 10 * math.log10(np.sum((fast - plain) ** 2) / np.sum(plain**2))
        if not error_db <= AGREEMENT_DB[word.effect]:
            raise SystemExit(
                f"{word.effect} {word.descriptor}: renders differ by {error_db:.0f} dB"
            )
        worst_db[word.effect] = max(worst_db[word.effect], error_db)
    return SOURCES * len(STRENGTHS) * sum(clip_s[word.setting_id] for word in words), worst_db


def main() -> None:
    noise = 0.1 * np.random.default_rng(0).standard_normal((SOURCES, 2, SOURCE_S * SAMPLE_RATE))
    sources = [Audio(samples.astype(np.float32), SAMPLE_RATE) for samples in noise]
    words = paper_words()
    baseline_s, worst_db = time_baseline(sources[0], words)
    fast_s = time_renderer(sources, words)
    clips = SOURCES * len(words) * len(STRENGTHS)
    print(f"renderer: {fast_s:.1f} CPU s for all {clips} clips ({SOURCE_S} s of stereo noise each)")
    print(
        f"baseline: {baseline_s:.0f} CPU s, extrapolated from one clip per distinct setting "
        f"(EQ: all {SAMPLED_S['eq']} s; reverb: the first {SAMPLED_S['reverb']} s)"
    )
    print(f"worst difference: EQ {worst_db['eq']:.0f} dB, reverb {worst_db['reverb']:.0f} dB")
    print(f"speedup rendering: {baseline_s / fast_s:.1f}x")


if __name__ == "__main__":
    main()
