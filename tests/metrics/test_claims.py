import numpy as np
import pytest

from reproduce.datasets.published import published_scores, published_tables
from reproduce.metrics.claims import claims
from reproduce.run.pipeline import all_tables
from reproduce.terms import PAPER_MODELS
from tests.metrics.made_up import grid, made_up_scores

pytestmark = pytest.mark.filterwarnings("error")
YES, NO, OPEN, UNTESTED = "supported", "contradicted", "inconclusive", "not tested"
AS_CLAIMED = {"laion-clap": 0.3, "ms-clap": 0.3, "muq-mulan": 0.6, "openflam": 0.0}


def verdicts(scores, tables):
    return all_tables(scores, tables)["claims"]["verdict"].tolist()


def planted(sign=1, models=PAPER_MODELS, n_words=20):
    """Everything that the paper claims, or with sign -1 its opposite."""
    random = np.random.default_rng(0)
    run = {"origin": ["fresh"], "protocol": ["paper"], "model": models}
    words = [f"w{i}" for i in range(n_words)]
    rows = grid(**run, effect=["eq", "reverb"], source=["a"], descriptor=words)
    r = rows["model"].map(AS_CLAIMED) + 0.2 * (rows["effect"] == "reverb")
    r = sign * r + random.normal(0, 0.05, len(rows))
    rows = rows.assign(slope=r, final_delta=r, pearson=r, spearman=r)
    rows["setting"] = rows["effect"] + rows["descriptor"]

    sounds = [f"s{i}" for i in range(60)]
    rated = grid(**run, dataset=["ccmusic"], sound=sounds, descriptor=list("uvwxyz"))
    rating = np.tile(random.normal(size=360), len(models))
    gain = np.where(rated["model"] == "laion-clap", 0.3, -0.2 if sign > 0 else 3)
    similarity = gain * rating + random.normal(size=len(rated))
    rated = rated.assign(rating=rating, similarity=similarity, group="g", reference="", listener="")
    return {"instruments": rated}, {"trajectories": rows}


def test_published_scores_support_two_claims():
    scores = published_scores()
    found = verdicts(scores, published_tables())
    assert found == [OPEN, OPEN, OPEN, YES, YES, OPEN, OPEN, OPEN, OPEN, OPEN]


def test_published_ratings_are_resampled_by_word_and_marked_so():
    tables = all_tables({}, published_tables())
    # From a re-analysis that shares no code with ours, and gives two decimals.
    means = [[0.03, 0.20], [-0.07, 0.13], [-0.12, 0.10], [-0.08, 0.13]]
    leads = [[-0.05, 0.22], [-0.03, 0.29], [-0.03, 0.22]]
    for name, limits in (("instrument_intervals", means), ("instrument_differences", leads)):
        rows = tables[name].query("metric == 'mean_pearson'")
        np.testing.assert_allclose(rows[["low", "high"]][: len(limits)], limits, atol=0.015)
        assert set(rows["unit"]) == {"word"}
    by_word = ["by word" in evidence for evidence in claims(tables)["evidence"][:4]]
    by_sound = ["by sound" in evidence for evidence in claims(tables)["evidence"][:4]]
    assert (by_word, by_sound) == ([True, False, False, True], [False, True, True, False])


def test_published_profiles_are_resampled_by_instrument():
    tables = all_tables({}, published_tables())
    means = tables["instrument_intervals"].set_index(["group", "model"])
    pairs = tables["profile_differences"].set_index(["group", "model", "other"])
    # From the same re-analysis. Pairs are in alphabetical order, so OpenFLAM's leads are negative.
    for table, row, limits in [
        (means, ("chinese", "laion-clap"), [0.06, 0.27]),
        (means, ("western", "openflam"), [0.01, 0.13]),
        (pairs, ("chinese", "laion-clap", "ms-clap"), [0.01, 0.19]),
        (pairs, ("chinese", "laion-clap", "muq-mulan"), [0.02, 0.30]),
        (pairs, ("chinese", "laion-clap", "openflam"), [-0.01, 0.20]),
        (pairs, ("western", "laion-clap", "openflam"), [-0.14, 0.05]),
        (pairs, ("western", "ms-clap", "openflam"), [-0.16, 0.12]),
        (pairs, ("western", "muq-mulan", "openflam"), [-0.17, -0.03]),
    ]:
        [found] = table[table.index == row].to_dict("records")
        assert [found["low"], found["high"]] == pytest.approx(limits, abs=0.015)
        assert found["n"] == {"chinese": 37, "western": 24}[row[0]]


@pytest.mark.parametrize(("sign", "verdict"), [(1, YES), (-1, NO)])
def test_planted_profiles_flip_the_claims_about_instruments(sign, verdict):
    profiles = published_tables()["profiles"]
    leader = profiles["group"].map({"chinese": "laion-clap", "western": "openflam"})
    profiles["pearson"] += sign * 0.4 * (profiles["model"] == leader)
    assert verdicts({}, published_tables() | {"profiles": profiles})[1:3] == [verdict] * 2


@pytest.mark.parametrize(("sign", "verdict"), [(1, YES), (-1, NO)])
def test_planted_data_flips_every_other_verdict(sign, verdict):
    assert verdicts(*planted(sign)) == [verdict, UNTESTED, UNTESTED, *[verdict] * 7]


def test_a_claim_about_four_models_is_not_supported_by_two():
    found = verdicts(*planted(models=("laion-clap", "muq-mulan")))
    assert found == [OPEN, UNTESTED, UNTESTED, OPEN, YES, OPEN, UNTESTED, OPEN, YES, YES]


def test_too_few_words_decide_nothing():
    assert verdicts(*planted(n_words=9))[4:] == [OPEN] * 6


def test_reverb_over_eq_needs_the_interval_by_setting_too():
    _, tables = planted(models=("laion-clap",))
    rows = tables["trajectories"]
    lucky = (rows["effect"] == "reverb") & (rows.index % 20 < 11)
    rows["pearson"] = np.where(lucky, 0.9, np.where(rows["effect"] == "reverb", -0.1, 0.0))
    assert verdicts({}, tables)[8] == YES
    rows.loc[lucky, "setting"] = "shared"
    assert verdicts({}, tables)[8] == OPEN


@pytest.mark.parametrize(("settings", "verdict"), [(10, YES), (9, OPEN)])
def test_an_unreliable_interval_decides_nothing(settings, verdict):
    _, tables = planted(models=("laion-clap",))
    rows = tables["trajectories"]
    rows["setting"] = rows["effect"] + (rows.index % 20 % settings).astype(str)
    assert verdicts({}, tables)[8] == verdict


def test_other_models_and_data_sets_test_nothing():
    scores = made_up_scores(("acoustic", "mine"))
    assert verdicts(scores, {}) == [UNTESTED] * 10
    scores = {"instruments": made_up_scores(PAPER_MODELS[:2], dataset="tones")["instruments"]}
    assert verdicts(scores, {}) == [UNTESTED] * 10
    assert claims({}).empty
