import numpy as np
import pandas as pd
import pytest

from reproduce.datasets.published import published_scores, published_tables
from reproduce.results.scores import join_scores
from reproduce.run.pipeline import main_tables
from tests.metrics.made_up import made_up_scores


def test_published_scores_give_the_papers_six_words():
    ranking = main_tables(published_scores())["ranking"]
    six = {"haunting", "deep", "church", "spacious", "distorted", "echo"}
    assert set(ranking["descriptor"][:6]) == six
    assert list(ranking["rank"]) == list(range(1, 36))


def test_fresh_rows_leave_published_rows_alone():
    published, fresh = published_scores(), made_up_scores(["laion-clap"], ["paper"])
    both = join_scores([fresh, published])
    together = main_tables(both, published_tables())
    for name, alone in main_tables(published, published_tables()).items():
        assert set(alone["origin"]) == {"published"}
        pd.testing.assert_frame_equal(together[name][: len(alone)], alone)
        assert set(together[name]["origin"][len(alone) :]) == {"fresh"}


def test_worked_example_with_a_constant_trajectory():
    scores = made_up_scores(words=["warm"], strengths=[0, 0.5, 1])
    scores["effects"]["similarity"] = [
        *(0.9, 0.1, 0.2),  # eq: rises, but ends below its source
        *(0.0, 0.1, 0.3),  # eq: rises
        *(0.1, 0.1, 0.1),  # reverb: constant
        *(0.0, 0.4, 0.2),  # reverb: falls, but ends above its source
    ]
    tables = main_tables(scores)
    assert list(tables["trajectories"]["slope"]) == pytest.approx([0.2, 0.4, 0, -0.4])
    assert tables["table1"].iloc[0, 3:].to_dict() == pytest.approx(
        {
            "positive_slope_rate": 0.5,
            "positive_final_rate": 0.5,
            "all_source_consistency": 0.5,
            "mean_pearson": 1 / 3,
            "mean_spearman": 1 / 3,
            "mean_final_delta": -0.05,
            "n_trajectories": 4,
            "n_undefined": 1,
        }
    )
    assert list(tables["table2"]["all_source_consistency"]) == [1, 0]


def test_trajectory_without_its_source_is_refused():
    with pytest.raises(ValueError, match="strength 0"):
        main_tables(made_up_scores(strengths=[0.5, 1]))


def test_baseline_is_ranked_apart():
    scores = made_up_scores(["acoustic", "x", "y"])
    ranking = main_tables(scores)["ranking"]
    assert list(ranking["models"]) == ["x, y"] * 3 + ["acoustic"] * 3
    others = scores | {"effects": scores["effects"].query("model != 'acoustic'")}
    pd.testing.assert_frame_equal(ranking[:3], main_tables(others)["ranking"])


def test_descriptors_are_columns_and_profiles_are_rows_of_the_rating_matrix():
    scores = made_up_scores()
    rated = scores["instruments"][1:]  # one rating is missing
    human, model = (
        rated.pivot(index="sound", columns="descriptor", values=name)
        for name in ("rating", "similarity")
    )
    tables = main_tables({"instruments": rated})
    summaries = {"descriptor_summary", "profile_summary", "instrument_pairing"}
    assert set(tables) == {"descriptors", "profiles", *summaries}
    assert list(tables["descriptors"]["n"]) == [7, 8, 8]
    np.testing.assert_allclose(tables["descriptors"]["pearson"], human.corrwith(model))
    by_sound = human.corrwith(model, axis=1)
    np.testing.assert_allclose(tables["profiles"]["pearson"], by_sound)
    western = by_sound["d":]
    assert list(tables["profile_summary"].iloc[1, 5:]) == pytest.approx(
        [5, sum(western > 0), np.mean(western), np.std(western, ddof=1), 0]
    )


def test_one_word_has_no_profiles_and_they_are_counted():
    summary = main_tables(made_up_scores(words=["warm"]))["profile_summary"]
    assert list(summary["n"]) == list(summary["n_undefined"]) == [3, 5]
    assert summary["mean_pearson"].isna().all()


def test_no_scores_give_no_tables():
    assert main_tables({}) == {}
