import numpy as np
import pandas as pd
import pytest
from scipy import stats

from reproduce.datasets.published import published_scores
from reproduce.metrics import resampling
from reproduce.metrics.effect_intervals import effect_intervals
from reproduce.metrics.effects import METRICS
from reproduce.metrics.instruments import instrument_intervals
from reproduce.metrics.uncertainty import compare_effects, compare_instruments
from reproduce.results.scores import join_scores
from reproduce.run.pipeline import all_tables
from reproduce.terms import TEXT_COLUMNS
from tests.metrics.made_up import grid, made_up_scores

pytestmark = pytest.mark.filterwarnings("error")
RUN = {"origin": ["fresh"], "protocol": ["controlled"], "model": ["m"]}


def analysed(scores):
    return all_tables(scores)


def one(table, **labels):
    (row,) = table[(table[list(labels)] == pd.Series(labels)).all(axis=1)].itertuples()
    return row


def simulated_trajectories(random, mean=0.2):
    """30 words, whose three sources are far from independent."""
    rows = grid(**RUN, effect=["eq"], descriptor=[f"w{i}" for i in range(30)], source=list("abc"))
    r = mean + np.repeat(random.normal(0, 0.25, 30), 3) + random.normal(0, 0.05, 90)
    return rows.assign(setting=rows["descriptor"], slope=r, final_delta=r, pearson=r, spearman=r)


def simulated_ratings(random, r=0.4, sounds=60):
    names = [f"s{i}" for i in range(sounds)]
    rows = grid(**RUN, dataset=["d"], sound=names, descriptor=list("xyz"))
    rating, noise = random.normal(size=(2, len(rows)))
    similarity = r * rating + np.sqrt(1 - r**2) * noise
    return rows.assign(rating=rating, similarity=similarity, group="all", reference="", listener="")


@pytest.fixture(scope="module")
def published():
    return analysed(published_scores())


# From a separate re-analysis of the authors' scores: positive slope, mean r, reverb minus EQ.
@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("laion-clap", [(0.725, 0.64, 0.81), (0.354, 0.26, 0.45), (0.34, 0.17, 0.51)]),
        ("ms-clap", [(0.717, 0.63, 0.81), (0.361, 0.24, 0.49), (0.05, -0.20, 0.31)]),
        ("muq-mulan", [(0.783, 0.71, 0.86), (0.535, 0.40, 0.67), (0.28, 0.06, 0.52)]),
        ("openflam", [(0.525, 0.42, 0.63), (0.069, -0.12, 0.26), (-0.14, -0.51, 0.23)]),
    ],
)
def test_published_intervals_match_the_reanalysis(published, model, expected):
    rows = [
        one(published["intervals"], model=model, effect="all", metric="positive_slope_rate"),
        one(published["intervals"], model=model, effect="all", metric="mean_pearson"),
        one(published["contrasts"], model=model, source="", unit="word", metric="mean_pearson"),
    ]
    np.testing.assert_allclose([(r.estimate, r.low, r.high) for r in rows], expected, atol=0.02)


def test_mulan_leads_only_before_holm_and_prefers_reverb_only_by_word(published):
    labels = {"metric": "mean_pearson", "model": "laion-clap", "other": "muq-mulan"}
    lead = one(published["differences"], effect="all", **labels)
    assert (lead.estimate, lead.low, lead.high) == pytest.approx((-0.18, -0.34, -0.02), abs=0.02)
    assert lead.p_value < 0.05 < lead.p_holm
    assert lead.verdict == "not distinguishable"
    labels = {"metric": "mean_pearson", "model": "muq-mulan", "source": "", "unit": "setting"}
    contrast = one(published["contrasts"], **labels)
    assert (contrast.low, contrast.high) == pytest.approx((-0.02, 0.53), abs=0.02)


def test_models_differ_only_where_words_and_settings_agree(published):
    labels = {"metric": "mean_pearson", "effect": "reverb", "model": "ms-clap", "other": "openflam"}
    by_word, by_setting = (
        one(published[name], **labels) for name in ("differences", "differences_by_setting")
    )
    assert by_word.p_holm < 0.05 < by_setting.p_holm
    assert by_word.verdict == by_setting.verdict == "not distinguishable"
    labels |= {"effect": "all", "model": "muq-mulan"}
    assert one(published["differences"], **labels).verdict == "higher"


@pytest.mark.parametrize(("mean", "successes"), [(5, 30), (-5, 0)])
def test_a_unanimous_rate_has_the_exact_binomial_interval(mean, successes):
    table = effect_intervals(simulated_trajectories(np.random.default_rng(0), mean))
    row = one(table, effect="all", metric="positive_slope_rate")
    assert (row.low, row.high) == pytest.approx(stats.binomtest(successes, 30).proportion_ci())


@pytest.mark.parametrize("name", ["intervals", "intervals_by_setting"])
def test_estimates_are_the_cells_of_tables_1_and_2(published, name):
    cells = pd.concat([published["table1"].assign(effect="all"), published["table2"]])
    cells = cells.melt(["model", "effect"], list(METRICS), "metric").merge(published[name])
    assert len(cells) == 72
    np.testing.assert_allclose(cells["estimate"], cells["value"], atol=1e-12)
    # The 20 reverb words have nine settings.
    assert (cells["note"].str.startswith("unreliable") == (cells["effect"] == "reverb")).all()


def test_instrument_estimates_are_the_cells_of_their_tables_despite_missing_ratings():
    rows = made_up_scores()["instruments"].iloc[2:]
    tables = analysed({"instruments": rows})
    found = tables["instrument_intervals"].groupby("metric")["estimate"]
    for metric, name, column in [
        ("pearson", "descriptors", "pearson"),
        ("mean_pearson", "descriptor_summary", "mean_pearson"),
        ("mean_profile_pearson", "profile_summary", "mean_pearson"),
    ]:
        np.testing.assert_allclose(found.get_group(metric), tables[name][column])


def test_word_intervals_cover_at_about_95_percent():
    random = np.random.default_rng(1)
    rows = [
        one(effect_intervals(simulated_trajectories(random)), effect="all", metric="mean_pearson")
        for _ in range(100)
    ]
    assert 0.88 <= np.mean([row.low < 0.2 < row.high for row in rows]) <= 0.99


def test_sound_intervals_cover_at_about_95_percent():
    random = np.random.default_rng(2)
    rows = pd.concat(instrument_intervals(simulated_ratings(random)) for _ in range(50))
    rows = rows[rows["metric"] == "pearson"]
    assert 0.88 <= ((rows["low"] < 0.4) & (rows["high"] > 0.4)).mean() <= 0.99


@pytest.mark.parametrize("n", [2, 5, 9, 35])
def test_p_values_hold_their_level_on_few_units(n):
    noise = np.random.default_rng(n).normal(size=(n, 600))
    draws = resampling.means(resampling.weights(n), np.arange(n), noise, "")
    table = resampling.summaries({(): draws}, [])
    assert (table["p_value"] < 0.05).mean() < 0.075


def test_holm_by_hand():
    adjusted = resampling.holm(np.array([0.04, np.nan, 0.01, 0.03, 0.9]))
    np.testing.assert_allclose(adjusted, [0.09, np.nan, 0.04, 0.09, 0.9])


PAIRED = [(compare_effects, simulated_trajectories), (compare_instruments, simulated_ratings)]


@pytest.mark.parametrize(("compare", "simulate"), PAIRED)
def test_a_model_never_differs_from_itself_on_the_rows_both_have(compare, simulate):
    rows = simulate(np.random.default_rng(3))
    table = compare(rows, rows.iloc[7:].sample(frac=1, random_state=0))
    assert len(table) >= 3
    assert (table[["estimate", "low", "high"]] == 0).all(axis=None)
    assert (table["p_value"] == 1).all()
    assert compare(rows, rows.assign(descriptor="other " + rows["descriptor"])).empty
    with pytest.raises(ValueError, match="one origin, protocol and model"):
        compare(rows, pd.concat([rows, rows.assign(model="another")]))


@pytest.mark.parametrize(("compare", "simulate"), PAIRED)
def test_pairing_finds_a_planted_gain_smaller_than_either_interval(compare, simulate):
    first, second = (simulate(np.random.default_rng(4), level) for level in (0.3, 0.35))
    gain = next(compare(first, second).query("metric == 'mean_pearson'").itertuples())
    assert gain.estimate == pytest.approx(0.05, abs=0.01)
    assert gain.low > 0
    assert gain.p_value < 0.001


def test_repeating_a_listeners_ratings_does_not_narrow_the_interval():
    rows = simulated_ratings(np.random.default_rng(5), sounds=12)
    rows["listener"] = rows["sound"]
    once = instrument_intervals(rows)
    twice = instrument_intervals(pd.concat([rows, rows.assign(sound=rows["sound"] + " again")]))
    assert set(twice["unit"]) == {"listener"}
    pd.testing.assert_frame_equal(once, twice)


@pytest.mark.parametrize(("sounds", "flagged"), [(9, True), (10, False)])
def test_fewer_than_ten_sounds_are_flagged(sounds, flagged):
    table = instrument_intervals(simulated_ratings(np.random.default_rng(6), sounds=sounds))
    assert set(table["note"].str.startswith("unreliable")) == {flagged}


def test_results_depend_on_neither_row_order_nor_other_models():
    scores = made_up_scores(models=("a", "b"))
    alone = {
        name: rows[rows["model"] == "b"].sample(frac=1, random_state=0)
        for name, rows in scores.items()
    }
    together, apart = analysed(scores), analysed(alone)
    for name in ("intervals", "intervals_by_setting", "contrasts", "instrument_intervals"):
        expected = together[name].query("model == 'b'").reset_index(drop=True)
        pd.testing.assert_frame_equal(apart[name], expected, check_exact=True)


def test_only_runs_of_one_origin_and_protocol_are_paired():
    parts = [made_up_scores(("a",), ("paper",)), made_up_scores(("b",), ("controlled",))]
    assert not [name for name in analysed(join_scores(parts)) if "differences" in name]


def test_one_word_gives_no_interval_by_word_and_no_false_certainty_by_setting():
    tables = analysed(made_up_scores(("a", "b"), words=("warm",), strengths=(0, 0.5, 1)))
    for name in ("intervals", "differences", "contrasts"):
        assert tables[name]["low"].isna().all()
    assert set(tables["differences_by_setting"]["verdict"]) == {"not distinguishable"}
    row = one(tables["intervals_by_setting"], model="a", effect="all", metric="mean_final_delta")
    assert row.low < row.high


def test_a_deaf_model_has_undefined_correlations_and_columns_keep_their_kind():
    scores = made_up_scores(("a", "deaf"))
    for rows in scores.values():
        rows.loc[rows["model"] == "deaf", "similarity"] = 0.1
    scores["effects"] = scores["effects"].query("effect == 'eq' and source == 'a'")
    tables = analysed(scores)
    assert "contrasts" not in tables
    assert tables["instrument_intervals"].query("model == 'deaf'")["estimate"].isna().all()
    assert tables["differences"].query("metric == 'mean_pearson'")["p_holm"].isna().all()
    for table in tables.values():
        assert set(table.select_dtypes(exclude="number")) == set(table) & TEXT_COLUMNS
