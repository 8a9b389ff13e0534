"""`--text-model`: a sentence encoder from the hub or a folder, or the control."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from reproduce.errors import InputError, UnavailableError
from reproduce.io.files import digest, typed_path
from reproduce.models.devices import resolve_device
from reproduce.models.hub_files import (
    ADAPTER_CONFIG,
    POOLING,
    REPO_SPEC,
    Folder,
    Repository,
    read_settings,
    require,
    sentence_modules,
    weight_files,
)
from reproduce.models.tuned_file import TextModelIdentity

CONTROL = "word-length"
# Taken if no revision is given, so that the documented figures can be repeated.
PINNED = {"sentence-transformers/all-mpnet-base-v2": "e8c3b32edf5434bc2275fc9bab85f82640a19130"}
# Stands for libraries/sentences.py. See "Revisions" in docs/development.md.
SENTENCES_REVISION = "1"
LONGEST_CHARACTERS, BLUR_CHARACTERS = 32, 3
# Of all that sentence-transformers can save, sentences.py computes these two lists, and no other.
POOLINGS = ("", "mean", "cls", "pooling_mode_mean_tokens", "pooling_mode_cls_token")
MODULES = ("Transformer", "1_Pooling", "Normalize")
OTHER_SETTINGS = (
    ("config_sentence_transformers.json", "default_prompt_name"),
    ("config_sentence_transformers.json", "truncate_dim"),
    ("sentence_bert_config.json", "processing_kwargs"),
    ("sentence_bert_config.json", "do_lower_case"),
    (ADAPTER_CONFIG, "peft_type"),
)

EmbedText = Callable[[Sequence[str]], ArrayLike]


@dataclass(frozen=True)
class TextModel:
    """A source of meaning for words, with a function that loads it."""

    identity: TextModelIdentity
    load: Callable[[], EmbedText]
    folder: Path | None = None  # where a folder's is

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
        identity = TextModelIdentity(
            name=folder.name, revision=_sha256(Folder(folder)), is_folder=True
        )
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


def _first_token(spec: str, folder: Path) -> bool | None:
    """Return `first_token` for the model in `folder`. Raise InputError for a step that we lack."""
    pooling = read_settings(folder / POOLING)
    # Older releases of the library save a flag for each mode, in place of `pooling_mode`.
    modes = [key for key, value in pooling.items() if key.startswith("pooling_mode") and value]
    modes = [str(pooling[key]) if key == "pooling_mode" else key for key in modes]
    unread = [] if " ".join(modes) in POOLINGS else [f"the pooling {' and '.join(modes)}"]
    modules = sentence_modules(folder)
    unread += [f"the module {name}" for name in modules if name not in MODULES]
    if modules and "1_Pooling" not in modules:
        unread.append("no step that pools its tokens")
    for file, key in OTHER_SETTINGS:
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


def known_text_model(identity: TextModelIdentity, folder: Path, device: str) -> TextModel:
    """Return the text model of `identity`. `folder` is where to look if it is a folder's."""
    if identity.name == CONTROL and not identity.is_folder:
        return TextModel(identity, lambda: _lengths)
    load = partial(_load, identity, folder, device)
    return TextModel(identity, load, folder if identity.is_folder else None)


def _load(identity: TextModelIdentity, folder: Path, device: str) -> EmbedText:
    require("torch", "transformers")
    source: Folder | Repository
    if not identity.is_folder:
        source = Repository(identity.name, identity.revision, named_by_user=False)
    elif not folder.is_dir() or _sha256(source := Folder(folder)) != identity.revision:
        raise UnavailableError(
            f"Its text model, the folder {identity.name}, is missing or has changed.\n"
            "Put it beside the tuned file as it was, or tune again."
        )
    library = import_module("reproduce.models.libraries.sentences")
    by_first = identity.first_token or read_settings(source.path / POOLING).get(
        "pooling_mode_cls_token"
    )
    files = source.files(weight_files)
    embed: EmbedText = library.load(source.path, files, bool(by_first), resolve_device(device))
    return embed


def _sha256(folder: Folder) -> str:
    return digest(folder.origin["sha256"], read_settings(folder.path / POOLING))


def _lengths(texts: Sequence[str]) -> ArrayLike:
    """Return a bump for each text around its length, so that an adapter can be any smooth curve."""
    # "an" would tell that the word starts with a vowel.
    lengths = [min(len(text) - text.startswith("an "), LONGEST_CHARACTERS) for text in texts]
    gaps = np.subtract.outer(lengths, np.arange(LONGEST_CHARACTERS + 1))
    return np.asarray(np.exp(-0.5 * (gaps / BLUR_CHARACTERS) ** 2))
