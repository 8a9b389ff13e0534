"""The adapters' base classes, which run a network in full float32 and in batches."""

import logging
import math
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.overrides import TorchFunctionMode

from reproduce.io.audio import Audio
from reproduce.io.threads import MAX_WORKERS, worker_count
from reproduce.io.user_code import seeded, without_autocast

Array = NDArray[np.float32]
Forward = Callable[[Any], torch.Tensor]
# Of a fast path, relative to the vector's length. Rounding gives about 1e-6, and an effect 1e-2.
TOLERANCE = 1e-4


class BatchedEncoder:
    """An `Encoder` around a library's `network`, which is on the torch device `device`.

    A GPU gets a batch in one forward pass. On the CPU, each clip gets a worker thread of its own.
    A subclass writes `_prepare`, `_forward` and `_text_vectors`. The first two run on the workers.
    """

    sample_rate: int
    variant: str  # of the architecture, for run.json
    takes_unequal_lengths = True  # so a batch need not end where the length changes
    clips_per_pass = 16  # on a GPU
    max_workers = MAX_WORKERS  # each holds a clip's activations, so this bounds the memory

    def __init__(self, network: Any, device: str) -> None:
        self._network, self._device = network, device
        self.stacks = device != "cpu"  # whether a batch is stacked into one forward pass

    @property
    def notes(self) -> dict[str, str]:
        """Return the device and the variant, for run.json."""
        return {"device": self._device, "variant": self.variant}

    @property
    def batch_size(self) -> int:
        """Return the number of clips that keeps the device busy."""
        return self.clips_per_pass if self.stacks else self._workers()[0]

    def embed_audio(self, clips: Sequence[Array]) -> Array:
        """Return (clips, dimensions) vectors of mono clips at `sample_rate` Hz."""
        return self._embed_batch(self._prepare, clips)

    def embed_text(self, texts: Sequence[str]) -> Array:
        """Return (texts, dimensions) vectors."""
        with exact_inference():
            return to_array(self._text_vectors(list(texts)))

    def _prepare(self, clip: Array) -> Any:
        """Return the network's input for one clip."""

    def _forward(self, inputs: list[Any]) -> torch.Tensor:
        """Return (clips, dimensions) vectors of what `_prepare` gave."""

    def _text_vectors(self, texts: list[str]) -> torch.Tensor:
        """Return (texts, dimensions) vectors."""

    def _embed_batch(self, prepare: Callable[..., Any], *columns: Sequence[Any]) -> Array:
        """Return `_forward(list(map(prepare, *columns)))`, computed in parallel."""
        rows = list(zip(*columns, strict=True))

        def embed_one(*row: Any) -> Array:
            return to_array(self._forward([prepare(*row)]))

        # Seeded, since some networks draw numbers that only their training uses.
        with exact_inference(), seeded(0):
            if self.stacks:
                return to_array(self._forward(_on_workers(prepare, rows, *self._workers())))
            return np.concatenate(_on_workers(embed_one, rows, *self._workers()))

    def _workers(self) -> tuple[int, int]:
        """Return the number of workers, and the number of torch's threads that each gets."""
        cores = int(torch.get_num_threads())  # which follows OMP_NUM_THREADS
        threads = math.ceil(cores / min(worker_count(), self.max_workers))
        return cores // threads, threads


class CatalogEncoder(BatchedEncoder):
    """A `LibraryEncoder`, which can also read a recording as its library does, for `paper`.

    A subclass also writes `_file_vector`, and `_prepare_recording` if its library does more than
    `librosa.load`.
    """

    def embed_recordings(self, recordings: Sequence[Audio], crop_seeds: Sequence[int]) -> Array:
        """Return (recordings, dimensions): what `embed_file` gives for a file of each."""
        return self._embed_batch(self._prepare_recording, recordings, crop_seeds)

    def embed_file(self, path: Path, crop_seed: int) -> Array:
        """Return the file's (1, dimensions) vector. `crop_seed` seeds any random crop."""
        with exact_inference(), seeded(crop_seed):
            return to_array(self._file_vector(str(path)))

    def _prepare_recording(self, audio: Audio, crop_seed: int) -> Any:
        """Return the network's input for one recording, of any rate and number of channels."""
        return self._prepare(self._librosa_mono(audio))

    def _file_vector(self, path: str) -> torch.Tensor:
        """Return the file's (1, dimensions) vector, by the library's own calls alone."""

    def _librosa_mono(self, audio: Audio) -> Array:
        """Return `audio` as (frames,) at `sample_rate` Hz, just as `librosa.load` would give it."""
        from librosa import resample, to_mono

        # librosa can give one more sample than our resampler, which moves a crop or adds a window.
        mono = to_mono(audio.samples)
        return np.asarray(resample(mono, orig_sr=audio.sample_rate, target_sr=self.sample_rate))


class FastPath:
    """A function that calls `fast` if that agrees with `reference` on the first input.

    Otherwise it logs a warning and calls `reference` from then on. `agrees` holds the outcome of
    the check, and is None before the first call. Calls on other threads wait for it.
    """

    def __init__(self, fast: Forward, reference: Forward) -> None:
        self._fast, self._reference = fast, reference
        self.agrees: bool | None = None
        self._checking = threading.Lock()

    @property
    def note(self) -> str:
        """Return whether the fast path was used, for run.json."""
        return {None: "not used", True: "used", False: "failed its check"}[self.agrees]

    def __call__(self, inputs: Any) -> torch.Tensor:
        with self._checking:
            if self.agrees is None:
                return self._check(inputs)
        return self._fast(inputs) if self.agrees else self._reference(inputs)

    def _check(self, inputs: Any) -> torch.Tensor:
        expected = self._reference(inputs)
        try:
            found = self._fast(inputs)
            error = (found - expected).norm() / expected.norm()
            self.agrees = found.shape == expected.shape and bool(error <= TOLERANCE)
        except MemoryError:  # no fault of the path, so a smaller batch checks it again
            raise
        except Exception:  # the real network may differ from the one that we know
            self.agrees = False
        if self.agrees:
            return found
        logging.getLogger(__name__).warning("A fast path failed its check; using the library's.")
        return expected


def to_array(vectors: torch.Tensor) -> Array:
    """Return a tensor from any device as a float32 array."""
    return np.asarray(vectors.cpu(), np.float32)


@contextmanager
def exact_inference() -> Iterator[None]:
    """Run torch without gradients and in full float32, since TF32 blurs differences of 0.01.

    The caller's settings are restored, whether they were made by `fp32_precision` or by torch's
    older switches.
    """
    backends, cudnn, mkldnn = torch.backends, torch.backends.cudnn, torch.backends.mkldnn
    settings: list[tuple[object, str, object]] = []
    if hasattr(cudnn, "conv"):  # from torch 2.9
        parts = [backends, cudnn, cudnn.conv, cudnn.rnn, backends.cuda.matmul]
        parts += [mkldnn.matmul, mkldnn.conv, mkldnn.rnn]
        settings += [(part, "fp32_precision", "none") for part in parts]
    flags = {"enabled": True, "benchmark": False, "deterministic": True}
    settings += [(cudnn, name, value) for name, value in flags.items()]
    # Reading an older switch raises once `fp32_precision` contradicts its default.
    precision, allows_tf32 = "highest", True
    with suppress(RuntimeError):
        precision = torch.get_float32_matmul_precision()
    with suppress(RuntimeError):
        allows_tf32 = cudnn.allow_tf32
    with ExitStack() as restore, torch.no_grad(), without_autocast():
        seen = [getattr(owner, name) for owner, name, _ in settings]
        for (owner, name, value), before in zip(settings, seen, strict=True):
            # A value that changed when we cleared a more general setting was inherited from it.
            is_inherited = getattr(owner, name) != before
            restore.callback(setattr, owner, name, "none" if is_inherited else before)
            setattr(owner, name, value)
        restore.callback(setattr, cudnn, "allow_tf32", allows_tf32)
        restore.callback(torch.set_float32_matmul_precision, precision)
        cudnn.allow_tf32 = False
        torch.set_float32_matmul_precision("highest")
        yield


def _on_workers(
    function: Callable[..., Any], rows: list[tuple[Any, ...]], workers: int, threads: int
) -> list[Any]:
    """Return `function(*row)` for each row. An error or Ctrl-C ends the workers at once."""
    stop = threading.Event()

    def work(row: tuple[Any, ...]) -> Any:
        torch.set_num_threads(threads)  # this setting and the two modes belong to a thread
        with torch.no_grad(), _InterruptWhenSet(stop):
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


class _InterruptWhenSet(TorchFunctionMode):  # type: ignore[misc]
    """Interrupts its thread at the first torch call after `stop` is set."""

    def __init__(self, stop: threading.Event) -> None:
        super().__init__()
        self._stop = stop

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if self._stop.is_set():
            raise KeyboardInterrupt
        return func(*args, **(kwargs or {}))
