"""`reproduce compare`, on made-up scores whose truth is known and on real small runs."""

import json
from itertools import count, product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from reproduce.errors import InputError
from reproduce.experiments import find_experiment
from reproduce.io.files import digest, write_json
from reproduce.results.folder import write_run
from reproduce.results.record import FreshRun, NotRun, RunRecord
from reproduce.results.scores import fresh_scores, join_scores, write_scores
from reproduce.terms import PAPER_EXPERIMENTS
from tests.helpers import call, compare_folders

SCORE_COLUMNS = {name: find_experiment(name).score_columns[name] for name in PAPER_EXPERIMENTS}
STUDY = {"protocols": ["paper"], "strengths": [0.2, 0.6, 1.0], "prompt": "{word}"}
STUDY |= {"rating_prompt": "{word}", "words": 20, "setting": "s", "audio": "1", "first_rating": 0}


def made_up(random, study, eq=1.0, reverb=1.0, rated=1.0, noise=0.3):
    """Each argument is how strongly similarity follows that part's truth."""
    slopes, words = {"eq": eq, "reverb": reverb}, [f"w{n}" for n in range(study["words"])]
    keys = product(slopes, ["guitar", "piano"], words, [0, *study["strengths"]])
    effects = pd.DataFrame(keys, columns=["effect", "source", "descriptor", "strength"])
    effects["setting"] = study["setting"] + effects["descriptor"]
    truth = effects["effect"].map(slopes) * effects["strength"]
    effects["similarity"] = truth + random.normal(0, noise, len(effects))
    keys = product(["warm", "dull"], map(str, range(30)))
    sounds = pd.DataFrame(keys, columns=["descriptor", "sound"])
    sounds["rating"] = [study["first_rating"], *np.arange(1, 60) % 7 / 6]
    sounds["similarity"] = rated * sounds["rating"] + random.normal(0, noise, 60)
    return {
        "effects": effects,
        "instruments": sounds.assign(dataset="panel", group="", reference="", listener=""),
    }


@pytest.fixture
def folder(tmp_path):
    numbers = count()

    def write(models=("m",), study=(), only=("effects", "instruments"), crop_seed=0, **truth):
        number, study = next(numbers), STUDY | dict(study)
        path, random = tmp_path / str(number), np.random.default_rng(number)
        record, parts = RunRecord(study=study, sources={"guitar": study["audio"]}), []
        record.datasets["panel"] = {"sha256": digest(study["first_rating"])}
        asked = {
            "effects": ("bundled", ["strengths", "prompt", "words", "setting", "audio"]),
            "instruments": ("panel", ["rating_prompt", "first_rating"]),
        }
        for model, protocol in product(models, study["protocols"]):
            labels = {"model": model, "protocol": protocol}
            scores = fresh_scores(made_up(random, study, **truth), SCORE_COLUMNS, **labels)
            parts.append({name: scores[name] for name in only})
            labels |= {"weights": "", "crop_seed": crop_seed, "not_covered": []}
            for name in only:
                dataset, stimuli = asked[name][0], digest([study[key] for key in asked[name][1]])
                record.fresh += [
                    FreshRun(experiment=name, dataset=dataset, stimuli=stimuli, **labels)
                ]
        write_run(path, record, lambda into: write_scores(join_scores(parts), into / "scores"))
        return path

    return write


@pytest.mark.parametrize(("lost", "part"), [("eq", "eq"), ("reverb", "reverb"), ("rated", "panel")])
def test_losing_one_part_is_a_regression(folder, capsys, lost, part):
    base, new = folder(), folder(**{lost: 0})
    done = call(capsys, "compare", base, new, "--format", "json")
    found = json.loads(done.out)
    assert (done.status, found["passed"]) == (1, False)
    fallen = {row["part"] for row in found["differences"] if row["verdict"] == "regression"}
    assert fallen == {part} | ({"all"} if lost != "rated" else set())
    assert call(capsys, "compare", new, base).status == 0
    assert call(capsys, "compare", base, new, "--margin", "1.5").status == 0


def test_equal_models_fail_at_no_more_than_the_nominal_rate(folder):
    failures = sum(not compare_folders(folder(), folder(), 0.05).passed for _ in range(40))
    assert stats.binomtest(failures, 40, 0.05, alternative="greater").pvalue > 0.05


def test_a_fall_too_noisy_to_show_in_either_effect_shows_in_both_together(folder):
    noisy = {"only": ["effects"], "noise": 1.1}
    found = compare_folders(folder(**noisy), folder(**noisy, eq=0, reverb=0), 0.05)
    gated = {row["part"]: row["verdict"] for row in found.rows if row["gated"]}
    assert gated == {"all": "regression", "eq": "unsure", "reverb": "unsure"}


def test_an_unsure_fall_whose_interval_excludes_zero_is_explained(folder):
    noisy = {"only": ["effects"], "noise": 1.1}
    found = compare_folders(folder(**noisy), folder(**noisy, eq=0, reverb=0), 0.05)
    unsure = [row for row in found.rows if row["verdict"] == "unsure"]
    explained = [
        "all 3 gated rows, so it needs a one-sided p of at most 0.017" in note
        for note in found.notes
    ]
    assert explained == [row["high"] < 0 for row in unsure]
    assert any(explained)


def test_an_unreliable_interval_gates_and_says_so(folder):
    few = {"words": 4}
    found = compare_folders(folder(study=few), folder(study=few, eq=-1), 0.05)
    [row] = [row for row in found.regressions if row["part"] == "eq"]
    assert row["note"].startswith("unreliable")


def test_a_fall_that_cannot_be_judged_does_not_pass(folder):
    one = {"study": {"words": 1}, "only": ["effects"], "noise": 0}
    base = folder(**one)
    assert compare_folders(base, base, 0.05).passed
    with pytest.raises(InputError, match="too small"):
        compare_folders(base, folder(**one, eq=-1, reverb=-1), 0.05)


@pytest.mark.parametrize(
    ("new", "message"),
    [
        ({"models": ["m"]}, "no scores of n"),
        ({"models": []}, "no scores of m"),
        ({"only": ["effects"]}, "instruments on panel"),
        ({"eq": 0, "noise": 0}, "eq w0 on guitar"),
        ({"rated": 0, "noise": 0}, "dull, warm"),
    ],
)
def test_a_loss_never_passes(folder, capsys, new, message):
    both = {"models": ["m", "n"]}
    done = call(capsys, "compare", folder(**both), folder(**both | new), "--format", "json")
    assert done.status == 1
    assert "NaN" not in done.out
    assert message in json.loads(done.out)["lost"][0]


@pytest.mark.parametrize("side", [0, 1])
def test_scores_must_be_as_the_run_wrote_them_but_for_line_ends(folder, capsys, side):
    both = [folder(), folder()]
    path = both[side] / "scores/effects.csv"
    lines = path.read_bytes().splitlines()
    path.write_bytes(b"".join(line + b"\r\n" for line in lines))
    assert call(capsys, "compare", *both).status == 0
    path.write_bytes(b"".join(line + b"\n" for line in lines[: len(lines) // 2 + 1]))
    done = call(capsys, "compare", *both)
    assert (done.status, "effects.csv has changed" in done.err) == (2, True)


def test_the_protocols_that_two_runs_share_are_compared(folder):
    one, both = folder(), folder(study={"protocols": ["paper", "controlled"]})
    for pair in ((one, both), (both, one)):
        found = compare_folders(*pair, 0.05)
        assert (found.passed, {row["protocol"] for row in found.rows}) == (True, {"paper"})
        assert any("controlled protocol" in note for note in found.notes)
    assert not compare_folders(both, folder(eq=0), 0.05).passed


@pytest.mark.parametrize(
    ("new", "message"),
    [
        ({"study": {"protocols": ["controlled"]}}, "protocols (['paper'] in BASE"),
        ({"study": {"audio": "2"}}, "the audio of guitar ('1' in BASE, '2' in NEW)"),
        ({"study": {"words": 19}}, "words (20 in BASE, 19 in NEW)"),
        ({"study": {"setting": "t"}}, "setting ('s' in BASE"),
        ({"study": {"strengths": [0.5, 1]}}, "strengths ([0.2, 0.6, 1.0] in BASE"),
        ({"study": {"prompt": "so {word}"}}, "prompt ('{word}' in BASE, 'so {word}' in NEW)"),
        ({"study": {"rating_prompt": "so {word}"}}, "rating_prompt"),
        ({"study": {"first_rating": 1}}, "the ratings or sounds of panel"),
        ({"crop_seed": 1}, "crop seed (0 in BASE, 1 in NEW)"),
    ],
)
def test_another_question_is_refused_by_name(folder, capsys, new, message):
    done = call(capsys, "compare", folder(), folder(**new), "--format", "json")
    assert (done.status, done.out) == (2, "")
    assert message in done.err


def test_models_pair_by_name_then_by_being_left_over(folder):
    def pairs(*arguments):
        return {(row["base"], row["new"]) for row in compare_folders(*arguments).rows}

    base, new, many = folder(["a", "old"]), folder(["new", "a"]), folder(["x", "y"])
    assert pairs(base, new, 0.05) == {("a", "a"), ("old", "new")}
    assert pairs(base, many, 0.05, "old", "y") == {("old", "y")}
    assert not [
        n for n in compare_folders(base, base, 0.05, "a", "old").notes if "Not compared" in n
    ]
    with pytest.raises(InputError, match="--base-model and --new-model"):
        pairs(base, many, 0.05)
    record = json.loads((new / "run.json").read_bytes())
    write_json(new / "run.json", record | {"not_run": [NotRun(what="old", why="").model_dump()]})
    assert compare_folders(base, new, 0.05).lost == ["NEW has no scores of old."]


def test_names_stay_text_in_markdown(folder, capsys):
    base = folder(["<b>|*m*"])
    assert "<b>|*m*" not in call(capsys, "compare", base, base, "--format", "markdown").out


def test_bad_input_exits_2(folder, capsys, tmp_path):
    base, bare = folder(), folder()
    (bare / "scores" / "effects.csv").unlink()
    for arguments in ([tmp_path], [bare], [base, "--margin", "nan"], [base, "--new-model", "x"]):
        assert call(capsys, "compare", base, *arguments).status == 2
    assert "no fresh scores" in call(capsys, "compare", folder([]), base).err
