"""What the adapters share: building a network quietly, and running it exactly."""

import logging
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Generic, ParamSpec
from unittest import mock

import numpy as np
import torch
from numpy.typing import NDArray

from reproduce.io.audio import Audio
from reproduce.io.randomness import seeded
from reproduce.models.evaluation_mode import without_autocast

Array = NDArray[np.float32]
P = ParamSpec("P")
# Error relative to the vector's length. Rounding gives about 1e-6, and an effect about 1e-2.
FAST_PATH_TOLERANCE = 1e-4


@contextmanager
def quiet_construction() -> Iterator[None]:
    """Hide warnings while a network is built, then restore the warning filters and random state."""
    with warnings.catch_warnings(), seeded(0):
        warnings.simplefilter("ignore")
        yield


@contextmanager
def offline_roberta(folder: Path) -> Iterator[None]:
    """Make RoBERTa's `from_pretrained` calls use the files in `folder` and download nothing.

    The network that they give is untrained. Enter `no_init_weights` first, to build it quickly.
    """
    from transformers import RobertaConfig, RobertaModel, RobertaTokenizer

    config = RobertaConfig.from_pretrained(folder)
    tokenizer = RobertaTokenizer.from_pretrained(folder)
    with (
        mock.patch.object(RobertaModel, "from_pretrained", return_value=RobertaModel(config)),
        mock.patch.object(RobertaTokenizer, "from_pretrained", return_value=tokenizer),
    ):
        yield


def librosa_mono(audio: Audio, sample_rate: int) -> Array:
    """Return `audio` as (frames,) at `sample_rate` Hz, just as `librosa.load` would give it."""
    import librosa

    # Not our own resampler: librosa can give one more sample, which moves a crop or adds a window.
    mono = librosa.to_mono(audio.samples)
    return np.asarray(librosa.resample(mono, orig_sr=audio.sample_rate, target_sr=sample_rate))


def to_array(vectors: torch.Tensor) -> Array:
    """Return a tensor from any device as a float32 array."""
    return np.asarray(vectors.cpu(), np.float32)


@contextmanager
def exact_inference() -> Iterator[None]:
    """Run torch without gradients and in full float32, since TF32 blurs differences of 0.01.

    The caller's settings are restored, in whichever of torch's two ways they were made.
    """
    backends, cudnn, mkldnn = torch.backends, torch.backends.cudnn, torch.backends.mkldnn
    settings: list[tuple[object, str, object]] = []
    if hasattr(cudnn, "conv"):  # from torch 2.9
        parts = [backends, cudnn, cudnn.conv, cudnn.rnn, backends.cuda.matmul]
        parts += [mkldnn.matmul, mkldnn.conv, mkldnn.rnn]
        settings += [(part, "fp32_precision", "none") for part in parts]
    flags = {"enabled": True, "benchmark": False, "deterministic": True}
    settings += [(cudnn, name, value) for name, value in flags.items()]
    # Torch will not tell its older settings once `fp32_precision` contradicts their defaults.
    precision, allows_tf32 = "highest", True
    with suppress(RuntimeError):
        precision = torch.get_float32_matmul_precision()
    with suppress(RuntimeError):
        allows_tf32 = cudnn.allow_tf32
    with ExitStack() as restore, torch.no_grad(), without_autocast():
        seen = [getattr(owner, name) for owner, name, _ in settings]
        for (owner, name, value), before in zip(settings, seen, strict=True):
            is_inherited = getattr(owner, name) != before  # from a general one, now cleared
            restore.callback(setattr, owner, name, "none" if is_inherited else before)
            setattr(owner, name, value)
        restore.callback(setattr, cudnn, "allow_tf32", allows_tf32)
        restore.callback(torch.set_float32_matmul_precision, precision)
        cudnn.allow_tf32 = False
        torch.set_float32_matmul_precision("highest")
        yield


class FastPath(Generic[P]):
    """A function that calls `fast` if that agrees with `reference` on the first input.

    Otherwise it logs a warning and calls `reference` from then on. `agrees` holds the outcome of
    the check, and is None before the first call. Calls on other threads wait for it.
    """

    def __init__(
        self, fast: Callable[P, torch.Tensor], reference: Callable[P, torch.Tensor]
    ) -> None:
        self._fast, self._reference = fast, reference
        self.agrees: bool | None = None
        self._checking = threading.Lock()

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> torch.Tensor:
        with self._checking:
            if self.agrees is None:
                return self._check(*args, **kwargs)
        return (self._fast if self.agrees else self._reference)(*args, **kwargs)

    def _check(self, *args: P.args, **kwargs: P.kwargs) -> torch.Tensor:
        expected = self._reference(*args, **kwargs)
        try:
            found = self._fast(*args, **kwargs)
            error = (found - expected).norm() / expected.norm()
            self.agrees = found.shape == expected.shape and bool(error <= FAST_PATH_TOLERANCE)
        except MemoryError:  # no fault of the path, so a smaller batch checks it again
            raise
        except Exception:  # the real network may differ from the one that we know
            self.agrees = False
        if self.agrees:
            return found
        logging.getLogger(__name__).warning("A fast path failed its check; using the library's.")
        return expected
