import io
import zipfile
from pathlib import Path

import numpy as np
import pytest

from reproduce.errors import InputError
from reproduce.io.files import file_sha256
from reproduce.models import vectors_file
from reproduce.models.registry import find_model
from reproduce.results.record import RunRecord
from tests.helpers import call

GOOD = {f"id{index}": np.arange(4, dtype=np.float32) + index for index in range(10)}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(path="v.npz", **changes):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    np.savez(path, **GOOD | changes)
    return f"vectors:{path}"


def test_vectors_come_back_as_saved():
    odd = {"row": np.full((1, 4), 3, np.float16), "zero": np.zeros(4), "int": np.int8([1, 2, 3, 4])}
    model = find_model(saved("runs/v.npz", **odd))
    assert {key: vector.tolist() for key, vector in model.vectors.items()} == {
        key: vector.ravel().tolist() for key, vector in (GOOD | odd).items()
    }
    assert {vector.dtype.name for vector in model.vectors.values()} == {"float64"}
    sha256 = file_sha256(Path("runs/v.npz"))
    assert (model.name, model.fingerprint, model.weights) == ("vectors:runs/v", None, sha256)
    assert model.provenance == {"sha256": sha256, "self_reported": "yes"}
    with pytest.raises(InputError, match="only in `reproduce suite`"):
        model.load()


def test_outside_files_of_one_name_differ_and_name_no_folder(tmp_path):
    specs = [saved(tmp_path / f"Lee, Ann: {n}" / "v.npz", more=np.full(4, n)) for n in (1, 2)]
    models = [find_model(spec) for spec in specs]
    assert [model.name for model in models] == [f"vectors:v@{m.weights[:8]}" for m in models]
    assert models[0].name != models[1].name
    assert RunRecord(study={"models": specs}).shareable().study["models"] == ["vectors:…/v.npz"] * 2


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.array(list("abcd")), "not real numbers for id3"),
        (np.ones(4, complex), r"not real numbers for id3 \(complex128\)"),
        (np.array([1, np.nan, 2, 3]), "NaN or infinite values for id3"),
        (np.array([1, np.inf, 2, 3]), "NaN or infinite values for id3"),
        (np.ones((2, 4)), r"wrong shape for id3 \(2, 4\)"),
        (np.ones((1, 1, 4)), "wrong shape for id3"),
        (np.ones(()), "wrong shape for id3"),
        (np.ones(0), "wrong shape for id3"),
        (np.ones(5), r"usual 4 for id3 \(5\)"),
    ],
)
def test_a_bad_vector_is_named(array, cause):
    with pytest.raises(InputError, match=cause):
        find_model(saved(id3=array))


def test_only_the_first_few_ids_are_named():
    with pytest.raises(
        InputError, match=r"^v.npz has NaN .* for id0, id1, id2, id3, id4 and 5 more\."
    ):
        find_model(saved(**dict.fromkeys(GOOD, np.full(4, np.nan))))


@pytest.mark.parametrize(
    "save",
    [
        lambda: np.savez("v.npz", ids=list(GOOD), vectors=list(GOOD.values())),
        lambda: np.savez("v.npz", GOOD),
        lambda: np.savez("v.npz", *GOOD.values()),
        lambda: np.savez("v.npz"),
    ],
)
def test_a_file_that_is_not_saved_by_id_is_shown_how(save):
    save()
    with pytest.raises(InputError, match=r"(?s)^v.npz .*np.savez\(FILE, \*\*"):
        find_model("vectors:v.npz")


def npy_bytes(values=(1.0, 2.0, 3.0, 4.0)):
    np.save(file := io.BytesIO(), values)
    return file.getvalue()


def zip_bytes(member, content):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr(member, content)
    return file.getvalue()


@pytest.mark.parametrize(
    "damage",
    [
        lambda whole: b"",
        lambda whole: whole[:-40],
        lambda whole: whole.replace(GOOD["id3"].tobytes(), bytes(16)),
        lambda whole: npy_bytes(),
        lambda whole: zip_bytes("archive/data.pkl", b"as torch.save lays it out"),
        lambda whole: zip_bytes("id0.npy", npy_bytes()[:-8]),
    ],
)
def test_what_is_no_whole_npz_is_refused(damage):
    spec, path = saved(), Path("v.npz")
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=r"v.npz is not a whole .npz file"):
        find_model(spec)


def test_nothing_is_unpickled():
    class Touching:
        def __reduce__(self):
            return Path.touch, (Path("unpickled"),)

    with pytest.raises(InputError, match=r"not a whole .npz file of numbers .*Object arrays"):
        find_model(saved(id3=np.array([Touching()])))
    assert not Path("unpickled").exists()


def test_the_option_that_old_numpy_saved_in_an_export_is_no_vector():
    saved()
    with zipfile.ZipFile("v.npz", "a") as archive:
        archive.writestr("allow_pickle.npy", npy_bytes(False))
    assert find_model("vectors:v.npz").vectors.keys() == GOOD.keys()


def test_an_id_with_two_arrays_is_refused():
    saved()
    with zipfile.ZipFile("v.npz", "a") as archive, pytest.warns(UserWarning, match="Duplicate"):
        archive.writestr("id3.npy", npy_bytes())
    with pytest.raises(InputError, match="more than one array for id3"):
        find_model("vectors:v.npz")


def test_a_large_file_is_refused_before_any_array_is_opened(monkeypatch):
    np.savez_compressed("v.npz", id0=np.zeros(250_000))
    monkeypatch.setattr(vectors_file, "MAX_BYTES", 10**6)
    monkeypatch.delattr(zipfile.ZipFile, "open")
    with pytest.raises(InputError, match="2 MB of arrays, and the limit is 1 MB"):
        find_model("vectors:v.npz")


@pytest.mark.parametrize("spec", ["vectors:", "vectors:absent", "vectors:absent.npz"])
def test_a_missing_file_is_bad_input(spec):
    with pytest.raises(InputError, match="There is no file"):
        find_model(spec)


def test_check_reads_the_file_and_fails_a_collapsed_one(capsys):
    done = call(capsys, "check", saved(id3=np.zeros(4)))
    assert (done.status, "10 vectors of 4 dimensions" in done.out) == (0, True)
    for vector in (np.ones(4), np.zeros(4)):
        done = call(capsys, "check", saved(**dict.fromkeys(GOOD, vector)))
        assert (done.status, "failed not collapsed" in done.out) == (1, True)
