"""Audio effects, one in each file, and the words that stand for their settings."""

from reproduce.effects import custom, eq, reverb
from reproduce.effects.base import Effect
from reproduce.errors import InputError

_MODULES = (eq, reverb, custom)
EFFECTS: dict[str, Effect] = {module.EFFECT.name: module.EFFECT for module in _MODULES}


def find_effect(name: str) -> Effect:
    """Return the effect called `name`, or raise InputError with the choices."""
    if name not in EFFECTS:
        raise InputError(f"Unknown effect '{name}'. Choose from {', '.join(EFFECTS)}.")
    return EFFECTS[name]
