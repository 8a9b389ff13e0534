"""Finding the files in a folder that `save_pretrained` wrote, without torch or transformers."""

import json
from pathlib import Path
from typing import Any

from reproduce.errors import InputError, first_line

CONFIG, ADAPTER_CONFIG = "config.json", "adapter_config.json"
POOLING = "1_Pooling/config.json"  # a sentence encoder's
# Each in order of preference, so safetensors first.
WEIGHTS = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)
ADAPTER_WEIGHTS = ("adapter_model.safetensors", "adapter_model.bin")


def read_settings(path: Path) -> dict[str, Any]:
    """Return the JSON object in `path`, or an empty one if there is no such file."""
    if not path.is_file():
        return {}
    try:
        return {**json.loads(path.read_bytes())}
    except (ValueError, TypeError) as error:
        raise InputError(
            f"{path.name} is damaged ({first_line(error)}). Save or download it again."
        ) from error


def weight_files(folder: Path) -> list[Path]:
    """Return the files of the model's weights, or []. Shards that an index lists may not exist."""
    named = read_settings(folder / CONFIG).get("transformers_weights")
    candidates = [_inside(folder, name) for name in ([named] if named else WEIGHTS)]
    first = next((path for path in candidates if path.is_file()), None)
    if first is None or first.suffix != ".json":
        return [first] if first else []
    shards = read_settings(first).get("weight_map")
    if not isinstance(shards, dict):
        raise InputError(f"{first.name} lists no weights. Save or download it again.")
    return sorted({_inside(folder, name) for name in shards.values()})


def adapter_files(folder: Path) -> list[Path]:
    """Return a list of the file that holds an adapter's weights, or [] if there is none."""
    return [folder / name for name in ADAPTER_WEIGHTS if (folder / name).is_file()][:1]


def has_adapter(folder: Path) -> bool:
    """Return whether `folder` holds an adapter's settings or its weights, or both."""
    return (folder / ADAPTER_CONFIG).is_file() or bool(adapter_files(folder))


def has_tokenizer(folder: Path) -> bool:
    """Return whether `folder` holds a vocabulary."""
    return any((folder / name).is_file() for name in ("tokenizer.json", "vocab.json"))


def extractor_settings(folder: Path) -> dict[str, Any] | None:
    """Return the feature extractor's settings, as transformers 4 or 5 saves them, or None."""
    old = folder / "preprocessor_config.json"
    new = read_settings(folder / "processor_config.json").get("feature_extractor")
    if not isinstance(new, dict):
        return read_settings(old) if old.is_file() else None
    differing = [key for key, value in read_settings(old).items() if new.get(key, value) != value]
    if differing:
        raise InputError(
            f"{old.name} and processor_config.json disagree on {differing[0]}. "
            "Delete the one that is out of date."
        )
    return new


def sentence_modules(folder: Path) -> list[str]:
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


def _inside(folder: Path, name: object) -> Path:
    if not isinstance(name, str) or Path(name).name != name:
        raise InputError("Its settings name weights outside its own folder. Save it again.")
    return folder / name
