"""`reproduce suite` and `evaluate_suite`: the real one once, and otherwise a small one."""

import gzip
import json
import random
import re
import shutil

import numpy as np
import pandas as pd
import pytest

import reproduce
from reproduce.datasets.sources import load_sources
from reproduce.datasets.suite import TASKS, RatedTask, split_settings, split_sources, split_tasks
from reproduce.embedding.embedder import Embedder
from reproduce.errors import InputError, UnavailableError
from reproduce.experiments import suite
from reproduce.experiments.suite_tables import suite_table
from reproduce.io.files import digest
from reproduce.io.tabular import read_csv
from reproduce.models.acoustic import AcousticEncoder
from reproduce.models.registry import find_model
from reproduce.results.record import read_record
from reproduce.run.pipeline import output_names
from reproduce.terms import SUITE_VERSION, SUITES, word_families
from tests import small_suite as small
from tests.helpers import ROOT, SMALL, Toy, call, compare_folders, snapshot

SPLITS = ("test", "train")
# What each version stands for. If this test fails, change SUITE_VERSION, and never these values.
DEFINITIONS = {"1": ("ba91695c28161d6c", [0.54798535, 0.47844329, 0.49222872])}


def test_the_baseline_has_its_golden_values_and_random_text_fails_the_gate(
    capsys, tmp_path, golden_cache, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    assert call(capsys, "suite", "--model", "acoustic", "--out", "base").status == 0
    assert call(capsys, "verify", "base", "--strict").status == 0
    table = read_csv(tmp_path / "base/tables/suite.csv")
    # From a prototype that shares no code with ours.
    assert list(table["accuracy"]) == pytest.approx([0.590, 0.580, 0.705, 0.625], abs=0.005)
    assert table[["n", "covered"]].to_numpy().tolist()[:3] == [[105, 38], [170, 67], [27, 27]]
    assert sum(map(len, snapshot(tmp_path / "base/scores").values())) < 1_000_000

    # From that prototype too.
    words = read_csv(tmp_path / "base/tables/suite_words.csv").set_index(["task", "descriptor"])
    expected = {"eq": [0.8846, 0.9423, 0.9712, 0.8702], "reverb": [0.3443, 0.6287, 0.7143, 0.7516]}
    for task, values in expected.items():
        found = words.loc[task, "accuracy"][["warm", "tinny", "bright", "dark"]]
        assert list(found) == pytest.approx(values, abs=0.0001)
    assert (words.loc["eq", "listeners"] == 2).sum() == 55
    parts = read_csv(tmp_path / "base/tables/suite_parts.csv")
    assert list(parts["accuracy"][:2]) == pytest.approx([0.721, 0.507], abs=0.001)
    assert parts[["n", "covered", "verdict"]][:2].values.tolist() == [
        [37, 27, "strong"],
        [68, 11, "weak"],
    ]
    assert list(parts[2:].groupby("task")["n"].agg(["size", "sum"]).values.ravel()) == [
        3,
        105,
        3,
        170,
    ]

    call(capsys, "leaderboard", "base")
    twins = pd.read_csv("leaderboard/yardsticks.csv").query("n == 33").set_index("kind")["accuracy"]
    assert dict(twins) == pytest.approx(
        {"listeners": 0.754, "model": 0.709, "baseline": 0.709}, abs=0.001
    )
    row = (tmp_path / "leaderboard/leaderboard.md").read_text().splitlines()[4].removeprefix("| 1 ")
    assert row in (ROOT / "docs/leaderboard.md").read_text(encoding="utf-8")

    task = suite.join_tasks([suite.load_task(name, "test") for name in SUITES["1"]])
    audio, _ = suite.embed_task(
        task, Embedder(find_model("acoustic"), golden_cache / "embeddings", 0)
    )
    vectors = {suite.clip_id(recipe): vector for recipe, vector in audio.items()}
    for seed in range(3):
        draw = np.random.default_rng(seed)
        texts = {suite.text_id(text): draw.normal(size=14) for text in task.texts}
        np.savez("random.npz", **vectors | texts)
        assert call(capsys, "suite", "--model", "vectors:random.npz", "--out", "new").status == 0
        found = compare_folders(tmp_path / "base", tmp_path / "new")
        assert "overall" in [row["part"] for row in found.regressions]
    # Without a folder of the baseline, it is scored.
    assert "Overall 0.625 [0.590, 0.659]" in " ".join(
        call(capsys, "leaderboard", "new").out.split()
    )


def test_the_version_stands_for_the_words_the_sources_and_the_formula(mirror):
    tasks = {
        split: [suite.load_task(name, split) for name in split_tasks(split) if name in SUITES["1"]]
        for split in SPLITS
    }
    content = []
    for task in (*tasks["test"], *tasks["train"]):
        settings = dict(suite.own_pairs(task)[["descriptor", "setting"]].to_numpy())
        content.append(({word: text for text, word in task.texts.items()}, settings, [*task.clips]))

    def made_up(name, keys):
        return {key: np.array(list(bytes.fromhex(digest(name(key))))) / 1000 for key in keys}

    test = suite.join_tasks(tasks["test"])
    vectors = made_up(suite.clip_id, test.clips), made_up(suite.text_id, test.texts)
    scores = suite.mean_similarities(test, *vectors).assign(model="", origin="", protocol="")
    accuracies = suite_table(scores)["accuracy"][:3]
    assert (digest(content)[:16], list(accuracies.round(8))) == DEFINITIONS[SUITE_VERSION]


def test_the_splits_have_their_sizes_and_each_test_word_has_an_unseen_family(mirror):
    test, train = (
        [split_settings(effect, split) for effect in ("eq", "reverb")] for split in SPLITS
    )
    assert [len(each) for each in (*test, *train)] == [105, 170, 189, 199]
    assert len({each.setting_id for each in test[1]}) == 74
    trained = {family for each in (*train[0], *train[1]) for family in word_families(each.word)}
    assert all(set(word_families(each.word)) - trained for each in (*test[0], *test[1]))
    hashes = [source.sha256 for split in SPLITS for source in split_sources(split)]
    assert len(set(hashes)) == 3 + 8


def test_validation_is_a_part_of_train_on_recordings_of_its_own(mirror):
    for effect, size in {"eq": 67, "reverb": 71}.items():
        validation, train = (
            set(split_settings(effect, split)) for split in ("validation", "train")
        )
        assert (len(validation), validation < train) == (size, True)
        others = {family for each in train - validation for family in word_families(each.word)}
        assert all(set(word_families(each.word)) - others for each in validation)
    hashes = [source.sha256 for split in (*SPLITS, "validation") for source in split_sources(split)]
    assert len(set(hashes)) == 3 + 8 + 3


def test_the_spanish_task_has_its_own_words_and_prompt_and_none_counts_as_trained(mirror):
    task = suite.load_task("eq-es", "test")
    assert (len(task.texts), task.texts["un sonido frío"]) == (98, "frío")
    assert not {"hot", "music"} & set(task.texts.values())
    assert ("piano" in task.texts.values(), task.effect_words()) == (True, set())


@pytest.mark.quick
@pytest.mark.usefixtures("small_suite")
class TestVaried:
    def test_other_sources_and_prompts_are_used_marked_and_never_mixed(self, capsys, tmp_path):
        for name in ("mine", "copy"):
            shutil.copytree(ROOT / "tests/inputs/ratings/tones", name)
        toy = Toy()
        table = reproduce.evaluate_suite(toy, sources=tmp_path / "mine", prompt="{word}!", out="a")
        assert {text for [text] in toy.batches} == {f"{word}!" for word in small.TEST_WORDS}
        assert list(table["task"]) == ["eq", "reverb"]
        [split] = set(table["split"])
        assert re.fullmatch(r"test, sources: 5 of your own \(\w{8}\), prompt: \{word\}!", split)
        assert len(read_record(tmp_path / "a").sources) == 5
        assert "not comparable" in (tmp_path / "a/tables/suite.md").read_text()

        def compared(*options):
            done = call(capsys, "suite", "--model", "toy.py:factory", *options, "--out", "b")
            assert done.status == 0, done.err
            return [
                call(capsys, command, "a", "b").status == 2
                for command in ("compare", "leaderboard")
            ]

        assert compared("--sources", "copy", "--prompt", "{word}!") == [False, False]
        assert compared("--sources", "copy") == [True, True]
        assert compared("--prompt", "{word}!") == [True, True]
        (tmp_path / "copy/1.flac").unlink()
        assert compared("--sources", "copy", "--prompt", "{word}!") == [True, True]

    def test_the_sources_that_are_named_are_the_ones_heard(self, monkeypatch):
        varied = reproduce.evaluate_suite(Toy(), sources="bundled")
        monkeypatch.setattr(suite, "split_sources", lambda split: load_sources("bundled"))
        usual = reproduce.evaluate_suite(Toy(), tasks=["eq", "reverb"])
        pd.testing.assert_frame_equal(varied, usual.assign(split="test, sources: bundled"))

    def test_its_own_sources_and_prompt_are_no_variation(self):
        table = reproduce.evaluate_suite(Toy(), sources="recordings", prompt="{a} {word} sound")
        assert (set(table["split"]), len(table)) == ({"test"}, 4)

    def test_under_all_it_keeps_its_own_whatever_the_study_says(self, capsys, tmp_path):
        study = "suite: true\ntasks: eq\nsources: bundled\nprompt: '{word}'\nprotocols: controlled"
        (tmp_path / "study.yaml").write_text(study)
        call(capsys, "all", "--study", "study.yaml", *SMALL[:2], "--model", "toy.py:factory")
        call(capsys, "suite", "--task", "eq", "--model", "toy.py:factory", "--out", "alone")
        both = [
            (tmp_path / name / "scores/suite.csv.gz").read_bytes() for name in ("results", "alone")
        ]
        assert both[0] == both[1]

    def test_too_many_sources_and_a_file_of_vectors_are_refused(self, capsys, monkeypatch):
        done = call(capsys, "suite", "--model", "vectors:v.npz", "--prompt", "{word}")
        assert (done.status, "Drop --sources and --prompt" in done.err) == (2, True)
        monkeypatch.setattr(suite, "MAX_SOURCES", 2)
        with pytest.raises(InputError, match=r"holds 3 sources\. Use at most 2"):
            reproduce.evaluate_suite(Toy(), sources="bundled")


@pytest.mark.quick
@pytest.mark.usefixtures("small_suite")
class TestSmall:
    @pytest.mark.quick(page=True)
    def test_a_folder_has_the_table_in_every_form_and_no_rating(self, capsys, tmp_path):
        done = call(capsys, "suite", "--model", "acoustic", "--model", "toy.py:factory=<b>")
        assert done.status == 0, done.err
        out, table = tmp_path / "results", read_csv(tmp_path / "results/tables/suite.csv")
        assert list(table.columns[:6]) == ["model", "task", "accuracy", "low", "high", "n"]
        assert list(table["task"]) == [*SUITES["1"], "overall"] * 2
        assert list(table["covered"]) == [6, 6, 2, 14, 6, 6, 3, 15]
        assert table["accuracy"][3] == pytest.approx(table["accuracy"][:3].mean())
        assert set(table["version"]) == {SUITE_VERSION} == {read_record(out).suite["version"]}
        metrics = json.loads((out / "metrics.json").read_text())
        key = f"suite/fresh/controlled/acoustic/{SUITE_VERSION}/test/overall/accuracy"
        assert metrics[key] == table["accuracy"][3]
        page = (out / "report.html").read_text(encoding="utf-8")
        for text in (done.out, page, (out / "tables/suite.tex").read_text()):
            assert f"{table['accuracy'][3]:.3f}" in text
        assert ("<td><b>" in page, "&lt;b&gt;" in page, "claims hold" in page) == (
            False,
            True,
            False,
        )
        assert read_record(out).files.keys() <= set(output_names())
        scores = gzip.decompress((out / "scores/suite.csv.gz").read_bytes())
        assert b",'=warm+1," in scores
        for content in (scores, *snapshot(out).values()):
            assert b"00097656" not in content
        assert not {"rating", "listener"} & set(read_csv(out / "scores/suite.csv.gz"))

    @pytest.mark.quick(page=True)
    def test_a_warm_run_writes_the_same_and_another_model_is_kept(self, capsys, tmp_path):
        call(capsys, "suite", "--model", "acoustic")
        before = snapshot(tmp_path / "results")
        assert "29 of 29 clips" in call(capsys, "suite", "--model", "acoustic").out
        assert snapshot(tmp_path / "results") == before
        assert "kept whole" in call(capsys, "suite", "--model", "toy.py:factory").out

    def test_a_similarity_is_the_mean_over_sources_of_experiment_2s(self, capsys, tmp_path):
        call(capsys, "suite", "--model", "acoustic", "--task", "eq")
        scores = read_csv(tmp_path / "results/scores/suite.csv.gz")
        words = {word: small.vocabulary()["eq"][word] for word in ("bright", "dark")}
        reproduce.evaluate(AcousticEncoder(), eq=words, strengths=[0.5, 1], out="effects")
        cross = read_csv(tmp_path / "effects/scores/cross.csv")
        cross = cross.query("strength == 1 and source != 'ensemble'")
        expected = cross.groupby(["setting", "descriptor"])["similarity"].mean()
        found = scores.set_index(["clip", "descriptor"])["similarity"][expected.index]
        assert len(found) == 4
        np.testing.assert_allclose(found, expected, atol=1e-12)

    def test_python_gives_the_same_table_quietly(self, capsys, tmp_path):
        call(capsys, "suite", "--model", "acoustic")
        state = random.getstate()
        table = reproduce.evaluate_suite(AcousticEncoder(), out=tmp_path / "mine")
        assert (capsys.readouterr().out, random.getstate()) == ("", state)
        expected = read_csv(tmp_path / "results/tables/suite.csv").assign(model="acoustic@own")
        pd.testing.assert_frame_equal(table, expected, check_dtype=False)
        assert call(capsys, "compare", "results", "mine").status == 0

    def test_some_tasks_or_the_train_split_have_no_overall(self):
        assert list(reproduce.evaluate_suite(Toy(), tasks="reverb")["task"]) == ["reverb"]
        toy = Toy()
        assert list(reproduce.evaluate_suite(toy, split="train")["task"]) == ["eq", "reverb"]
        assert {text for [text] in toy.batches} == {f"a {w} sound" for w in small.TRAIN_WORDS}

    def test_stored_scores_keep_their_overall_when_a_task_is_added(self, capsys, monkeypatch):
        call(capsys, "suite", "--model", "acoustic")
        stored = pd.read_csv("results/tables/suite.csv").set_index("task")["accuracy"]
        monkeypatch.setitem(TASKS, "more", TASKS["semantic-fm"])
        monkeypatch.setitem(SUITES, "2", (*SUITES["1"], "more"))
        assert call(capsys, "leaderboard", "results").status == 0
        assert list(pd.read_csv("leaderboard/leaderboard.csv")["overall"]) == [stored["overall"]]
        # In version 1, the new task runs only on request, and stays out of the mean.
        assert "more" not in set(reproduce.evaluate_suite(AcousticEncoder())["task"])
        table = reproduce.evaluate_suite(AcousticEncoder(), tasks=SUITES["2"]).set_index("task")
        assert dict(table["accuracy"]) == pytest.approx({**stored, "more": stored["semantic-fm"]})
        assert table["n"]["overall"] == table["n"][list(SUITES["1"])].sum()

    def test_the_public_formula_gives_the_suites_accuracy(self, tmp_path):
        table = reproduce.evaluate_suite(Toy(), tasks=["eq", "reverb"], out="results")
        scores = read_csv(tmp_path / "results/scores/suite.csv.gz")
        for (_, rows), expected in zip(scores.groupby("task"), table["accuracy"], strict=True):
            settings = rows.groupby("descriptor")["setting"].first()
            square = rows.pivot(index="descriptor", columns="clip", values="similarity")[settings]
            assert reproduce.pairing_accuracy(square, list(settings)) == expected

    def test_a_model_that_knows_no_word_scores_chance(self):
        toy = Toy()
        toy.covers = lambda word: False
        table = reproduce.evaluate_suite(toy)
        assert (set(table["accuracy"]), set(table["covered"]), toy.batches) == ({0.5}, {0}, [])

    @pytest.mark.parametrize(
        ("choices", "message"),
        [
            ({"tasks": ["eq", "overall"]}, "no task 'overall'"),
            ({"tasks": "semantic-fm", "split": "train"}, "train split has no task"),
            ({"split": "dev"}, "'test', 'validation' or 'train'"),
            ({"tasks": []}, "tasks"),
            ({"tasks": "eq-es", "split": "validation"}, "validation split has no task"),
            (
                {"tasks": "semantic-fm", "sources": "bundled"},
                "other sources or prompts has no task",
            ),
            ({"prompt": "no word"}, "a prompt needs {word}"),
            ({"sources": "nowhere"}, "Unknown sources"),
        ],
    )
    def test_a_bad_choice_is_named(self, choices, message):
        with pytest.raises(InputError, match=message):
            reproduce.evaluate_suite(Toy(), **choices)

    def test_a_failed_download_leaves_the_other_tasks(self, capsys, tmp_path, monkeypatch):
        def refuse():
            raise UnavailableError("No network.")

        monkeypatch.setitem(TASKS, "semantic-fm", RatedTask(refuse, refuse))
        done = call(capsys, "suite", "--model", "acoustic")
        assert (done.status, "task semantic-fm. No network." in done.err) == (1, True)
        assert list(read_csv(tmp_path / "results/tables/suite.csv")["task"]) == ["eq", "reverb"]

    def test_a_study_adds_it_to_all_under_controlled(self, capsys, tmp_path):
        (tmp_path / "study.yaml").write_text("suite: true\ntasks: eq\nprotocols: paper")
        options = ("--study", "study.yaml", *SMALL[:2], "--model", "acoustic")
        assert call(capsys, "all", *options).status == 0
        runs = [(run.experiment, run.protocol) for run in read_record(tmp_path / "results").fresh]
        assert runs == [("effects", "paper"), ("suite", "controlled")]
        assert call(capsys, "verify", "results", "--update", "--golden", "mine.csv").status == 0
        assert call(capsys, "verify", "results", "--strict", "--golden", "mine.csv").status == 0
        shutil.copytree("results", "copy")
        found = compare_folders(tmp_path / "results", tmp_path / "copy")
        assert {row["experiment"] for row in found.rows if row["gated"]} == {"effects", "suite"}


@pytest.mark.parametrize("line", ["prompt: '{word}'", "sources: bundled", "words: [warm]"])
def test_a_study_key_that_the_suite_would_ignore_is_refused(capsys, tmp_path, line):
    (tmp_path / "study.yaml").write_text(f"models: acoustic\n{line}")
    done = call(capsys, "suite", "--study", tmp_path / "study.yaml", "--out", tmp_path / "out")
    assert (done.status, f"ignore the study's {line.split(':')[0]}:" in done.err) == (2, True)
