"""`hf:REPO`, `hf:REPO@REVISION` and `hf:FOLDER`: a ClapModel, or a LoRA adapter of one."""

from importlib import metadata
from typing import Any

from reproduce.errors import InputError, ReproduceError, UnavailableError
from reproduce.io.files import digest, typed_path
from reproduce.models import hub_files
from reproduce.models.base import Encoder, Model, failing_model
from reproduce.models.devices import resolve_device
from reproduce.models.hub_files import REPO_SPEC, Folder, Repository, read_settings, require

# Stands for libraries/transformers_clap.py. See "Revisions" in docs/development.md.
HUB_CLAP_REVISION = "ba588171ce7f64799c9ceaf43894baaeae5b11ba74456c58a7356bcd35658ac9"
DEFAULT_WINDOW_S = 10  # ClapFeatureExtractor's
_SAVE_BOTH = "Call save_pretrained on both the model and its processor."

Source = Folder | Repository


def hub_clap_model(spec: str, device: str) -> Model:
    """Return the model that follows "hf:" in `spec`. A folder of that name wins over a repository.

    A faulty folder raises InputError. A faulty repository gives a model that fails when loaded.
    """
    folder = typed_path(spec)
    if spec and folder.is_dir():
        try:
            return _model(f"hf:{folder.resolve().name}", Folder(folder.resolve()), device)
        except ReproduceError as error:
            raise InputError(f"hf:{spec}: {error}") from error
    parts = REPO_SPEC.fullmatch(spec)
    if not parts or folder.is_file():
        raise InputError(
            f"'{spec}' is neither a folder nor a repository's name. "
            "Give hf:OWNER/NAME, hf:OWNER/NAME@REVISION or hf:FOLDER."
        )
    try:
        return _model(f"hf:{spec}", Repository(parts[1], parts[2]), device)
    except ReproduceError as error:
        return failing_model(f"hf:{spec}", UnavailableError(str(error)))


def _model(name: str, source: Source, device: str) -> Model:
    adapted = hub_files.has_adapter(source.path)
    base = _base_of_adapter(source) if adapted else source
    if not (base.path / hub_files.CONFIG).is_file():
        raise InputError(f"It has no {hub_files.CONFIG}. {_SAVE_BOTH}")
    extractor = _extractor_settings(source, base)
    tokenizer = source.path if hub_files.has_tokenizer(source.path) else base.path

    origin = dict(source.origin)
    if adapted:
        # Version 0.1.0 ignored adapters, so this also keeps us from reading what it cached.
        origin |= {"adapter": "LoRA"} | {f"base {key}": each for key, each in base.origin.items()}
    weights = digest(origin) if adapted else origin.get("sha256") or origin["revision"]

    def load() -> Encoder:
        require("torch", "transformers", *(["peft"] if adapted else []))
        from reproduce.models.libraries import transformers_clap as library

        clap = library.read_model(base.path, base.files(hub_files.weight_files))
        if adapted:
            clap = library.merge_adapter(clap, source.path, source.files(hub_files.adapter_files))
        encoder = library.TransformersEncoder(clap, resolve_device(device), extractor, tokenizer)
        for each in {source, base}:
            if isinstance(each, Folder):  # a trainer may have saved to it while we read
                each.require_unchanged()
        return encoder

    versions = [found.version for found in metadata.distributions(name="transformers")][:1]
    return Model(
        name=f"{name}@{weights[:12]}" if isinstance(source, Folder) else name,
        load=load,
        fingerprint=digest(origin, versions, HUB_CLAP_REVISION),
        weights=weights,
        window_s=_window_s(extractor),
        provenance=origin,
    )


def _base_of_adapter(source: Source) -> Source:
    """Return the base model: the one saved beside the adapter, or else the one that it names."""
    settings = read_settings(source.path / hub_files.ADAPTER_CONFIG)
    if not settings:
        raise InputError(f"It has an adapter's weights but no {hub_files.ADAPTER_CONFIG}. Add it.")
    if source.has_model:
        return source
    name = str(settings.get("base_model_name_or_path") or "")
    missing = (
        f"It holds only an adapter, and its base model '{name}' was not found.\n"
        "Save the base model beside the adapter, or correct base_model_name_or_path."
    )
    base: Source
    # An adapter from the hub may not point at the user's own files.
    if isinstance(source, Folder) and name and typed_path(name).is_dir():
        base = Folder(typed_path(name).resolve())
    elif "/" in name and REPO_SPEC.fullmatch(name):
        try:
            base = Repository(name, str(settings.get("revision") or "main"), named_by_user=False)
        except UnavailableError as error:
            raise InputError(f"{missing}\n{error}") from error
    else:
        raise InputError(missing)
    if not base.has_model:
        raise InputError(missing)
    if hub_files.has_adapter(base.path):
        raise InputError(f"Its base model '{name}' has an adapter of its own. Merge that first.")
    return base


def _extractor_settings(*sources: Source) -> dict[str, Any]:
    """Return the first feature extractor's settings in `sources`, saved by transformers 4 or 5."""
    for source in sources:
        old_file = source.path / "preprocessor_config.json"
        old = read_settings(old_file)
        new = read_settings(source.path / "processor_config.json").get("feature_extractor")
        if isinstance(new, dict):
            if differing := [key for key in old if new.get(key, old[key]) != old[key]]:
                raise InputError(
                    f"{old_file.name} and processor_config.json disagree on {differing[0]}. "
                    "Delete the one that is out of date."
                )
            return new
        if old_file.is_file():
            return old
    raise InputError(f"It has no preprocessor_config.json or processor_config.json. {_SAVE_BOTH}")


def _window_s(extractor: dict[str, Any]) -> float:
    try:
        return float(extractor.get("max_length_s", DEFAULT_WINDOW_S))
    except (ValueError, TypeError) as error:
        raise InputError("Its feature extractor's max_length_s is not a number.") from error
