"""`--text-model`: a sentence encoder from the hub or a folder, or the `word-length` control.

A model's files are read as data, and can name no code. torch is imported only to load one.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from reproduce.errors import InputError, UnavailableError, first_line
from reproduce.io.files import digest, typed_path
from reproduce.models import hub_files
from reproduce.models.devices import resolve_device
from reproduce.models.hub_files import REPO_SPEC, Folder, Repository, read_settings
from reproduce.models.tuned_file import TextModelIdentity

CONTROL = "word-length"
# The commit to take if the user gives none, so that the documented figures can be repeated.
PINNED = {"sentence-transformers/all-mpnet-base-v2": "e8c3b32edf5434bc2275fc9bab85f82640a19130"}
# Stands for `_read_network` and `_embed`. See "Revisions" in docs/development.md.
SENTENCES_REVISION = "1"
MAX_TOKENS = 256
BATCH_SIZE = 64
LONGEST_CHARACTERS, BLUR_CHARACTERS = 32, 3  # of the control
POOLING = "1_Pooling/config.json"
# What we can compute. Any other model type, pooling or module is refused.
MODEL_TYPES = ("bert", "distilbert", "mpnet", "roberta", "xlm-roberta")
POOLINGS = ("", "mean", "cls", "pooling_mode_mean_tokens", "pooling_mode_cls_token")
MODULES = ("Transformer", "1_Pooling", "Normalize")
# These would change the vectors of sentence-transformers, so a model that sets one is refused.
REFUSED_SETTINGS = (
    ("config_sentence_transformers.json", "default_prompt_name"),
    ("config_sentence_transformers.json", "truncate_dim"),
    ("sentence_bert_config.json", "processing_kwargs"),
    ("sentence_bert_config.json", "do_lower_case"),
    (hub_files.ADAPTER_CONFIG, "peft_type"),
)

EmbedText = Callable[[Sequence[str]], ArrayLike]


@dataclass(frozen=True)
class TextModel:
    """A model that embeds only texts: its identity, and a function that loads it."""

    identity: TextModelIdentity
    load: Callable[[], EmbedText]
    folder: Path | None = None  # None unless it is read from a folder

    @property
    def fingerprint(self) -> str:
        """A hash that changes whenever a vector could."""
        return digest(self.identity.model_dump(exclude_none=True), SENTENCES_REVISION)


def find_text_model(spec: str, device: str) -> TextModel:
    """Return the text model REPO, REPO@REVISION, FOLDER or CONTROL, to be loaded on `device`.

    Raises InputError if sentence-transformers would compute other vectors with it than we do.
    """
    folder = typed_path(spec).resolve()
    if spec == CONTROL:
        identity = TextModelIdentity(name=CONTROL, revision="1")
    elif spec and folder.is_dir():
        revision = _sha256(Folder(folder))
        identity = TextModelIdentity(name=folder.name, revision=revision, is_folder=True)
        identity.first_token = _first_token(spec, folder)
    elif spec in PINNED:  # known to take the mean, so a cached run needs no download
        identity = TextModelIdentity(name=spec, revision=PINNED[spec])
    elif (parts := REPO_SPEC.fullmatch(spec)) and not folder.is_file():
        source = Repository(parts[1], parts[2])
        identity = TextModelIdentity(name=parts[1], revision=source.origin["revision"])
        identity.first_token = _first_token(spec, source.path)
    else:
        raise InputError(
            f"'{spec}' is neither a folder nor a repository's name. "
            f"Give --text-model OWNER/NAME, OWNER/NAME@REVISION, FOLDER or {CONTROL}."
        )
    return known_text_model(identity, folder, device)


def known_text_model(identity: TextModelIdentity, folder: Path, device: str) -> TextModel:
    """Return the text model of `identity`. `folder` matters only if `identity.is_folder`."""
    if identity.name == CONTROL and not identity.is_folder:
        return TextModel(identity, lambda: _embed_lengths)
    load = partial(_load, identity, folder, device)
    return TextModel(identity, load, folder if identity.is_folder else None)


def _first_token(spec: str, folder: Path) -> bool | None:
    """Return True if the model's `pooling_mode` is the first token, or else None.

    Raises InputError if the model has a step that we do not compute.
    """
    pooling = read_settings(folder / POOLING)
    # Older releases of the library save a flag for each mode, in place of `pooling_mode`.
    modes = [key for key, value in pooling.items() if key.startswith("pooling_mode") and value]
    modes = [str(pooling[key]) if key == "pooling_mode" else key for key in modes]
    unread = [] if " ".join(modes) in POOLINGS else [f"the pooling {' and '.join(modes)}"]
    modules = _modules(folder)
    unread += [f"the module {name}" for name in modules if name not in MODULES]
    if modules and "1_Pooling" not in modules:
        unread.append("no step that pools its tokens")
    for file, key in REFUSED_SETTINGS:
        if read_settings(folder / file).get(key):
            unread.append(f"{key} in {file}")
    if unread:
        raise InputError(
            f"The text model {spec} uses {', '.join(unread)}, which we do not read.\n"
            "Give one that only pools its tokens, by their mean or the first, such as "
            f"{next(iter(PINNED))}."
        )
    # None and not False, so that the fingerprints of stored files stay as they are.
    return True if pooling.get("pooling_mode") == "cls" else None


def _modules(folder: Path) -> list[str]:
    """Return the class of each step in a sentence encoder's modules.json; for pooling, its path."""
    path = folder / "modules.json"
    try:
        steps = json.loads(path.read_bytes()) if path.is_file() else []
        names = [step["type"].rpartition(".")[2] for step in steps]
        return [
            s["path"] if name == "Pooling" else name for s, name in zip(steps, names, strict=True)
        ]
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise InputError(f"{path.name} is damaged ({first_line(error)}). Save it again.") from error


def _load(identity: TextModelIdentity, folder: Path, device: str) -> EmbedText:
    hub_files.require("torch", "transformers")
    source: Folder | Repository
    if not identity.is_folder:
        source = Repository(identity.name, identity.revision, named_by_user=False)
    elif not folder.is_dir() or _sha256(source := Folder(folder)) != identity.revision:
        raise UnavailableError(
            f"Its text model, the folder {identity.name}, is missing or has changed.\n"
            "Put it beside the tuned file as it was, or tune again."
        )
    files, device = source.files(hub_files.weight_files), resolve_device(device)
    network, tokenizer = _read_network(source.path, files, device)
    older_flag = read_settings(source.path / POOLING).get("pooling_mode_cls_token")
    return partial(_embed, network, tokenizer, bool(identity.first_token or older_flag))


def _read_network(folder: Path, files: Sequence[Path], device: str) -> tuple[Any, Any]:
    """Return the network whose weights are in `files`, and its tokenizer."""
    from tokenizers import Tokenizer
    from transformers import CONFIG_MAPPING, MODEL_MAPPING

    from reproduce.models.libraries.checkpoints import declared, load_transformer, refused_on_error

    advice = f"Give a sentence encoder, such as {next(iter(PINNED))}."
    with refused_on_error("The text model cannot be loaded", advice):
        settings = read_settings(folder / hub_files.CONFIG)
        if (name := settings.get("model_type")) not in MODEL_TYPES:
            raise ValueError(f"its model_type is {name!r}, not one of {', '.join(MODEL_TYPES)}")
        kind = CONFIG_MAPPING[name]
        config = kind(**declared(kind, settings))
        network = load_transformer(MODEL_MAPPING[kind], config, files, unused="pooler.").to(device)
        tokenizer = Tokenizer.from_str((folder / "tokenizer.json").read_text(encoding="utf-8"))
    tokenizer.enable_padding(pad_id=network.config.pad_token_id)
    # Some networks count positions from just after the padding token's.
    tokenizer.enable_truncation(min(MAX_TOKENS, network.config.max_position_embeddings - 2))
    return network.eval(), tokenizer


def _embed(network: Any, tokenizer: Any, first_token: bool, texts: Sequence[str]) -> ArrayLike:
    """Return (texts, dimensions) vectors: the mean over a text's tokens, or its first token's."""
    import torch

    from reproduce.models.libraries.runtime import exact_inference, to_array

    rows = []
    for start in range(0, len(texts), BATCH_SIZE):
        encoded = tokenizer.encode_batch(list(texts[start : start + BATCH_SIZE]))
        ids = torch.tensor([each.ids for each in encoded], device=network.device)
        mask = torch.tensor([each.attention_mask for each in encoded], device=network.device)
        with exact_inference():
            tokens = network(input_ids=ids, attention_mask=mask).last_hidden_state
        means = (tokens * mask[..., None]).sum(dim=1) / mask.sum(dim=1, keepdim=True)
        rows.append(to_array(tokens[:, 0] if first_token else means))
    return np.concatenate(rows)


def _sha256(folder: Folder) -> str:
    return digest(folder.origin["sha256"], read_settings(folder.path / POOLING))


def _embed_lengths(texts: Sequence[str]) -> ArrayLike:
    """Return the control's vectors, which tell only a text's length.

    Each is a Gaussian bump at that length, so a linear adapter can learn any smooth curve of it.
    """
    # "an" would tell that the word starts with a vowel.
    lengths = [min(len(text) - text.startswith("an "), LONGEST_CHARACTERS) for text in texts]
    gaps = np.subtract.outer(lengths, np.arange(LONGEST_CHARACTERS + 1))
    return np.asarray(np.exp(-0.5 * (gaps / BLUR_CHARACTERS) ** 2))
