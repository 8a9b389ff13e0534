"""Work that is shared between models gives what each would get alone."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from reproduce.metrics import uncertainty
from reproduce.metrics.effects import trajectories
from reproduce.metrics.resampling import Draws, summaries
from tests.metrics.made_up import made_up_scores

NUMBERS = ["estimate", "low", "high", "p_value", "n", "note"]
WORDS = list("abcdefghijkl")


@pytest.fixture(scope="module")
def scores():
    """Models a, c and e are whole, b and f lack a word, and d lacks another."""
    lacking = "(model in ('b', 'f') and descriptor == 'a') or (model == 'd' and descriptor == 'b')"
    whole = made_up_scores(list("abcdef"), words=WORDS)
    return {name: whole[name].query(f"not ({lacking})") for name in ("effects", "instruments")}


def assert_as_alone(table, rows, compare, keys):
    assert table.groupby(["model", "other"]).ngroups == 15
    runs = dict(list(rows.groupby("model")))
    for (model, other), found in table.groupby(["model", "other"]):
        alone = found[keys].merge(compare(runs[other], runs[model]))
        pd.testing.assert_frame_equal(
            found[NUMBERS].reset_index(drop=True), alone[NUMBERS], check_exact=True
        )


@pytest.mark.parametrize("unit", ["word", "setting"])
def test_effect_differences_are_those_of_each_pair_alone(scores, unit):
    rows = trajectories(scores["effects"])
    rows.loc[rows["descriptor"] < "e", "setting"] = "one for four words"
    table = uncertainty.effect_differences(rows).query("unit == @unit")
    assert_as_alone(
        table, rows, lambda *runs: uncertainty.compare_effects(*runs, unit), ["effect", "metric"]
    )


def test_instrument_differences_are_those_of_each_pair_alone(scores):
    rows = scores["instruments"]
    table = uncertainty.instrument_differences(rows)
    assert_as_alone(table, rows, uncertainty.compare_instruments, ["metric", "group"])


def test_models_with_one_design_are_drawn_once(monkeypatch):
    calls, draw = [], uncertainty.effect_draws
    monkeypatch.setattr(
        uncertainty, "effect_draws", lambda rows, unit: calls.append(unit) or draw(rows, unit)
    )
    rows = trajectories(made_up_scores(list("abcde"), words=WORDS)["effects"])
    uncertainty.effect_differences(rows)
    assert calls == ["word"] * 5 + ["setting"] * 5


@pytest.mark.parametrize("undefined", [0, 1, 17, 3998, 3999])
def test_limits_and_p_values_are_numpys_and_scipys(undefined):
    values = np.random.default_rng(undefined).normal(1, 1, (4001, 2))
    values[1 : 1 + undefined, 1] = np.nan
    table = summaries({(): Draws(values, np.array([30, 30]), "")}, [])
    for column, row in zip(values.T, table.itertuples(), strict=True):
        draws = column[1:][~np.isnan(column[1:])]
        assert [row.low, row.high] == list(np.quantile(draws, [0.025, 0.975]))
        error = draws.std() * np.sqrt(30 / 29)
        p_value = 2 * stats.t.sf(abs(column[0]) / error, 29) if error else 0
        assert row.p_value == max(p_value, 0.5**29)
