"""All control tables together, from scores with every kind of variant."""

import re

import numpy as np
import pandas as pd
import pytest

from reproduce.datasets.published import published_scores
from reproduce.metrics.tables import result_tables
from reproduce.run.pipeline import all_tables, main_tables
from reproduce.terms import TEXT_COLUMNS
from tests.metrics.made_up import made_up_scores

pytestmark = pytest.mark.filterwarnings("error")
UNCERTAINTY = "intervals|differences|contrasts"
NAMES = {"specificity", "shuffled", "sensitivity", "level", "prompts", "crop_noise", "axes"}
NAMES |= {"instrument_prompts", "instrument_axes"}


def with_variants(**design):
    """Every variant is the main design times 1 or -1, so its results are known."""
    main = made_up_scores(**design)

    def vary(rows):
        flipped = rows.assign(similarity=-rows["similarity"])
        return pd.concat(
            [
                flipped.query("descriptor == 'bright'").assign(kind="axis", variant="bright-dark"),
                flipped.query("descriptor == 'warm'").assign(kind="axis", variant="warm-cold"),
                flipped.assign(kind="prompt", variant="mean"),
                flipped.assign(kind="level", variant="level"),
                rows.assign(kind="seed", variant="0"),
                flipped.assign(kind="seed", variant="1"),
            ],
            ignore_index=True,
        )

    words = main["effects"][["descriptor"]].drop_duplicates()
    cross = main["effects"].drop(columns="descriptor").merge(words, how="cross")
    cross["similarity"] = np.random.default_rng(0).normal(size=len(cross))
    variants = {"effect_variants": vary(main["effects"])}
    return main | variants | {"cross": cross, "instrument_variants": vary(main["instruments"])}


def controls(scores):
    tables = result_tables(all_tables(scores))
    others = tables.keys() - main_tables(scores).keys() - {"claims"}
    return {name: tables[name] for name in others if not re.search(UNCERTAINTY, name)}


def test_variants_are_scored_like_the_main_design():
    scores = with_variants()
    main, tables = main_tables(scores), controls(scores)
    for name, source in [
        ("prompts", "table1"),
        ("instrument_prompts", "descriptor_summary"),
    ]:
        r = main[source]["mean_pearson"].item()
        assert tables[name]["variant"][0] == "main"
        assert tables[name]["mean_pearson"].tolist() == pytest.approx([r, -r])

    plain = [*main["table1"]["mean_pearson"], *main["table2"]["mean_pearson"]]
    assert tables["level"]["effect"].tolist() == ["all", "all", "eq", "eq", "reverb", "reverb"]
    assert tables["level"]["mean_pearson"].tolist() == pytest.approx(
        [each for r in plain for each in (r, -r)]
    )

    noise = tables["crop_noise"].query("metric == 'mean_pearson'").set_index("dataset")
    for dataset, source in [("", "table1"), ("tones", "descriptor_summary")]:
        r = abs(main[source]["mean_pearson"].item())
        spread = noise.loc[dataset, ["n", "mean", "sd", "low", "high"]].tolist()
        assert spread == pytest.approx([2, 0, r * np.sqrt(2), -r, r])


@pytest.mark.parametrize(
    ("name", "count", "each"), [("axes", "n_trajectories", 4), ("instrument_axes", "n", 1)]
)
def test_axes_stand_beside_the_same_words_under_the_plain_prompt(name, count, each):
    table = controls(with_variants())[name]
    assert table["variant"].tolist() == ["all", "bright-dark", "warm-cold"]
    assert table[count].tolist() == [2 * each, each, each]
    for plain in table.filter(like="plain_"):
        assert table[plain].tolist() == pytest.approx(list(-table[plain.removeprefix("plain_")]))


def test_results_ignore_row_order_and_other_models():
    both = with_variants(models=("a", "b"))
    alone = {name: rows.query("model == 'b'") for name, rows in both.items()}
    mixed = {name: rows.sample(frac=1, random_state=0) for name, rows in alone.items()}
    expected = controls(both)
    for name, table in controls(mixed).items():
        rows = expected[name].query("model == 'b'").reset_index(drop=True)
        pd.testing.assert_frame_equal(table, rows, check_exact=True)


@pytest.mark.parametrize("constant", [False, True])
def test_the_smallest_design_gives_every_table_with_text_and_numbers_apart(constant):
    parts = with_variants(words=("bright",), strengths=(0.0, 0.5, 1.0))
    for name in ("effects", "cross", "effect_variants"):
        parts[name] = parts[name].query("source == 'a' and effect == 'eq'")
    if constant:
        parts = {name: rows.assign(similarity=0.3) for name, rows in parts.items()}
    tables = controls(parts)
    assert set(tables) == NAMES
    for table in tables.values():
        assert set(table.select_dtypes(exclude="number")) == set(table) & TEXT_COLUMNS


def test_only_what_the_scores_allow_is_tested():
    scores = published_scores()
    assert set(controls(scores)) == {"sensitivity"}
    assert controls({}) == {}


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("prompt", {"prompts", "instrument_prompts"}),
        ("axis", {"axes", "instrument_axes"}),
        ("seed", {"crop_noise"}),
    ],
)
def test_variants_that_did_not_run_have_no_table(kind, names):
    parts = with_variants()
    for name in ("effect_variants", "instrument_variants"):
        parts[name] = parts[name][parts[name]["kind"] == kind]
    assert set(controls(parts)) == {"specificity", "shuffled", "sensitivity", *names}
