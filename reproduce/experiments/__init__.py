"""The experiments. Each is a module here with an `EXPERIMENT`, and a command of the same name."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from reproduce.checks.comparison import Gate
    from reproduce.checks.golden import Specs
    from reproduce.experiments.base import Experiment

# Each with its line in --help, which must not wait for the module's imports.
EXPERIMENTS = {
    "instruments": "Experiment 1: listeners' ratings.",
    "effects": "Experiment 2: audio effects of rising strength.",
    "suite": "The timbre suite: does a model know the words? Chance is 0.5.",
}


def find_experiment(name: str) -> "Experiment":
    """Return the experiment called `name`, a key of EXPERIMENTS."""
    experiment: Experiment = import_module(f"reproduce.experiments.{name}").EXPERIMENT
    return experiment


def all_experiments() -> dict[str, "Experiment"]:
    """Return every experiment by its name, in alphabetical order, which is that of their tables."""
    return {name: find_experiment(name) for name in sorted(EXPERIMENTS)}


def all_specs() -> "Specs":
    """Return the specs of each experiment's tables, by its name."""
    return {name: each.tables for name, each in all_experiments().items()}


def all_gates() -> dict[str, "Gate"]:
    """Return the gate of each experiment that has one, by its name."""
    return {name: each.gate for name, each in all_experiments().items() if each.gate}
