"""A toy model and a way to call the command line, for tests of everything in between."""

import os
import sys
from functools import partial
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
import pytest

from reproduce import cli
from reproduce.checks import comparison, golden
from reproduce.experiments import all_experiments, all_gates, all_specs
from reproduce.io.files import digest
from reproduce.models.base import Model

ROOT = Path(__file__).parent.parent
STARTUP = ROOT / "tests/startup"
SMALL = ["--words", "bright,church,hall", "--protocol", "controlled"]


class Toy:
    """Hears eight bands of the spectrum, knows no word, and remembers what it was given."""

    sample_rate = 16_000

    def __init__(self):
        self.loads, self.clips, self.batches = 0, [], []

    def embed_audio(self, clips):
        self.clips += clips
        spectra = [np.abs(np.fft.rfft(clip)) for clip in clips]
        return [[1e-3 + band.mean() for band in np.array_split(each, 8)] for each in spectra]

    def embed_text(self, texts):
        self.batches.append(list(texts))
        return [np.random.default_rng(int(digest(text), 16)).normal(size=8) for text in texts]

    def load(self):
        self.loads += 1
        return self

    def model(self, **changes):
        return Model(**{"name": "toy", "load": self.load, "fingerprint": "1", **changes})


class Call(NamedTuple):
    status: int
    out: str
    err: str


def call(capsys, *arguments):
    capsys.readouterr()
    argv = ["reproduce", *map(str, arguments)]
    with mock.patch.object(sys, "argv", argv), pytest.raises(SystemExit) as stop:
        cli.main()
    return Call(stop.value.code, *capsys.readouterr())


def compare_folders(*arguments):
    return comparison.compare_folders(all_gates(), *arguments)


def verify_folder(folder):
    return golden.verify_folder(all_specs(), folder)


def spec(name):
    """The spec of the table `name`."""
    return next(s for each in all_experiments().values() for s in each.tables if s.name == name)


def snapshot(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file()
    }


def hold_open(monkeypatch, path):
    """Let nothing rename or delete `path`, as on Windows while Excel has it open."""

    def guarded(real, *paths, **options):
        if path.absolute() in [Path(each).absolute() for each in paths]:
            raise PermissionError(13, "It is being used by another process", str(path))
        return real(*paths, **options)

    for name in ("rename", "replace", "unlink", "remove"):
        monkeypatch.setattr(os, name, partial(guarded, getattr(os, name)))
