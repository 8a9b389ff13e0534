import pandas as pd

from reproduce.datasets.published import published_scores, published_tables
from reproduce.io.tabular import read_csv
from reproduce.report.cells import display
from reproduce.report.tables import write_tables
from reproduce.results.scores import join_scores
from reproduce.run.pipeline import main_tables, table_specs
from tests.helpers import spec
from tests.metrics.made_up import made_up_scores

TITLES = {each.name: each.title for each in table_specs() if each.title}


OF_THE_PAPER = ("table1", "table2", "ranking", "descriptor_summary", "profile_summary")


def test_published_rows_read_as_in_the_paper():
    tables = main_tables(published_scores(), published_tables())
    last = display(spec("table2"), tables["table2"]).drop(columns="Mean final delta").iloc[-1]
    assert " ".join(last) == "published paper reverb OpenFLAM 48.3% 40.0% 0.0% -0.001 0.027 60"
    first = display(spec("descriptor_summary"), tables["descriptor_summary"]).iloc[0]
    assert " ".join(first) == "published paper ccmusic LAION-CLAP 12/16 0.117"


def test_every_form_shows_origin_and_protocol(tmp_path):
    scores = join_scores([published_scores(), made_up_scores()])
    tables = main_tables(scores, published_tables())
    write_tables(table_specs(), tables, tmp_path)
    assert len(list(tmp_path.iterdir())) == len(tables) + 2 * len(TITLES.keys() & tables)
    for name, table in tables.items():
        pd.testing.assert_frame_equal(read_csv(tmp_path / f"{name}.csv"), table, check_dtype=False)
    for name in OF_THE_PAPER:
        for suffix, gap in (("csv", ","), ("md", " | ")):
            text = (tmp_path / f"{name}.{suffix}").read_text(encoding="utf-8")
            assert f"published{gap}paper" in text
            assert f"fresh{gap}controlled" in text
        latex = (tmp_path / f"{name}.tex").read_text(encoding="utf-8")
        assert latex.index("Published, paper protocol") < latex.index("Fresh, controlled protocol")


def test_a_caption_speaks_only_of_the_rows_that_are_there(tmp_path):
    for scores, has in ((published_scores(), (True, False)), (made_up_scores(), (False, True))):
        write_tables(table_specs(), main_tables(scores), tmp_path)
        for suffix in ("md", "tex"):
            text = (tmp_path / f"table1.{suffix}").read_text(encoding="utf-8")
            assert ("published" in text.lower(), "model-labelled" in text) == has
            assert "other audio" not in text


def test_names_stay_text(tmp_path):
    write_tables(table_specs(), main_tables(made_up_scores(["a_b|<i>\n50% \\x"])), tmp_path)
    for name in (*OF_THE_PAPER, "instrument_pairing"):
        assert r"a\_b\|\<i\> 50% \\x" in (tmp_path / f"{name}.md").read_text()
        latex = r"a\_b\textbar{}\textless{}i\textgreater{} 50\% \textbackslash{}x"
        assert latex in (tmp_path / f"{name}.tex").read_text().replace(r"\allowbreak{}", "")


def test_undefined_correlations_are_shown_and_counted():
    scores = made_up_scores()
    scores["effects"]["similarity"] = 0.1
    row = display(spec("table1"), main_tables(scores)["table1"]).iloc[0]
    assert list(row[["Positive slope", "Mean r", "Mean final delta", "No r"]]) == [
        "0.0%",
        "n/a",
        "0.0000",
        "12",
    ]
