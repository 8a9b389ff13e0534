import random
import sys
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pytest

import reproduce
from reproduce.checks.health import check_model
from reproduce.errors import InputError, UnavailableError
from reproduce.io.files import digest
from reproduce.io.tabular import read_csv
from reproduce.models.own import own_model
from reproduce.models.registry import find_model
from reproduce.results.record import read_record
from tests.guides import blocks
from tests.helpers import Toy, call, snapshot

pytestmark = pytest.mark.quick
TINY = {"words": ["bright", "dark"], "strengths": [0.5, 1]}
ENCODER = next(code for _, code, name in blocks("your-model.md") if name == "mine.py")


class Cropping(Toy):
    def embed_audio(self, clips):
        start = np.random.randint(8000) + random.randrange(8000)
        return super().embed_audio([clip[start : start + 16_000] for clip in clips])


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(ENCODER)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield tmp_path
    sys.modules.pop("mine", None)


def test_a_factory_is_scored_and_leaves_nothing_beside_it(project, capsys):
    options = ("--model", "mine.py:factory", "--words", "bright,dark", "--out", "runs/mine")
    assert call(capsys, "effects", *options).status == 0
    table = read_csv(project / "runs/mine/tables/table1.csv")
    assert table[["model", "positive_slope_rate"]].to_numpy().tolist() == [["mine:factory", 1]]
    assert {path.name for path in project.iterdir()} == {"mine.py", "runs"}


@pytest.mark.quick(all_tables=True)
def test_evaluate_leaves_files_and_the_terminal_alone(project, capsys, cache):
    before, tables = snapshot(project), reproduce.evaluate(Toy())
    assert tables["table1"]["n_trajectories"].tolist() == [57]
    assert tables["trajectories"]["setting"].nunique() == 19
    assert (snapshot(project), snapshot(cache), capsys.readouterr()) == (before, {}, ("", ""))


def test_a_module_names_a_factory_too(project):
    assert find_model("mine:factory").load().sample_rate == 16_000


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("absent.py:factory", "no file"),
        ("absent:factory", "no module"),
        ("mine.py:absent", "no function"),
        ("builtins:dict", "no embed_audio"),
    ],
)
def test_a_bad_factory_is_bad_input(project, spec, cause):
    with pytest.raises(InputError, match=cause):
        find_model(spec)


def test_a_factory_that_fails_is_named_and_the_rest_finishes(project, capsys):
    (project / "broken.py").write_text("import a_library_that_is_missing")
    models = ["--model", "broken.py:make", "--model", "mine.py:factory"]
    result = call(capsys, "effects", *models, "--words", "dark")
    assert (result.status, "a_library_that_is_missing" in result.err) == (1, True)
    assert [run.model for run in read_record(project / "results").fresh] == ["mine:factory"]


def test_an_edited_factory_is_a_new_model_whatever_its_fingerprint(project):
    (project / "mine.py").write_text(ENCODER + "Height.fingerprint = 'v1'\n")
    first = find_model("mine.py:factory").fingerprint
    assert first == find_model("mine.py:factory").fingerprint is not None
    (project / "mine.py").write_text(ENCODER + "Height.fingerprint = 'v1'\n", newline="\r\n")
    assert find_model("mine.py:factory").fingerprint == first
    (project / "mine.py").write_text(
        ENCODER.replace("1e-9", "1e-3") + "Height.fingerprint = 'v1'\n"
    )
    assert find_model("mine.py:factory").fingerprint != first


@pytest.mark.parametrize(
    ("given", "is_kept"),
    [("v1", True), ("s3://bucket/a.pt", True), ("/Lee, Ann: x/a.pt", False), ("hf://a/b", False)],
)
def test_a_fingerprint_is_recorded_as_given_unless_it_may_name_a_folder(given, is_kept):
    """Stored tuned files hold this value, and know their base by it."""
    toy = Toy()
    toy.fingerprint = given
    assert own_model(toy, "toy").weights == (given if is_kept else digest(given))


@pytest.mark.parametrize(("first", "second", "again"), [(None, None, 15), (1, 1, 1), (1, 2, 15)])
def test_only_an_unchanged_fingerprint_reuses_embeddings(first, second, again):
    for fingerprint in (first, second):
        toy = Toy()
        toy.fingerprint = fingerprint
        reproduce.evaluate(toy, **TINY)
    assert len({clip.tobytes() for clip in toy.clips}) == again


def test_the_callers_random_state_is_kept_and_the_result_repeats():
    found = []
    for seed in (1, 2):
        random.seed(seed)
        np.random.seed(seed)
        found.append(reproduce.evaluate(Cropping(), **TINY)["table1"])
        assert random.random() == random.Random(seed).random()
        assert np.random.rand() == np.random.RandomState(seed).rand()
    assert found[0].equals(found[1])


@pytest.mark.parametrize("fingerprint", [None, "v1"])
@pytest.mark.quick(all_tables=True)
def test_crop_noise_is_the_spread_of_runs_with_those_seeds(fingerprint):
    toy = Cropping()
    toy.fingerprint = fingerprint
    noise = reproduce.evaluate(toy, seeds=2, protocols=["paper"], **TINY)["crop_noise"]
    [row] = noise.query("metric == 'mean_final_delta'").itertuples()
    runs = [reproduce.evaluate(toy, seed=seed, protocols=["paper"], **TINY) for seed in (0, 1)]
    assert row.sd > 0
    assert [row.low, row.high] == pytest.approx(
        sorted(run["table1"]["mean_final_delta"].item() for run in runs)
    )


def test_under_controlled_a_random_crop_is_the_same_for_every_clip():
    class Drawing(Toy):
        def embed_audio(self, clips):
            draws.add((random.random(), np.random.rand()))
            return super().embed_audio(clips)

    draws = set()
    reproduce.evaluate(Drawing(), **TINY)
    assert len(draws) == 1


@pytest.mark.parametrize("window_s", [3, 12])
@pytest.mark.quick(full_clips=True)
def test_windows_have_exactly_the_stated_length(window_s):
    toy = Toy()
    toy.window_s, toy.name = window_s, "laion-clap"
    table = reproduce.evaluate(toy, **TINY)["table1"]
    assert {(len(clip), clip.dtype.name) for clip in toy.clips} == {(window_s * 16_000, "float32")}
    assert table["model"].tolist() == ["laion-clap@own"]


@pytest.mark.parametrize(
    ("method", "replacement", "cause"),
    [
        ("embed_audio", lambda clips: np.ones((1, 8)), "audio embeddings are collapsed"),
        ("embed_text", lambda texts: np.ones((1, 8)), "text embeddings are collapsed"),
        ("embed_text", lambda texts: np.ones((1, len(texts[0]))), "wrong shape"),
        ("embed_audio", lambda clips: [clips[0][9000:9003]], "3 dimensions"),
        ("embed_text", lambda texts: np.full((1, 8), np.nan), "NaN"),
    ],
)
def test_bad_embeddings_are_named(method, replacement, cause):
    toy = Toy()
    setattr(toy, method, replacement)
    with pytest.raises(UnavailableError, match=cause):
        reproduce.evaluate(toy, **TINY)


def test_an_encoder_may_refill_one_array():
    class OneBuffer(Toy):
        buffer = np.zeros((1, 8))

        def embed_audio(self, clips):
            self.buffer[:] = super().embed_audio(clips)
            return self.buffer

    plain, refilling = Toy(), OneBuffer()
    plain.window_s = refilling.window_s = 0.5
    expected = reproduce.evaluate(plain, **TINY)["trajectories"].drop(columns="model")
    assert reproduce.evaluate(refilling, **TINY)["trajectories"][list(expected)].equals(expected)


@pytest.mark.parametrize("method", ["embed_audio", "embed_text"])
@pytest.mark.parametrize(("noise", "is_refused"), [(0.05, True), (2**-9, False)])
def test_clear_noise_is_refused_and_half_precisions_rounding_is_not(method, noise, is_refused):
    toy, generator = Toy(), np.random.default_rng(0)
    steady = getattr(toy, method)
    setattr(
        toy,
        method,
        lambda inputs: (
            steady(inputs) + noise * np.abs(steady(inputs)).max() * generator.uniform(-1, 1, 8)
        ),
    )
    refusal = pytest.raises(UnavailableError, match=f"not repeatable: {method}")
    with refusal if is_refused else nullcontext():
        assert len(reproduce.evaluate(toy, **TINY)["table1"]) == 1


@pytest.mark.parametrize(
    "name", ["Height.embed_audio", "Height.embed_text", "Height.covers", "factory"]
)
def test_an_exit_in_an_encoder_is_its_failure(project, capsys, name):
    (project / "mine.py").write_text(f"{ENCODER}import sys\n{name} = lambda *given: sys.exit(0)\n")
    result = call(capsys, "effects", "--model", "mine.py:factory", "--words", "dark")
    assert (result.status, "SystemExit" in result.err) == (1, True)


@pytest.mark.figures
@pytest.mark.quick(page=True)
def test_a_run_with_no_correlation_fails(project, capsys):
    Path("level.py").write_text(
        "def louder(audio, rate, strength):\n    return audio * (1 + strength)"
    )
    Path("study.yaml").write_text("{custom: {loud: 'level.py:louder'}, strengths: [0.3, 0.6, 1]}")
    result = call(
        capsys,
        "effects",
        "--study",
        "study.yaml",
        "--model",
        "acoustic",
        "--protocol",
        "controlled",
    )
    assert (result.status, "Every correlation is undefined" in result.err) == (1, True)
    assert read_csv(project / "results/tables/trajectories.csv")["pearson"].isna().all()
    with pytest.raises(UnavailableError, match="Every correlation is undefined"):
        reproduce.evaluate(Toy(), study="study.yaml", protocols=["controlled"])


def test_a_bug_in_the_encoder_can_be_found():
    toy = Toy()
    toy.embed_audio = lambda clips: {}["feats"]
    with pytest.raises(
        UnavailableError, match=r"'feats' \(test_own_model.py, line \d+\)"
    ) as raised:
        reproduce.evaluate(toy, **TINY)
    assert isinstance(raised.value.__cause__, KeyError)
    with pytest.raises(InputError, match="Give an instance"):
        reproduce.evaluate(Toy)


def test_synonyms_with_one_vector_are_no_collapse():
    toy = Toy()
    toy.embed_text = lambda texts: [[len(text), *range(7)] for text in texts]
    tables = reproduce.evaluate(toy, words=["cold", "dark"], strengths=[0.5, 1])
    assert tables["table1"]["n_trajectories"].tolist() == [6]


def test_a_word_that_is_not_covered_is_never_embedded_and_is_recorded(tmp_path):
    toy = Toy()
    toy.covers = lambda word: word != "dark"
    tables = reproduce.evaluate(toy, out=tmp_path / "out", **TINY)
    assert set(tables["trajectories"]["descriptor"]) == {"bright"}
    assert not any("dark" in text for batch in toy.batches for text in batch)
    assert [run.not_covered for run in read_record(tmp_path / "out").fresh] == [["dark"]]


def test_an_encoder_that_covers_no_word_gets_no_empty_result():
    toy = Toy()
    toy.covers = lambda word: False
    with pytest.raises(UnavailableError, match="covers none"):
        reproduce.evaluate(toy, **TINY)


def test_a_covers_that_raises_is_named_and_the_rest_finishes(project, capsys):
    (project / "broken.py").write_text(ENCODER + "Height.covers = lambda self, word: {}[word]\n")
    models = ["--model", "broken.py:factory", "--model", "mine.py:factory"]
    assert call(capsys, "effects", *models, "--words", "dark").status == 1
    record = read_record(project / "results")
    assert "covers('dark') failed with KeyError: 'dark' (broken.py, line" in record.not_run[0].why
    assert [run.model for run in record.fresh] == ["mine:factory"]


def test_check_asks_only_for_covered_words():
    toy = Toy()
    toy.covers = {"warm", "dark"}.__contains__
    assert "failed" not in {found.status for found in check_model(own_model(toy, "toy"))}
    assert {text for [text] in toy.batches} == {"a dark sound", "a warm sound"}
