"""One of MTEB's model wrappers, called as MTEB calls it to retrieve audio by text."""

import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partialmethod
from typing import Any
from unittest import mock

import torch
from datasets import Dataset
from huggingface_hub import constants
from mteb import TaskMetadata
from mteb.types import PromptType
from tqdm import tqdm

from reproduce.errors import UnavailableError, first_line
from reproduce.io.user_code import seeded
from reproduce.models.base import Encoder
from reproduce.models.libraries.checkpoints import quiet_construction
from reproduce.models.libraries.runtime import Array, BatchedEncoder, exact_inference, to_array
from reproduce.models.weights import connection_error, hub_error

RATE_ATTRIBUTES = ("sampling_rate", "target_sampling_rate", "AUDIO_SAMPLING_RATE")
# For a wrapper that states no rate. Each clip carries its rate, from which the wrapper resamples.
DEFAULT_RATE_HZ = 44_100
# Wrappers that may get batches: they prepare each clip alone, so its vector ignores the others.
STACKING_WRAPPERS = ("ClapZeroShotWrapper",)
# Wrappers read the task: PE-AV picks its text head by it, and others take their instruction.
TASK = TaskMetadata(
    name="TimbreRetrieval",
    description="Matching words for timbre to sounds.",
    dataset={"path": "timbre-reproduce", "revision": "none"},
    type="Any2AnyRetrieval",
    category="t2a",
    modalities=["text", "audio"],
    prompt={"query": "Find the sound that this text describes."},
    eval_langs=["eng-Latn"],
    main_score="accuracy",
)


def load(meta: Any, device: str) -> Encoder:
    """Return the encoder of MTEB's `ModelMeta` on `device`, or raise UnavailableError."""
    offline = connection_error()
    cache_only = constants.HF_HUB_OFFLINE or bool(offline)
    try:
        with quiet_construction(), mock.patch.object(constants, "HF_HUB_OFFLINE", cache_only):
            # The MS-CLAP wrapper moves its input to a GPU only if that is called "cuda".
            wrapper = meta.load_model(device="cuda" if device == "cuda:0" else device)
    except ImportError as error:
        # MTEB's second line has the command that installs it.
        cause = " ".join(str(error).strip().splitlines()[:2])
        raise UnavailableError(f"Its wrapper needs another package. {cause}") from error
    except OSError as error:
        raise hub_error(meta.name, offline or error, "Check your access to the model.") from error
    except Exception as error:  # each wrapper's library has errors of its own
        raise UnavailableError(f"MTEB cannot load it ({first_line(error)})") from error
    return MtebEncoder(wrapper, device)


class MtebEncoder:
    """A loaded `wrapper`, which runs on `device`, as an `Encoder`."""

    def __init__(self, wrapper: Any, device: str) -> None:
        self._wrapper = wrapper
        stated = (getattr(wrapper, attribute, None) for attribute in RATE_ATTRIBUTES)
        self.sample_rate = int(next(filter(None, stated), DEFAULT_RATE_HZ))
        self.notes = {"device": device, "sample_rate": str(self.sample_rate)}
        stacks = device != "cpu" and type(wrapper).__name__ in STACKING_WRAPPERS
        self.batch_size = BatchedEncoder.clips_per_pass if stacks else 1

    def embed_audio(self, clips: Sequence[Array]) -> Array:
        """Return (clips, dimensions) vectors of mono clips at `sample_rate` Hz."""
        rows = [{"array": clip, "sampling_rate": self.sample_rate} for clip in clips]
        dataset = Dataset.from_dict({"audio": rows}).with_format("numpy")
        return self._encode(dataset, PromptType.document, self.batch_size)

    def embed_text(self, texts: Sequence[str]) -> Array:
        """Return (texts, dimensions) vectors."""
        # One at a time, so that no text is padded to the length of another.
        return self._encode(Dataset.from_dict({"text": list(texts)}), PromptType.query, 1)

    def _encode(self, dataset: Any, side: Any, batch_size: int) -> Array:
        """`dataset` must have one column: given audio and text, a wrapper sums their vectors."""
        batches = torch.utils.data.DataLoader(dataset, batch_size, collate_fn=_as_columns)
        with exact_inference(), seeded(0), _silence():
            vectors = self._wrapper.encode(
                batches,
                task_metadata=TASK,
                hf_split="test",
                hf_subset="default",
                prompt_type=side,
                batch_size=batch_size,
                show_progress_bar=False,
            )
        return to_array(torch.as_tensor(vectors).detach().float())


def _as_columns(rows: list[dict[str, Any]]) -> dict[str, list[Any]]:
    return {column: [row[column] for row in rows] for column in rows[0]}


@contextmanager
def _silence() -> Iterator[None]:
    """Hide what a wrapper would print for every clip. Some ignore `show_progress_bar`."""
    # Not by redirecting stderr, where another thread draws our own progress bar.
    no_bars = mock.patch.object(tqdm, "__init__", partialmethod(tqdm.__init__, disable=True))
    level = logging.root.manager.disable
    logging.disable(max(level, logging.WARNING))
    try:
        with no_bars, warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(level)
