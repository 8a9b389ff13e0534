import re
import sys
import weakref
from pathlib import Path

import numpy as np
import pytest

from reproduce.errors import InputError, UnavailableError
from reproduce.io.user_code import split_argument
from reproduce.models.registry import each_model, find_model
from reproduce.results.record import RunRecord

FACTORIES = """
from pathlib import Path

with open("ran", "a") as log:
    log.write("x")

class Encoder:
    sample_rate, fingerprint = 16_000, "v1"

    def __init__(self, weights="base", **attributes):
        vars(self).update(attributes, weights=weights, cycle=self)

    def embed_audio(self, clips): ...

    def embed_text(self, texts):
        return self.weights

class Fixed(Encoder):
    name = "clap-v1"

NETWORK = Encoder()

def shared(weights="base"):
    NETWORK.weights = weights
    return NETWORK

def by_stem(path): return Encoder(name=f"my-{Path(path).stem}")
def by_path(path): return Encoder(name=path)
def constant(path): return Encoder(name="mine")
def plain(): return Encoder()
def nothing(): ...
def two(path, layer): ...
def picky(path): return {"good": Encoder(), "none": None}[path]
"""
ARGUMENTS = [
    "epoch=3-step=10.ckpt",
    r"C:\my runs\a.pt",
    "s3://b/a:b=c",
    "other.py:f",
    "a.py:f=1",
    "",
]


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(FACTORIES)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield tmp_path
    sys.modules.pop("mine", None)


def weights(model):
    return model.load().embed_text([])


def names(*specs):
    return [model.name for model in each_model(specs, "auto")]


@pytest.mark.parametrize("argument", [None, *ARGUMENTS])
@pytest.mark.parametrize("function", ["a.b:f", "m.py:f", "lr=3/m.py:f", r"C:\lr=3\m.py:f"])
def test_a_spec_splits_into_what_was_joined(function, argument):
    spec = function if argument is None else f"{function}={argument}"
    assert split_argument(spec) == (function, argument)


def test_a_file_whose_path_reads_as_a_factory_is_still_that_file():
    Path("sweep:lr=3").mkdir()
    Path("sweep:lr=3/m.py").write_text(FACTORIES)
    assert weights(find_model("sweep:lr=3/m.py:Encoder")) == "base"
    assert weights(find_model("sweep:lr=3/m.py:Encoder=a")) == "a"


@pytest.mark.parametrize("target", ["mine.py", "mine"])
def test_the_argument_arrives_as_typed_and_is_in_the_fingerprint(target):
    models = [find_model(f"{target}:Encoder={argument}") for argument in ARGUMENTS]
    assert list(map(weights, models)) == ARGUMENTS
    models.append(find_model(f"{target}:Encoder"))
    assert len({model.fingerprint for model in models}) == len(models)
    assert find_model(f"{target}:Encoder={ARGUMENTS[0]}").fingerprint == models[0].fingerprint


@pytest.mark.parametrize(
    ("call", "name"),
    [
        ("Encoder=runs/a.pt", "mine:Encoder=runs/a.pt"),
        ("Fixed=1", "clap-v1=1"),
        ("constant=a.pt", "mine=a.pt"),
        ("by_stem=runs/step3.pt", "my-step3"),
        ("Fixed=s3://bucket/a.pt", "clap-v1=s3://bucket/a.pt"),
        ("by_path=acoustic", "acoustic=acoustic"),
        ("by_path=/home/ann/a.pt", "a.pt@HASH"),
        ("Fixed=/home/Lee, Ann: x/a.pt", "clap-v1=a.pt@HASH"),
        ("Fixed=../a.pt", "clap-v1=a.pt@HASH"),
        (r"Fixed=C:\Users\ann\a.pt", "clap-v1=a.pt@HASH"),
        ("Fixed=layer=3,file=/home/ann/a.pt", "clap-v1=layer=3,file=a.pt@HASH"),
        ("picky=/home/ann/a.pt", "mine:picky=a.pt@HASH"),
    ],
)
def test_each_checkpoint_has_a_name_of_its_own(call, name):
    assert re.sub("@[0-9a-f]{8}$", "@HASH", find_model(f"mine.py:{call}").name) == name


@pytest.mark.parametrize("function", ["Fixed", "by_path", "by_stem"])
def test_checkpoints_that_differ_by_their_folder_alone_keep_apart(function):
    assert len(set(names(*(f"mine.py:{function}=/{run}/best.pt" for run in "abc")))) == 3


def test_a_name_that_is_known_at_the_start_is_kept_for_its_model():
    np.savez("v.npz", id0=[1.0])
    first, second = names("mine.py:by_path=vectors:v", "vectors:v.npz")
    assert (first[:-8], second) == ("vectors:v@", "vectors:v")


@pytest.mark.parametrize(
    ("spec", "shared"),
    [
        ("/home/a: b/m.py:f=/data/Lee, Ann/a.pt", "…/m.py:f=…/a.pt"),
        ("/home/ann/m.py:f=runs/a.pt", "…/m.py:f=runs/a.pt"),
        (r"pkg.m:f=C:\Users\ann \a.pt", "pkg.m:f=…/a.pt"),
        ("m:f=/data/Lee, Ann: x/a.pt", "m:f=…/a.pt"),
        ("m:f=s3://bucket/runs/a.pt", "m:f=s3://bucket/runs/a.pt"),
        ("m.py:f=s3://bucket/runs/a.pt", "m.py:f=s3://bucket/runs/a.pt"),
    ],
)
def test_a_record_holds_the_folders_of_neither_path(spec, shared):
    assert RunRecord(study={"models": [spec]}).shareable().study["models"] == [shared]


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("mine.py:plain=a", "cannot be called with the argument 'a'"),
        ("mine.py:by_stem", "(?s)with no argument: .*'path'.* mine.py:by_stem=ARG"),
        ("mine.py:two=a", "missing a required argument: 'layer'"),
        ("absent.py:f=a", "no file at 'absent.py'"),
        ("absent:f=a", "no module 'absent'"),
        ("mine.py:absent=a", "no function 'absent'"),
        ("acustic", "Unknown model"),
        ("mine.py:Encoder=a", "Two models are named"),
    ],
)
def test_bad_input_is_refused_before_the_first_model(spec, cause):
    with pytest.raises(InputError, match=cause):
        each_model(["mine.py:Encoder=a", spec], "auto")


def test_a_repeated_name_is_refused_at_once_unless_only_a_factory_could_tell():
    np.savez("v.npz", id0=[1.0])
    Path("v").write_bytes(Path("v.npz").read_bytes())
    with pytest.raises(InputError, match="Two models are named 'vectors:v'"):
        each_model(["vectors:v.npz", "vectors:v"], "auto")
    first, second = names("mine.py:Fixed", "mine:Fixed")
    assert (first, second[:-8]) == ("clap-v1", "clap-v1@")


def test_a_factory_that_returns_no_encoder_is_bad_input_only_if_it_is_the_only_model():
    with pytest.raises(InputError, match="is no encoder"):
        names("mine.py:nothing")
    nothing, plain = each_model(["mine.py:nothing", "mine.py:plain"], "auto")
    with pytest.raises(UnavailableError, match="is no encoder"):
        nothing.load()
    assert weights(plain) == "base"


@pytest.mark.parametrize("target", ["mine.py", "mine"])
def test_one_network_serves_each_checkpoint_in_turn(target):
    specs = [f"{target}:shared{argument}" for argument in ("=a", "", "=b")]
    assert [weights(model) for model in each_model(specs, "auto")] == ["a", "base", "b"]
    assert Path("ran").read_text() == "x"


def test_an_encoder_is_freed_before_the_next_is_made(monkeypatch):
    models = each_model([f"mine:Encoder={argument}" for argument in "abc"], "auto")
    made, alive, encoder = weakref.WeakSet(), [], sys.modules["mine"].Encoder

    def counting(self, weights):
        alive.append(len(made))
        made.add(self)
        self.weights, self.cycle = weights, self

    monkeypatch.setattr(encoder, "__init__", counting)
    assert list(map(weights, models)) == ["a", "b", "c"]
    assert alive == [0, 0, 0]


def test_factories_in_two_folders_import_their_own_modules_at_their_turn():
    for folder in "ab":
        Path(folder).mkdir()
        Path(folder, "sibling.py").write_text(f"WEIGHTS = '{folder}'")
        late = "def late(_):\n    import sibling\n    return Encoder(sibling.WEIGHTS)"
        Path(folder, "m.py").write_text(FACTORIES + late)
    assert list(map(weights, each_model(["a/m.py:late=1", "b/m.py:late=1"], "auto"))) == ["a", "b"]


def test_a_bad_checkpoint_fails_alone():
    specs = [f"mine.py:picky={argument}" for argument in ("none", "absent", "good")]
    none, absent, good = each_model(specs, "auto")
    for model, cause in ((none, "is no encoder"), (absent, r"KeyError: 'absent' \(mine.py, line")):
        with pytest.raises(UnavailableError, match=cause):
            model.load()
    assert (none.name, weights(good)) == ("mine:picky=none", "base")


def test_checkpoints_of_one_file_name_have_the_same_names_in_any_order():
    specs = [f"mine.py:by_stem={run}/best.pt" for run in "ab"]
    assert names(*specs) == names(*specs[::-1])[::-1] == [f"my-best={r}/best.pt" for r in "ab"]
