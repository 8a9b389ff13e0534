import errno
import os
import shutil
import threading
import time
from functools import partial
from itertools import count
from pathlib import Path

import pandas as pd
import pytest

from reproduce.errors import InputError, ReproduceError
from reproduce.io.files import file_sha256
from reproduce.results.folder import altered_files, open_run, write_run, write_with_manifest
from reproduce.results.record import FreshRun, RunRecord, read_record
from reproduce.run.pipeline import prepare_folder
from tests.helpers import hold_open, snapshot

LABELS = dict.fromkeys(["model", "dataset", "stimuli", "weights"], "m")
FRESH = [FreshRun(experiment="effects", protocol="paper", crop_seed=0, not_covered=[], **LABELS)]


def write(folder, files, failure=None, **record):
    def fill(scratch):
        for name, text in files.items():
            (scratch / name).parent.mkdir(exist_ok=True)
            (scratch / name).write_text(text)
        if failure:
            raise failure

    return write_run(folder, RunRecord(**record), fill)


def run(folder, origin="fresh", **similarities):
    """A run with one score for each word, and files that show which run it is."""
    rows = pd.DataFrame(similarities.items(), columns=["descriptor", "similarity"])
    text = rows.assign(origin=origin, strength=1).to_csv(index=False)
    files = dict.fromkeys(["scores/effects.csv", "tables/table1.csv", "report.html"], text)
    return write(folder, files, fresh=FRESH if origin == "fresh" else [])


def top(folder):
    others = ("earlier/", ".timbre-reproduce-")
    return {name: data for name, data in snapshot(folder).items() if not name.startswith(others)}


def kept(folder):
    return [snapshot(each) for each in sorted(folder.glob("earlier/*"))]


def test_a_run_removes_its_stale_files_and_keeps_what_the_user_wrote(tmp_path):
    write(tmp_path, {"tables/old.csv": "1", "tables/edited.csv": "1", "tables/both.csv": "1"})
    (tmp_path / "tables/edited.csv").write_text("mine")
    (tmp_path / "tables/both.csv").write_text("mine")
    (tmp_path / "tables/notes.txt").write_text("mine")
    write(tmp_path, {"tables/both.csv": "2"})
    mark = file_sha256(tmp_path / "tables/notes.txt")[:8]
    kept = ["notes.txt", f"edited.edited-{mark}.csv", f"both.edited-{mark}.csv"]
    assert snapshot(tmp_path / "tables") == {"both.csv": b"2"} | dict.fromkeys(kept, b"mine")


def test_a_run_leaves_a_users_hidden_files_alone(tmp_path):
    mine = {".lock": b"1", ".scratch/a": b"2", ".incoming/a": b"3", ".outgoing/a": b"4"}
    for name, content in mine.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    for similarity in (0.1, 0.1, 0.2):
        prepare_folder(tmp_path)
        run(tmp_path, warm=similarity)
    assert {name: data for name, data in snapshot(tmp_path).items() if name[0] == "."} == mine


@pytest.mark.parametrize(
    ("later", "is_kept"),
    [
        ({"warm": 0.1, "dark": 0.2}, False),
        ({"dark": 0.2 + 1e-9, "warm": 0.1, "soft": 0.3}, False),
        ({"warm": 0.1}, True),
        ({"warm": 0.1, "dark": -0.2}, True),  # retrained under its old name
        ({"warm": 0.1, "dark": 0.2, "origin": "published"}, True),
    ],
)
def test_an_earlier_run_is_kept_whole_if_it_has_scores_that_the_new_lacks(tmp_path, later, is_kept):
    run(tmp_path / "out", warm=0.1, dark=0.2)
    before = snapshot(tmp_path / "out")
    notes = run(tmp_path / "out", **later)
    run(tmp_path / "alone", **later)
    assert top(tmp_path / "out") == snapshot(tmp_path / "alone")
    assert kept(tmp_path / "out") == [before] * is_kept
    assert ["You may delete it" in line for line in notes] == [True] * is_kept


def test_each_earlier_run_gets_a_folder_and_published_scores_get_none(tmp_path):
    run(tmp_path, origin="published", soft=0.1)
    for similarity in (0.1, 0.2, 0.3):
        run(tmp_path, warm=similarity)
    assert len(kept(tmp_path)) == 2


def test_a_run_whose_scores_were_deleted_is_kept_for_its_tables(tmp_path):
    run(tmp_path, warm=0.1)
    shutil.rmtree(tmp_path / "scores")
    run(tmp_path, warm=0.1)
    assert "tables/table1.csv" in kept(tmp_path)[0]


def test_a_failure_while_writing_changes_nothing(tmp_path):
    write(tmp_path, {"a": "1"})
    before = snapshot(tmp_path)
    with pytest.raises(OSError, match="full"):
        write(tmp_path, {"a": "2"}, OSError("full"))
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("name", ["metrics.json", "tables/table1.tex", "figures", "earlier"])
def test_a_file_of_the_users_in_the_way_is_refused_before_the_work(tmp_path, name):
    run(tmp_path, warm=0.1)
    (tmp_path / "tables/notes.csv").write_text("in nobody's way")
    prepare_folder(tmp_path)
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=f"{name} was not written by an earlier run"):
        prepare_folder(tmp_path)


def test_a_file_that_appears_during_the_work_costs_neither_it_nor_the_run(tmp_path):
    (tmp_path / "metrics.json").write_text("mine")
    [note] = write(tmp_path, {"metrics.json": "ours"})
    assert (tmp_path / "metrics.json").read_text() == "ours"
    assert (tmp_path / note.split()[-1].rstrip(".")).read_text() == "mine"


def test_another_programs_run_json_is_refused(tmp_path):
    (tmp_path / "run.json").write_text('{"loss": 0.1}')
    with pytest.raises(InputError, match="not ours"):
        prepare_folder(tmp_path)


@pytest.mark.parametrize(("in_image", "remedy"), [("", "--out"), ("1", "docker run --gpus all")])
def test_an_unwritable_folder_names_the_remedy(tmp_path, monkeypatch, in_image, remedy):
    monkeypatch.setenv("REPRODUCE_IN_IMAGE", in_image)
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=remedy):
        prepare_folder(tmp_path / "file" / "results")


def killed_at_each_step(monkeypatch, folder, action):
    """Run `action`, and return copies of `folder` as a kill before each change would leave it."""
    copies, copying = [], False

    def copy_first(change, *arguments, **options):
        nonlocal copying
        if not copying:
            copying = True
            copies.append(shutil.copytree(folder, f"{folder}-{len(copies)}"))
            copying = False
        return change(*arguments, **options)

    with monkeypatch.context() as patch:
        for name in ("rename", "replace", "unlink", "mkdir", "rmdir"):
            patch.setattr(os, name, partial(copy_first, getattr(os, name)))
        action()
    return list(map(Path, copies))


@pytest.mark.parametrize(
    ("later", "old_age_s"),
    [({"dark": 0.2}, 0), ({"warm": 0.1, "dark": 0.2}, 60)],  # runs of one second share a date
)
def test_a_kill_at_any_step_mixes_nothing_and_loses_nothing(
    tmp_path, monkeypatch, later, old_age_s
):
    out = tmp_path / "out"
    run(out, warm=0.1)
    os.utime(out / "run.json", (time.time() - old_age_s,) * 2)
    old = snapshot(out)
    folders = killed_at_each_step(monkeypatch, out, lambda: run(out, **later))
    new, is_written, half_moved = top(out), False, 0
    for folder in folders:
        seen = top(folder)
        assert seen.items() <= old.items() or seen.items() <= new.items()
        if seen in (old, new, {}):
            assert bool(open_run(folder)) == bool(seen)
        else:
            half_moved += 1
            with pytest.raises(InputError, match="Move them back, or run again"):
                open_run(folder)
        is_written |= new in kept(folder)
        prepare_folder(folder)
        run(folder, soft=0.3)
        whole = [each for each in kept(folder) if each]
        assert all(each in (old, new) for each in whole)
        assert (new in whole) == is_written
        assert old in whole or ("warm" in later and seen == new)
    assert (is_written, half_moved >= 6) == (True, True)


def test_a_kill_at_any_step_keeps_an_edited_file(tmp_path, monkeypatch):
    out = tmp_path / "out"
    run(out, warm=0.1)
    (out / "report.html").write_text("mine")
    for folder in killed_at_each_step(monkeypatch, out, lambda: run(out, warm=0.1)):
        run(folder, warm=0.1)
        assert list(snapshot(folder).values()).count(b"mine") == 1


def export(folder, text, meanwhile=lambda: None):
    def fill(scratch):
        (scratch / "audio").mkdir()
        for name in ("audio/a.wav", "clips.csv"):
            (scratch / name).write_text(text)
        meanwhile()

    write_with_manifest(folder / "export.json", ["audio/a.wav", "clips.csv"], {}, fill)


def test_an_export_killed_at_any_step_mixes_nothing_and_can_be_repeated(tmp_path, monkeypatch):
    out = tmp_path / "out"
    export(out, "old")
    old = snapshot(out)
    for folder in killed_at_each_step(monkeypatch, out, lambda: export(out, "new")):
        assert top(folder).items() <= old.items() or top(folder).items() <= top(out).items()
        export(folder, "new")
        assert snapshot(folder) == snapshot(out)


def test_a_file_that_is_edited_during_an_export_is_kept(tmp_path):
    export(tmp_path, "old")
    export(tmp_path, "new", lambda: (tmp_path / "clips.csv").write_text("mine"))
    assert [path.read_text() for path in sorted(tmp_path.glob("clips.*"))] == ["new", "mine"]


@pytest.mark.parametrize("fails_at", range(1, 9))  # four files move out, and four move in
def test_a_disk_that_fills_during_the_moves_costs_neither_run(tmp_path, monkeypatch, fails_at):
    run(tmp_path / "new", dark=0.2)
    run(tmp_path / "out", warm=0.1)
    old, new = snapshot(tmp_path / "out"), snapshot(tmp_path / "new")
    moves, real_move = count(), shutil.move

    def move(*paths):
        if next(moves) == fails_at:
            raise OSError(errno.ENOSPC, "No space left")
        real_move(*paths)

    monkeypatch.setattr(shutil, "move", move)
    with pytest.raises(ReproduceError, match=r"(?s)No space left.*is unchanged"):
        run(tmp_path / "out", dark=0.2)
    assert (top(tmp_path / "out"), kept(tmp_path / "out")) == (old, [new])


@pytest.mark.parametrize("name", ["run.json", "tables/table1.csv", "report.html"])
def test_a_file_that_is_open_in_excel_costs_neither_run(tmp_path, monkeypatch, name):
    run(tmp_path, warm=0.1)
    before = top(tmp_path)
    hold_open(monkeypatch, tmp_path / name)
    with pytest.raises(ReproduceError, match=f"(?s){name}.*Close any program.*is unchanged"):
        run(tmp_path, warm=0.2)
    assert top(tmp_path) == before
    [new] = tmp_path.glob("earlier/*")
    assert altered_files(new, read_record(new), read_record(new).files) == {}
    assert b"0.2" in snapshot(new)["report.html"]


def test_runs_into_one_folder_take_turns_and_all_are_kept(tmp_path):
    runs = [threading.Thread(target=run, args=[tmp_path], kwargs={f"w{n}": 0.1}) for n in range(4)]
    for step in (threading.Thread.start, threading.Thread.join):
        for each in runs:
            step(each)
    folders = [tmp_path, *tmp_path.glob("earlier/*")]
    assert len({(folder / "report.html").read_text() for folder in folders}) == 4
    for folder in folders:
        record = open_run(folder)
        assert altered_files(folder, record, record.files) == {}


def test_a_record_cannot_make_a_run_delete_outside_its_folder(tmp_path):
    outside, folder = tmp_path / "thesis.tex", tmp_path / "results"
    outside.write_text("mine")
    folder.mkdir()
    record = RunRecord(files={"../thesis.tex": file_sha256(outside)})
    (folder / "run.json").write_text(record.model_dump_json())
    write(folder, {"a": "1"})
    assert outside.exists()


def test_a_newer_format_is_named(tmp_path):
    (tmp_path / "run.json").write_text('{"format_version": 99}')
    with pytest.raises(InputError, match="newer release"):
        read_record(tmp_path)
