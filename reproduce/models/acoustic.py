"""A baseline with nothing learned: timbre features for audio, a lexicon of weights for words."""

import re
from collections.abc import Sequence
from functools import cache

import numpy as np
import yaml
from numpy.typing import NDArray

from dsp.features import SAMPLE_RATE, timbre_features
from reproduce.errors import InputError
from reproduce.io.files import DATA
from reproduce.io.threads import prefetch_map

# Each feature's (typical value, size of one unit). These are round figures, not fitted to data.
SCALES = {
    "centroid": (-0.5, 1.0),  # octaves from 1 kHz
    "spread": (0.8, 0.5),  # octaves
    "bass": (-15.0, 15.0),  # dB relative to the whole clip, as are the next four
    "body": (-10.0, 12.0),
    "mid": (-10.0, 12.0),
    "presence": (-20.0, 12.0),
    "air": (-35.0, 12.0),
    "flatness": (-12.0, 6.0),  # dB
    "roughness": (-22.0, 8.0),  # dB
    "modulation": (-12.0, 5.0),  # dB
    "attack": (3.5, 1.0),  # log2 of 1 / seconds
    "sustain": (0.7, 0.25),  # correlation
    "level": (-20.0, 10.0),  # dBFS
}
LIMIT = 5.0  # in units of SCALES; tanh keeps each feature below it
# Stands for the features, scales and lexicon. See "Revisions" in docs/development.md.
ACOUSTIC_REVISION = "ba5df980b435c4e52e660828d3fcf97e554d8c40d75c071a6cbc1fbd1028ebdb"
NEGATIONS = {"not", "no", "non", "less"}


def covers(word: str) -> bool:
    """Return whether the acoustic model can embed a word or prompt.

    Parameters
    ----------
    word : str
        A word, or a text that holds words, in any case.

    Returns
    -------
    bool
        False if the text has no word of the lexicon, or if its words cancel each other.

    Examples
    --------
    >>> covers("a warm sound"), covers("purple"), covers("bright, not bright")
    (True, False, False)
    """
    return bool(np.linalg.norm(_direction(word)) > 1e-9)


class AcousticEncoder:
    """The baseline encoder, which needs no weights and no download.

    A clip becomes 13 timbre features, and a word becomes signed weights on them. A 14th component
    brings each clip's vector to unit length. docs/methods.md defines the features.

    Attributes
    ----------
    name : str
        "acoustic".
    sample_rate : int
        44,100 Hz, the rate that clips must have.
    fingerprint : str
        Changes with the features, their scales and the lexicon.
    covers : function of a word
        Whether the lexicon has it.

    Examples
    --------
    A high tone is closer to "bright" than a low one:

    >>> import numpy as np
    >>> encoder = AcousticEncoder()
    >>> time_s = np.arange(22_050) / encoder.sample_rate
    >>> tones = [0.1 * np.sin(2 * np.pi * hz * time_s) for hz in (110, 3520)]
    >>> low, high = encoder.embed_audio(tones) @ encoder.embed_text(["bright"])[0]
    >>> bool(high > low)
    True
    """

    name = "acoustic"
    sample_rate = SAMPLE_RATE
    fingerprint = ACOUSTIC_REVISION
    batch_size = 16  # shared out among the cores
    takes_unequal_lengths = True
    covers = staticmethod(covers)

    def embed_audio(self, clips: Sequence[np.ndarray]) -> NDArray[np.float32]:
        """Return a vector of timbre features for each clip.

        Parameters
        ----------
        clips : sequence of ndarray, each of shape (frames,)
            Mono audio of any length at 44.1 kHz, with full scale at 1.

        Returns
        -------
        ndarray of float32, shape (clips, 14)
            Unit vectors.

        Raises
        ------
        ValueError
            If a clip is not mono, or holds NaN or infinite samples.
        """
        vectors = np.zeros((len(clips), len(SCALES) + 1), np.float32)
        for row, (_, features) in enumerate(prefetch_map(timbre_features, clips)):
            units = [(features[name] - typical) / unit for name, (typical, unit) in SCALES.items()]
            bounded = np.tanh(np.array(units) / LIMIT) / np.sqrt(len(SCALES))
            # The last component fills the length to 1, so a cosine is a plain weighted sum.
            vectors[row] = [*bounded, np.sqrt(1 - bounded @ bounded)]
        return vectors

    def embed_text(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Return a vector of feature weights for each text: the sum of its lexicon words.

        Parameters
        ----------
        texts : sequence of str
            Words or prompts. "not", "no", "non" and "less" reverse the next lexicon word.

        Returns
        -------
        ndarray of float32, shape (texts, 14)
            Unit vectors, whose last component is zero.

        Raises
        ------
        reproduce.errors.InputError
            If `covers` is false for a text.
        """
        vectors = np.zeros((len(texts), len(SCALES) + 1), np.float32)
        for vector, text in zip(vectors, texts, strict=True):
            if not covers(text):
                raise InputError(
                    f"The acoustic model does not cover {text!r}: it has no lexicon word, or its "
                    "words cancel.\nUse a word of reproduce/data/lexicon.yaml, or another model."
                )
            direction = _direction(text)
            vector[:-1] = direction / np.linalg.norm(direction)
        return vectors


@cache
def lexicon() -> dict[str, NDArray[np.float64]]:
    """Return each known word's (13,) unit vector of weights on the features, in SCALES' order."""
    entries = yaml.safe_load((DATA / "lexicon.yaml").read_text(encoding="utf-8"))
    vectors = {}
    for words, weights in entries.items():
        vector = np.zeros(len(SCALES))
        for feature, weight in weights.items():
            vector[list(SCALES).index(feature)] = weight
        vectors.update(dict.fromkeys(words.split(), vector / np.linalg.norm(vector)))
    return vectors


def _direction(text: str) -> NDArray[np.float64]:
    """Return the sum of the weights of the text's lexicon words, with negated ones subtracted."""
    total, sign = np.zeros(len(SCALES)), 1
    for word in re.findall(r"\w+", text.casefold()):
        if word in NEGATIONS:
            sign = -1
        elif word in lexicon():
            total += sign * lexicon()[word]
            sign = 1
    return total
