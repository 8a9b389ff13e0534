"""Experiment 2's pairing accuracy and word-blind control, on real audio."""

import json
import shutil
from itertools import combinations

import numpy as np
import pytest

import reproduce
from reproduce.datasets.sources import load_sources
from reproduce.effects.words import choose_settings, paper_settings
from reproduce.io.tabular import read_csv
from reproduce.metrics.effects import METRICS
from reproduce.models.acoustic import AcousticEncoder
from tests.helpers import call, compare_folders

WORDS = ["bright", "dark", "warm", "harsh", "church", "echo", "haunting"]


@pytest.mark.quick(page=True)
def test_both_tables_follow_from_the_cross_scores(capsys, tmp_path):
    done = call(capsys, "effects", "--words", ",".join(WORDS), "--out", tmp_path)
    cross = read_csv(tmp_path / "scores/cross.csv")
    table1, pairing, blind = (
        read_csv(tmp_path / f"tables/{name}.csv") for name in ("table1", "pairing", "word_blind")
    )
    s = cross.query("strength == 1").groupby(["descriptor", "setting"])["similarity"].mean()
    right = {"eq": [], "reverb": []}
    for a, b in combinations(choose_settings(WORDS), 2):
        (u, at_u), (v, at_v) = (a.word, a.setting_id), (b.word, b.setting_id)
        if a.effect == b.effect and at_u != at_v:
            margin = (s[u, at_u] - s[v, at_u]) + (s[v, at_v] - s[u, at_v])
            right[a.effect].append(0.5 if abs(margin) <= 1e-12 else margin > 0)
    each = [np.mean(found) for found in right.values()]
    assert list(pairing["accuracy"]) == pytest.approx([np.mean(each), *each])
    assert pairing["mean_pearson"][0] == table1["mean_pearson"][0]

    def mean_r(rows):
        by_clip = rows.groupby(["setting", "source", "strength"])["similarity"].mean()
        r = by_clip.drop("none").unstack().apply(lambda y: np.corrcoef(y.index, y)[0, 1], axis=1)
        return np.mean([r[each.setting_id].mean() for each in choose_settings(WORDS)])

    singles = {word: mean_r(rows) for word, rows in cross.groupby("descriptor")}
    assert list(blind["mean_pearson"][1:]) == pytest.approx([mean_r(cross), max(singles.values())])
    assert blind["note"][2] == f"chosen afterwards: {max(singles, key=singles.get)}"
    assert list(blind.loc[0, list(METRICS)]) == pytest.approx(list(table1.loc[0, list(METRICS)]))

    metrics = json.loads((tmp_path / "metrics.json").read_text())
    assert metrics["pairing/fresh/controlled/acoustic/all/accuracy"] == pairing["accuracy"][0]
    for text in (done.out, (tmp_path / "report.html").read_text(encoding="utf-8")):
        assert f"{pairing['accuracy'][0]:.3f}" in text
        assert "chosen afterwards" in text


class Remembering:
    """Knows no word, but measures how far a clip is from the source, which it hears first."""

    sample_rate, name = 8000, "mine"

    def __init__(self, sign):
        self.sign, self.dry = sign, None

    def embed_audio(self, clips):
        self.dry = clips[0] if self.dry is None else self.dry
        return [[(clips[0] - self.dry).std() / self.dry.std(), 10, 0]]

    def embed_text(self, texts):
        return [[self.sign, 0, len(text) / 1000] for text in texts]


class Opposite(AcousticEncoder):
    fingerprint = None

    def embed_text(self, texts):
        return -super().embed_text(texts)


def verdicts(base, new):
    found = compare_folders(base, new)
    return {row["part"]: row["verdict"] for row in found.rows if row["gated"]}, found


@pytest.fixture
def run(tmp_path):
    (tmp_path / "one").mkdir()
    shutil.copy(load_sources("bundled")[0].path, tmp_path / "one")

    def run(encoder, name):
        choices = {"strengths": [0.2, 0.6, 1], "templates": [], "axes": []}
        choices["eq"] = {each.word: each.values for each in paper_settings()[:20]}
        reproduce.evaluate(encoder, sources=tmp_path / "one", out=tmp_path / name, **choices)
        return tmp_path / name

    return run


@pytest.mark.quick
def test_a_rise_in_mean_r_is_an_improvement_only_if_pairing_rises_too(run):
    base, blind = run(Opposite(), "opposite"), run(Remembering(1), "blind")
    known = run(AcousticEncoder(), "known")
    assert verdicts(base, known)[0]["eq"] == "improvement"
    for before in (run(Remembering(-1), "reversed"), known):
        assert read_csv(blind / "tables/table1.csv")["mean_pearson"][0] > 0.9
        found, comparison = verdicts(before, blind)
        assert (found["eq"], "improvement" in found.values()) == ("not borne out", False)
        assert any("does not bear it out" in note for note in comparison.notes)
    (known / "scores/cross.csv").unlink()  # as a user may, to keep a repository small
    assert verdicts(base, known)[0]["eq"] == "not borne out"
