"""The whole English SocialFX vocabulary. It states no licence, so it is downloaded, not shipped."""

import json
from typing import Any

from reproduce.io.downloads import fetch

FOLDER = "interactiveaudiolab/audealize_api/01c59eaf6e5f0015084b8591e850e88f400d921a/static/data"
FILES = {
    "eq": (
        f"{FOLDER}/eqdescriptors.json",
        "640c196665e251b72df9e199ead06dfa1f352a5f09de28de2de7e1e8f9fb7353",
    ),
    "reverb": (
        f"{FOLDER}/reverbdescriptors.json",
        "fb43b029a57c6e4db9f0ede13be91a9e57de5b03d3255c4c359adf16b8b97fe1",
    ),
}
SETTING_COUNT = {"eq": 40, "reverb": 5}  # a reverb record has a sixth value, always 1


def load_vocabulary() -> dict[str, dict[str, list[float]]]:
    """Return {effect: {word: its setting's values}}, downloading the files if need be."""
    return {
        effect: {
            entry["word"]: [float(value) for value in entry["settings"][: SETTING_COUNT[effect]]]
            for entry in _entries(effect)
        }
        for effect in FILES
    }


def listener_counts(effect: str) -> dict[str, int]:
    """Return how many times listeners used each word for `effect`."""
    return {entry["word"]: int(entry["num"]) for entry in _entries(effect)}


def _entries(effect: str) -> list[dict[str, Any]]:
    entries = json.loads(fetch(*FILES[effect]).read_bytes())
    # Some Spanish words are spelt as English ones.
    return [entry for entry in entries if entry["lang"] == "English"]
