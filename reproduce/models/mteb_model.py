"""`mteb:NAME`: an audio-text model that the MTEB library wraps."""

import difflib
from importlib import metadata
from typing import Any

from reproduce.errors import InputError, UnavailableError, first_line
from reproduce.io.files import digest
from reproduce.models.base import Encoder, Model, failing_model
from reproduce.models.devices import resolve_device

# Stands for libraries/mteb_wrapper.py. See "Revisions" in docs/development.md.
MTEB_REVISION = "1"
INSTALL_MTEB = 'In the checkout, run: pip install ".[mteb]"'
# We cut longer clips into windows for these wrappers and models. They would drop the end, and with
# it a reverb's tail, or (MuQ-MuLan) fill the last window from the clip's start.
WINDOWS_S = {
    "ClapZeroShotWrapper": 10,
    "BioVITAWrapper": 10,
    "MuQMuLanWrapper": 10,
    "microsoft/msclap-2022": 5,
    "microsoft/msclap-2023": 7,
}
# These load every file at the revision that they record. Some others follow a branch or a server.
PINNED_WRAPPERS = ("ClapZeroShotWrapper", "PEAudioVisualWrapper")


def mteb_model(name: str, device: str) -> Model:
    """Return the model that MTEB lists as `name`, to be loaded on `device`.

    Raises InputError unless it gives one vector for a clip and one for a text. Without MTEB, the
    model fails when it is loaded.
    """
    try:
        import mteb
    except ImportError as error:
        message = f"It needs mteb ({first_line(error)}). {INSTALL_MTEB}"
        return failing_model(f"mteb:{name}", UnavailableError(message))
    # Only its own list: for any other name, `mteb.get_model` would guess a wrapper from the hub.
    meta = _find(name, {meta.name: meta for meta in mteb.get_model_metas()})
    wrapper = getattr(meta.loader, "__name__", "")

    def load() -> Encoder:
        from reproduce.models.libraries import mteb_wrapper

        return mteb_wrapper.load(meta, resolve_device(device))

    origin = {"mteb": metadata.version("mteb"), "wrapper": wrapper, "revision": str(meta.revision)}
    return Model(
        name=f"mteb:{name}",
        load=load,
        fingerprint=digest(name, origin, metadata.version("transformers"), MTEB_REVISION),
        needs_cache_check=wrapper not in PINNED_WRAPPERS,
        weights=digest(name, origin["revision"]),
        window_s=WINDOWS_S.get(name, WINDOWS_S.get(wrapper)),
        provenance=origin | {"licence": str(meta.license or "unknown")},
    )


def _find(name: str, metas: dict[str, Any]) -> Any:
    if name not in metas:
        usable = sorted(each for each, meta in metas.items() if not _why_unusable(meta))
        near = [each for each in usable if name and name.lower() in each.lower()]
        near = near or difflib.get_close_matches(name, usable)
        hint = "Did you mean " + ", ".join(near) + "?" if near else f"It has {', '.join(usable)}."
        raise InputError(f"MTEB has no audio-text model named '{name}'.\n{hint}")
    if reason := _why_unusable(metas[name]):
        raise InputError(f"mteb:{name} {reason}. Choose a model that embeds both audio and text.")
    return metas[name]


def _why_unusable(meta: Any) -> str | None:
    if missing := [side for side in ("audio", "text") if side not in meta.modalities]:
        return f"takes no {' or '.join(missing)}"
    if "dense" not in meta.model_type:
        return f"is a {', '.join(meta.model_type)} model, with no dense vector for an input"
    return None if meta.loader else "is listed by MTEB without a wrapper"
