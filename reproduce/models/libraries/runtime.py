"""What the adapters share: building a network quietly, and running it exactly and in batches."""

import logging
import math
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Generic, ParamSpec, TypeVar
from unittest import mock

import numpy as np
import torch
from numpy.typing import NDArray
from torch.overrides import TorchFunctionMode

from reproduce.io.audio import Audio
from reproduce.io.threads import MAX_WORKERS, worker_count
from reproduce.io.user_code import seeded, without_autocast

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


T = TypeVar("T")


class BatchedEncoder:
    """The base of an adapter that runs on the torch device `device` and has a `batch_size`."""

    takes_unequal_lengths = True  # so a batch need not end where the length changes
    clips_per_pass = 16  # on a GPU
    most_workers = MAX_WORKERS  # each holds a clip's activations, so this bounds the memory

    def __init__(self, device: str) -> None:
        self._device = device
        self.stacks = device != "cpu"

    @property
    def batch_size(self) -> int:
        """Return the number of clips that keeps the device busy."""
        return self.clips_per_pass if self.stacks else self._workers()[0]

    def _workers(self) -> tuple[int, int]:
        """Return how many workers to run, and the threads of each: one, until cores outnumber."""
        cores = int(torch.get_num_threads())  # which follows OMP_NUM_THREADS
        threads = math.ceil(cores / min(worker_count(), self.most_workers))
        return cores // threads, threads

    def _embed_batch(
        self,
        forward: Callable[[list[T]], torch.Tensor],
        prepare: Callable[..., T],
        *columns: Sequence[Any],
    ) -> Array:
        """Return `forward(list(map(prepare, *columns)))`. Both must be safe to run on threads."""
        rows = list(zip(*columns, strict=True))

        def embed_one(*row: Any) -> Array:
            return to_array(forward([prepare(*row)]))

        # Seeded, since some networks draw numbers that only their training uses.
        with exact_inference(), seeded(0):
            if self.stacks:
                return to_array(forward(_on_workers(prepare, rows, *self._workers())))
            return np.concatenate(_on_workers(embed_one, rows, *self._workers()))


def _on_workers(
    function: Callable[..., T], rows: list[tuple[Any, ...]], workers: int, threads: int
) -> list[T]:
    """Return `function(*row)` for each row. An error or Ctrl-C ends the workers at once."""
    stop = threading.Event()

    def work(row: tuple[Any, ...]) -> T:
        torch.set_num_threads(threads)  # this setting and the two modes belong to a thread
        with torch.no_grad(), _Until(stop):
            return function(*row)

    # A lone clip gets no more threads than the others, as their number can change its last bits.
    with torch_threads(threads):
        if min(workers, len(rows)) <= 1:
            return [function(*row) for row in rows]
        with ThreadPoolExecutor(workers) as pool:
            try:
                return list(pool.map(work, rows))
            finally:
                stop.set()


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Give each of torch's operations `count` threads within the block."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


class _Until(TorchFunctionMode):  # type: ignore[misc]
    """Interrupts its thread at the first torch call after `stop` is set."""

    def __init__(self, stop: threading.Event) -> None:
        super().__init__()
        self._stop = stop

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if self._stop.is_set():
            raise KeyboardInterrupt
        return func(*args, **(kwargs or {}))
