"""A sentence encoder through transformers. Its files are read as data, and can name no code."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from reproduce.errors import UnavailableError, first_line
from reproduce.models.hub_files import CONFIG, read_settings
from reproduce.models.libraries.checkpoints import declared, read_file
from reproduce.models.libraries.runtime import Array, exact_inference, quiet_construction, to_array

MODEL_TYPES = ("bert", "distilbert", "mpnet", "roberta", "xlm-roberta")
MAX_TOKENS = 256
BATCH_SIZE = 64


def load(
    folder: Path, files: Sequence[Path], by_first: bool, device: str
) -> Callable[[Sequence[str]], Array]:
    """Return a function from texts to (texts, dimensions) vectors.

    `folder` has the settings and the tokenizer, and `files` are the weights. A vector is the mean
    over tokens, or with `by_first` the first token's.
    """
    from tokenizers import Tokenizer

    try:
        network = _network(read_settings(folder / CONFIG), files).to(device).eval()
        tokenizer = Tokenizer.from_str((folder / "tokenizer.json").read_text(encoding="utf-8"))
    except Exception as error:  # each file format has errors of its own
        raise UnavailableError(
            f"The text model cannot be loaded ({first_line(error)})\n"
            "Give a sentence encoder, such as sentence-transformers/all-mpnet-base-v2."
        ) from error
    tokenizer.enable_padding(pad_id=network.config.pad_token_id)
    # Some count positions from just after the padding token's.
    tokenizer.enable_truncation(min(MAX_TOKENS, network.config.max_position_embeddings - 2))
    return partial(_embed, network, tokenizer, by_first)


def _network(settings: dict[str, Any], files: Sequence[Path]) -> Any:
    from transformers import CONFIG_MAPPING, MODEL_MAPPING

    if (model_type := settings.get("model_type")) not in MODEL_TYPES:
        raise ValueError(f"its model_type is {model_type!r}, not one of {', '.join(MODEL_TYPES)}")
    kind = CONFIG_MAPPING[model_type]
    config = kind(**declared(kind, settings))
    state = {key: tensor for path in files for key, tensor in read_file(path).items()}
    with quiet_construction():
        network, report = MODEL_MAPPING[kind].from_pretrained(
            None, config=config, state_dict=state, dtype=torch.float32, output_loading_info=True
        )
    # The library would fill these with random numbers. The pooler reaches no vector of ours.
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith("pooler.")):
        raise ValueError(f"its weights lack {len(missing)} tensors, such as {missing[0]}")
    return network


def _embed(network: Any, tokenizer: Any, by_first: bool, texts: Sequence[str]) -> Array:
    rows = []
    for start in range(0, len(texts), BATCH_SIZE):
        encoded = tokenizer.encode_batch(list(texts[start : start + BATCH_SIZE]))
        ids = torch.tensor([each.ids for each in encoded], device=network.device)
        mask = torch.tensor([each.attention_mask for each in encoded], device=network.device)
        with exact_inference():
            tokens = network(input_ids=ids, attention_mask=mask).last_hidden_state
        means = (tokens * mask[..., None]).sum(dim=1) / mask.sum(dim=1, keepdim=True)
        rows.append(to_array(tokens[:, 0] if by_first else means))
    return np.concatenate(rows)
