"""Other choices of analysis, held against an independent re-analysis of the published scores."""

import pytest

from reproduce.datasets.published import published_scores
from reproduce.metrics.effect_controls import sensitivity
from reproduce.metrics.effects import trajectories
from reproduce.results.scores import join_scores
from tests.metrics.made_up import made_up_scores


def analyses(effects):
    return sensitivity(effects, trajectories(effects)).set_index("analysis")


@pytest.mark.parametrize(
    ("analysis", "metric", "expected"),
    [
        ("main", "mean_pearson", [0.354, 0.361, 0.535, 0.069]),
        ("with the zero point", "mean_pearson", [0.438, 0.395, 0.317, -0.023]),
        ("without guitar", "positive_final_rate", [0.713, 0.750, 0.775, 0.425]),
    ],
)
def test_published_scores(analysis, metric, expected):
    rows = analyses(published_scores()["effects"]).loc[analysis]
    assert rows["model"].tolist() == ["laion-clap", "ms-clap", "muq-mulan", "openflam"]
    assert rows[metric].tolist() == pytest.approx(expected, abs=0.00051)


def test_more_words_for_a_setting_do_not_give_it_more_weight():
    scores = made_up_scores()
    synonym = scores["effects"][scores["effects"]["descriptor"] == "warm"].assign(descriptor="cosy")
    before = analyses(scores["effects"]).select_dtypes("number")
    after = analyses(join_scores([scores, {"effects": synonym}])["effects"]).select_dtypes("number")
    assert after.loc["each setting once"].tolist() == pytest.approx(before.loc["main"].tolist())
    assert after.loc["main", "mean_pearson"] != pytest.approx(before.loc["main", "mean_pearson"])


def test_a_run_leaves_out_its_own_sources_only():
    one = made_up_scores(models=["one"])["effects"].query("source == 'a'").assign(source="c")
    table = analyses(join_scores([made_up_scores(), {"effects": one}])["effects"])
    left_out = table[table.index.str.startswith("without")]
    assert left_out["model"].to_dict() == {"without a": "acoustic", "without b": "acoustic"}
    assert len(left_out) == 2
