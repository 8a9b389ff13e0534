"""Toys that replace the models and data that need a network, in a scratch checkout."""

import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from reproduce.datasets import DATASETS
from reproduce.datasets.rated_set import RatedSet
from reproduce.datasets.sources import load_sources
from reproduce.datasets.suite import TASKS, RatedTask
from reproduce.errors import UnavailableError
from reproduce.io.audio import audio_file
from reproduce.io.files import DATA, cache_folder, digest
from reproduce.models.base import Model
from reproduce.models.registry import MODELS
from reproduce.models.weights import has_models_extra
from reproduce.report.figures import draw_figures
from reproduce.terms import PAPER_MODELS
from tests import quick

ROLES = ("guitar", "piano", "ensemble")
OWN_SPEC = "toy=some dir/it's $HOME:x@1.pt"


def install():
    """Patch this process. One library model is enough, and DVC is slow with many stages."""
    MODELS.update({name: lambda device, name=name: model(name) for name in PAPER_MODELS})
    MODELS[OWN_SPEC] = own_model
    DATASETS["ccmusic"] = rated
    TASKS["semantic-fm"] = RatedTask(rated, lambda: rated().ratings)
    replace(PAPER_MODELS, ("ms-clap",))
    replace(has_models_extra, lambda: "TOY_EXTRA" in os.environ)
    replace(load_sources, sources)
    replace(draw_figures, lambda *arguments: {})
    whole = "TOY_PAGE" in os.environ
    quick.leave_out(setattr, all_tables=whole, page=whole and sys.argv[1] == "stage")


def replace(old, new):
    """Put `new` wherever a module of the package defines or has imported `old`."""
    for name, module in sys.modules.items():
        if name.startswith("reproduce."):
            vars(module).update({key: new for key, value in vars(module).items() if value is old})


class Logged:
    sample_rate = 44_100

    def __init__(self, name):
        if "TOY_EXTRA" not in os.environ or os.environ.get("TOY_BROKEN") == name:
            raise UnavailableError("The toy cannot be loaded.")
        self.name = name

    def log(self, what):
        with Path(os.environ["TOY_LOG"]).open("a") as file:
            print(self.name, what, file=file)

    def embed_audio(self, clips):
        self.log("audio")
        return [[1e-3 + part.std() for part in np.array_split(clip, 8)] for clip in clips]

    def embed_text(self, texts):
        self.log("text")
        seeds = [int(digest(self.name, text), 16) for text in texts]
        return [np.random.default_rng(seed).normal(size=8) for seed in seeds]


def model(name, fingerprint="1"):
    return Model(name=name, load=lambda: Logged(name), fingerprint=digest(name, fingerprint))


def own_model(device):
    return model("toy", Path(OWN_SPEC.partition("=")[2]).read_text())


def download(role):
    path = cache_folder() / "data" / "toys" / f"{role}.flac"
    if not path.exists():
        assert "TOY_EXTRA" in os.environ, "a base install must download nothing"
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(DATA / "sources" / path.name, path)
    return audio_file(path, role)


def sources(name, *rest):
    return [download("piano")] if name == "recordings" else load_sources(name, *rest)


def rated():
    rows = [
        (role, "all", "", "", word, float((index + len(word)) % 3))
        for index, role in enumerate(ROLES)
        for word in ("bright", "dark", "soft")
    ]
    columns = ["sound", "group", "reference", "listener", "descriptor", "rating"]
    files = {role: download(role) for role in ROLES}
    ratings = pd.DataFrame(rows, columns=columns)
    return RatedSet("ccmusic", files, ratings, ("bright", "dark", "soft"), {})
