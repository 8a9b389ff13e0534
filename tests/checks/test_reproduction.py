"""The main job, whole, against the golden values."""

import shutil

import pandas as pd
import pytest

import reproduce
from reproduce.checks import golden
from reproduce.datasets.published import published_tables
from reproduce.io.files import file_sha256
from reproduce.io.tabular import read_csv, write_csv
from reproduce.models.acoustic import AcousticEncoder
from reproduce.results.record import FreshRun, read_record
from reproduce.run.pipeline import output_names
from tests.guides import blocks, shows
from tests.helpers import SMALL, call, snapshot, verify_folder


@pytest.mark.figures
def test_the_default_run_matches_the_golden_values(capsys, tmp_path):
    result = call(capsys, "all", "--out", tmp_path)
    assert result.status == 0
    lines = (result.out + result.err).replace(str(tmp_path), "results").splitlines()
    assert (len(lines) <= 60, max(map(len, lines)) <= 80) == (True, True)
    assert result.out.endswith(
        f"&& reproduce all --out {tmp_path}\nReport: {tmp_path}/report.html\n"
    )
    ending, table, verified = (
        code for language, code, _ in blocks("reproducing.md") if language == "text"
    )
    shows(result.out.replace(str(tmp_path), "results"), [*ending.splitlines(), *table.splitlines()])
    shows(call(capsys, "verify", tmp_path).out, verified.splitlines())
    scores = read_csv(tmp_path / "scores/effects.csv")
    sizes = scores.groupby(["origin", "protocol", "model"]).size()
    assert sizes.tolist() == [720] * 6
    assert set(sizes["fresh"].index) == {("paper", "acoustic"), ("controlled", "acoustic")}
    verdict = verify_folder(tmp_path)
    assert verdict.passed, verdict.failures
    assert not verdict.unchecked
    assert read_record(tmp_path).files.keys() <= set(output_names())


@pytest.mark.quick(full_clips=True)
def test_the_real_recordings_match_the_golden_values(capsys, tmp_path, golden_cache):
    assert call(capsys, "effects", "--sources", "recordings", "--out", tmp_path).status == 0
    verdict = verify_folder(tmp_path)
    assert verdict.passed, verdict.failures


@pytest.mark.quick
def test_the_baseline_hears_brightness_in_a_real_listening_study(capsys, tmp_path, golden_cache):
    assert call(capsys, "instruments", "--dataset", "semantic-fm", "--out", tmp_path).status == 0
    table = read_csv(tmp_path / "tables/descriptors.csv").set_index("descriptor")
    assert table["n"].tolist() == [364] * 27
    assert table.loc["bright", "pearson"] >= 0.45
    assert verify_folder(tmp_path).passed
    # A rated set gets the suite's formula.
    [rated] = read_csv(tmp_path / "tables/instrument_pairing.csv").to_dict("records")
    [task] = reproduce.evaluate_suite(AcousticEncoder(), tasks="semantic-fm").to_dict("records")
    for name in ("accuracy", "low", "high"):
        assert rated[name] == pytest.approx(task[name])


@pytest.fixture(scope="module")
def first_paper(tmp_path_factory):
    return tmp_path_factory.mktemp("first") / "paper"


@pytest.fixture
def paper(capsys, tmp_path, monkeypatch, first_paper):
    """A copy of what `reproduce paper` wrote, for tests marked `quick`."""

    def write_figure(folder, *rest):
        (folder / "figures").mkdir()
        (folder / "figures/figure4.pdf").write_bytes(b"%PDF")

    monkeypatch.setattr("reproduce.run.pipeline.write_page", write_figure)
    if not first_paper.exists():
        assert call(capsys, "paper", "--out", first_paper).status == 0
    return shutil.copytree(first_paper, tmp_path / "paper")


def change(folder, table, edit):
    """As if the run had written another table, so that only its values can fail."""
    name, record = f"tables/{table}.csv", read_record(folder)
    write_csv(edit(read_csv(folder / name)), folder / name)
    record.files[name] = file_sha256(folder / name)
    (folder / "run.json").write_text(record.model_dump_json())


@pytest.mark.quick
def test_files_must_be_as_the_run_wrote_them(capsys, paper):
    for path in (*paper.glob("*/*.csv"), *paper.glob("*/*.tex"), paper / "run.json"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))  # as Git may
    done = call(capsys, "verify", paper, "--strict")
    assert done.status == 0
    assert "did not run: laion-clap, ms-clap, muq-mulan, openflam." in done.out
    for name, content, fault, status in [
        ("scores/effects.csv", None, "is missing", 1),
        ("tables/table1.tex", b"0.9", "has changed", 1),
        ("tables/axes.csv", b"r\n0.9", "is not in run.json", 1),
        ("figures/figure4.pdf", None, "is missing", 0),
    ]:
        copy = shutil.copytree(paper, paper.with_name(name.replace("/", "-")))
        (copy / name).write_bytes(content) if content else (copy / name).unlink()
        done = call(capsys, "verify", copy)
        assert (done.status, f"{name} {fault}" in done.out) == (status, True)
        assert call(capsys, "verify", copy, "--strict").status == 1


@pytest.mark.quick
def test_the_paper_is_rebuilt_and_every_kind_of_change_is_caught(capsys, paper):
    verdict = verify_folder(paper)
    assert verdict.passed
    assert verdict.compared["table"].isin(["table1", "table2"]).sum() == 60
    assert verdict.compared["kind"].value_counts()[golden.PRINTED] == 100
    for table, edit, status in [
        ("table1", lambda t: t.assign(mean_pearson=t.mean_pearson + 0.001), "differs"),
        ("table2", lambda t: t.assign(mean_spearman=float("nan")), "differs"),
        ("table2", lambda t: t.iloc[1:], "missing"),
        ("table1", lambda t: t.drop(columns="mean_pearson"), "missing"),
        ("table1", lambda t: t.assign(origin="fresh"), "missing"),
        ("table1", lambda t: t.iloc[[0, 1, 2, 3, 3]].assign(model=[*t.model, "x"]), "not in run"),
        ("ranking", lambda t: t.assign(rank=t["rank"] + 1), "differs"),
        ("ranking", lambda t: t.drop(columns="origin"), "missing"),
        ("descriptors", lambda t: t.assign(pearson=-t.pearson), "differs"),
        ("profile_summary", lambda t: t.assign(positive=t.positive + 1), "differs"),
        ("profile_summary", lambda t: t.assign(sd_pearson=t.sd_pearson + 2e-6), "differs"),
    ]:
        copy = shutil.copytree(paper, paper.with_name("copy"), dirs_exist_ok=True)
        change(copy, table, edit)
        result = call(capsys, "verify", copy)
        assert (result.status, status in result.out) == (1, True)


@pytest.mark.quick
def test_figure_3_and_the_verdict_follow_from_the_instruments(capsys, paper, monkeypatch):
    assert len(read_csv(paper / "tables/profiles.csv").query("origin == 'published'")) == 4 * 61
    tables = published_tables()
    tables["profiles"].loc[0, "pearson"] *= -1
    monkeypatch.setattr("reproduce.run.pipeline.published_tables", lambda: tables)
    done = call(capsys, "paper", "--out", paper)
    assert (done.status, "Differs from the paper: 98 of its 100" in done.out) == (0, True)
    failures = verify_folder(paper).failures
    assert set(failures["metric"]) == {"positive", "mean_pearson", "sd_pearson"}


@pytest.mark.quick
def test_fresh_ccmusic_correlations_are_shown_beside_the_published_and_not_judged(capsys, paper):
    runs = [
        FreshRun(
            experiment="instruments",
            protocol="paper",
            model=model,
            dataset="ccmusic",
            stimuli="made up",
            weights="",
            crop_seed=0,
            not_covered=[],
        )
        for model in ("laion-clap", "laion-clap@0123")
    ]
    record = read_record(paper).model_copy(update={"fresh": runs})
    (paper / "run.json").write_text(record.model_dump_json())
    made_up = {"origin": "fresh", "model": [run.model for run in runs], "pearson": 0.5}
    change(paper, "descriptors", lambda t: pd.concat([t, t.iloc[[0, 0]].assign(**made_up)]))
    change(paper, "profiles", lambda t: pd.concat([t, t.iloc[[0, 0]].assign(**made_up)]))
    assert verify_folder(paper).beside_published.to_numpy().tolist() == [
        ["laion-clap", "bright", 0.22, 0.5, 0.28],
        ["laion-clap", "chinese/gao_hu", 0.602, 0.5, -0.102],
    ]
    result = call(capsys, "verify", paper)
    assert (result.status, "not judged" in result.out) == (0, True)


@pytest.mark.quick
def test_nothing_to_compare_fails(capsys, tmp_path):
    assert call(capsys, "verify", tmp_path).status == 1
    call(capsys, "effects", *SMALL, "--out", tmp_path)
    result = call(capsys, "verify", tmp_path)
    assert result.status == 1
    assert "Unchecked, having no golden values: acoustic, controlled, bundled" in result.out


@pytest.mark.quick(full_clips=True)
def test_an_unchecked_run_fails_only_if_strict_and_can_leave_a_candidate(capsys, tmp_path):
    out, summary, candidate = tmp_path / "out", tmp_path / "summary.md", tmp_path / "new.csv"
    call(capsys, "all", *SMALL, "--out", out)
    assert call(capsys, "verify", out, "--strict").status == 1
    assert call(capsys, "verify", out, "--candidate", candidate, "--markdown", summary).status == 0
    assert "new.csv holds this run's values as a candidate" in summary.read_text()
    assert call(capsys, "verify", out, "--strict", "--golden", candidate).status == 0
    change(out, "table1", lambda t: t.assign(mean_pearson=0.5))
    assert call(capsys, "verify", out, "--markdown", summary).status == 1
    assert "| 0.354 | 0.5 | 0.0005 | differs |" in summary.read_text()


@pytest.mark.quick
def test_only_update_records_fresh_values(capsys, tmp_path):
    out, values = tmp_path / "out", ["--golden", tmp_path / "golden.csv"]
    shipped = snapshot(golden.FRESH_VALUES.parent)
    call(capsys, "effects", *SMALL, "--out", out)
    assert call(capsys, "verify", out, "--update", *values).status == 0
    change(out, "table1", lambda t: t.assign(mean_final_delta=t.mean_final_delta + 1e-5))
    assert call(capsys, "verify", out, *values).status == 1
    assert call(capsys, "verify", out, *values).status == 1
    assert call(capsys, "verify", out, "--update", *values).status == 0
    assert snapshot(golden.FRESH_VALUES.parent) == shipped


@pytest.mark.quick
def test_update_cannot_change_the_papers_values(capsys, paper):
    assert call(capsys, "verify", paper, "--update").status == 2
