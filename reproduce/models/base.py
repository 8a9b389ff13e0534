"""What a model is: an encoder, and what is known of it without loading it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from reproduce.io.audio import Audio
from reproduce.models.text_models import TextModel
from reproduce.models.tuned_file import TunedFile


class Encoder(Protocol):
    """What a model must have to be evaluated: a sample rate and two methods.

    Any object with these will do; it need not inherit from this class. Audio and text vectors must
    have the same number of dimensions. Their length does not matter, as they are compared by
    cosine. They may be lists, arrays or torch tensors. One input must always give one vector.

    Attributes
    ----------
    sample_rate : int
        The rate at which clips are to arrive, from 4,000 to 384,000 Hz.
    name : str, optional
        The model's label in tables.
    window_s : float, optional
        The length at which clips are to arrive, from 0.01 to 600 seconds. A longer clip is split
        into windows whose vectors are averaged, and a shorter one is padded with zeros. Without
        it, clips arrive whole.
    batch_size : int, optional
        The most clips that one `embed_audio` call may get; 1 without it. They are of equal length,
        and each row must be what its clip gives alone. If memory runs out, the call is made
        again with half as many.
    fingerprint : str, optional
        Turns the cache on. It must change whenever the weights do, as a checkpoint's hash does.
    covers : function of a word, optional
        Returns False for a word that the encoder cannot embed, which it is then never given.

    Examples
    --------
    >>> import numpy as np
    >>> class Height:
    ...     sample_rate = 16_000
    ...
    ...     def embed_audio(self, clips):
    ...         return [[np.diff(clip).std() / (clip.std() + 1e-9), 1.0] for clip in clips]
    ...
    ...     def embed_text(self, texts):
    ...         return [[1.0 if "bright" in text else -1.0, 0.0] for text in texts]
    >>> encoder: Encoder = Height()
    >>> encoder.embed_text(["a bright sound", "a dark sound"])
    [[1.0, 0.0], [-1.0, 0.0]]
    """

    sample_rate: int

    def embed_audio(self, clips: Sequence[NDArray[np.float32]]) -> ArrayLike:
        """Return (clips, dimensions) vectors of mono (frames,) clips at `sample_rate` Hz."""

    def embed_text(self, texts: Sequence[str]) -> ArrayLike:
        """Return (texts, dimensions) vectors."""


@dataclass(frozen=True)
class Model:
    """A model's name and properties, with a function that loads its encoder.

    The properties are enough to find cached embeddings, so a fully cached run never calls `load`.
    """

    name: str
    load: Callable[[], Encoder]
    fingerprint: str | None  # changes whenever an embedding could; None turns the cache off
    # True for code that we do not pin, such as a user's. Its fingerprint can miss a change, so
    # each run checks its cached vectors, and that it repeats.
    needs_cache_check: bool = False
    weights: str = ""  # a checkpoint's SHA-256, where there is one
    window_s: float | None = None  # the longest clip that the encoder takes; None for any length
    has_own_preprocessing: bool = False  # the encoder is a LibraryEncoder
    crops_at_random: bool = False  # under `paper`, which makes the seed matter
    text_depends_on_batch: bool = False  # a text's vector changes with the texts beside it
    covers: Callable[[str], bool] = lambda word: True  # whether it can embed a word
    audio_only: bool = False  # it has no `embed_text`, so it must be tuned before it is scored
    provenance: dict[str, str] = field(default_factory=dict)  # hashes, revisions and licence
    # Vectors that were computed elsewhere, by `reproduce export` id. There is then no encoder.
    vectors: Mapping[str, NDArray[np.float64]] | None = None
    # Set for a tuned model. Its `load` gives the base's encoder, whose text vectors this moves.
    tuning: "Tuning | None" = None
    failed: bool = False  # it could not be made, and `load` raises the reason


@dataclass(frozen=True)
class Tuning:
    """What turns the model `base` into a tuned one."""

    file: TunedFile
    text_model: TextModel | None
    base: Model


def failing_model(name: str, error: Exception) -> Model:
    """Return a model that raises `error` when loaded, so that a run's other models can finish."""

    def load() -> Encoder:
        raise error

    return Model(name, load, fingerprint=None, failed=True)


class LibraryEncoder(Encoder, Protocol):
    """An encoder that can also read, resample and crop as its library does, for `paper`."""

    @property
    def notes(self) -> dict[str, str]:
        """Return facts for run.json: the device, the variant, whether a fast path is in use."""

    def embed_recordings(self, recordings: Sequence[Audio], crop_seeds: Sequence[int]) -> ArrayLike:
        """Return (recordings, dimensions): what `embed_file` gives for a file of each and its seed.

        It gets up to `batch_size` recordings, of equal shape and rate unless the encoder sets
        `takes_unequal_lengths`. It must leave the global random state as it found it.
        """

    def embed_file(self, path: Path, crop_seed: int) -> ArrayLike:
        """Return the file's (1, dimensions) vector, by the library's own calls alone.

        `crop_seed` seeds any random crop. `embed_recordings` is checked against this method.
        """
