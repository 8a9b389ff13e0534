import matplotlib
import numpy as np
import pytest
from matplotlib.text import Text

from reproduce.datasets.published import published_scores, published_tables
from reproduce.report.figures import draw_figures, each_figure, figure4_words
from reproduce.report.formats import model_looks
from reproduce.report.plot_style import figure_files, house_style
from reproduce.results.scores import join_scores
from reproduce.run.pipeline import all_tables, table_specs
from tests.metrics.made_up import made_up_scores


def test_panels_name_their_origin_and_show_its_numbers():
    published = published_scores()
    scores = join_scores([published, made_up_scores()])
    drawn = dict(each_figure(table_specs(), all_tables(scores, published_tables())))
    del drawn["intervals"]  # which is our re-analysis
    for figure in drawn.values():
        names = [
            text.get_text()
            for ax in figure.axes
            for text in ax.texts
            if text.get_weight() == "bold"
        ]
        assert [name[:19] for name in names] == ["The authors' scores", "Fresh run, controll"]
        assert (figure.get_figwidth(), figure.get_suptitle()) == (3.15, "")
    assert len({ax.get_ylim() for ax in drawn["figure4"].axes}) == 1

    assert drawn["figure2"].axes[0].texts[1].get_text() == "0.22"  # LAION-CLAP, bright
    bars = drawn["figure3"].axes[0].containers[0].lines[2][0]
    margin = 1.96 * 0.330074 / np.sqrt(37)  # LAION-CLAP, Chinese instruments
    assert bars.get_segments()[0][:, 1] == pytest.approx([0.161613 - margin, 0.161613 + margin])
    rows = published["effects"].query("model == 'laion-clap' and descriptor == 'haunting'")
    curve = rows.groupby("strength")["similarity"].mean().to_numpy()
    assert drawn["figure4"].axes[0].lines[0].get_ydata() == pytest.approx(curve - curve[0])


def test_figure4_takes_the_papers_words_then_the_top_ranked():
    scores = made_up_scores(words=["calm", "deep", "warm"])
    steep = scores["effects"].eval("descriptor == 'warm' and effect == 'eq'")
    scores["effects"]["similarity"] += steep * scores["effects"]["strength"]
    words = figure4_words(all_tables(scores), "fresh", "controlled")
    assert words == [("deep", "reverb"), ("warm", "eq")]


@pytest.mark.figures
def test_one_word_with_odd_names_gives_the_same_bytes_twice():
    scores = made_up_scores([r"_$\nope$"], words=["$x^$"], dataset="$_$")
    tables = all_tables(scores)
    first = draw_figures(table_specs(), tables)
    with matplotlib.rc_context({"font.size": 20}):
        second = draw_figures(table_specs(), tables)
        assert matplotlib.rcParams["font.size"] == 20
    # One word makes no profile, so there is no Figure 3.
    assert {name.partition(".")[0] for name in first} == {"figure2", "figure4", "intervals"}
    assert first == second
    assert b"CreationDate" not in first["figure2.pdf"]


def test_no_scores_give_no_figures():
    assert not dict(each_figure(table_specs(), {}))


def test_models_look_different_and_built_in_ones_never_change():
    looks = model_looks(["openflam", *(f"model{n}" for n in range(30))])
    assert len(set(looks.values())) == 31
    assert looks["openflam"] == model_looks(["openflam"])["openflam"]


def test_checkpoints_that_differ_in_the_middle_are_told_apart_and_nothing_is_cut_off():
    names = [
        f"m:toy=runs/experiment/lr3e-4_bs256/checkpoint-{n}000/model.safetensors" for n in (1, 2)
    ]
    scores = join_scores([published_scores(), made_up_scores(names)])
    with house_style():
        for name, figure in each_figure(table_specs(), all_tables(scores, published_tables())):
            figure_files(figure, name)
            texts = [text.get_text().replace("\n", "") for text in figure.findobj(Text)]
            assert all(any(f"-{n}000" in text for text in texts) for n in (1, 2)), name
            left, _, right, _ = figure.get_tightbbox().extents
            assert 0 <= left < right <= figure.get_figwidth(), name
