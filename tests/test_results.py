from pathlib import Path

import pytest

from reproduce.errors import InputError
from reproduce.files import file_sha256
from reproduce.record import FreshRun, NotRun, Record, read_record
from reproduce.results import check_writable, replacing
from tests.helpers import snapshot


def write(folder, files, failure=None, **record):
    with replacing(folder, Record(**record)) as scratch:
        for name, text in files.items():
            (scratch / name).parent.mkdir(exist_ok=True)
            (scratch / name).write_text(text)
        if failure:
            raise failure


def test_a_run_removes_its_stale_files_and_keeps_what_the_user_wrote(tmp_path):
    write(tmp_path, {"tables/old.csv": "1", "tables/edited.csv": "1", "tables/both.csv": "1"})
    (tmp_path / "tables/edited.csv").write_text("mine")
    (tmp_path / "tables/both.csv").write_text("mine")
    (tmp_path / "tables/notes.txt").write_text("mine")
    write(tmp_path, {"tables/both.csv": "2"})
    mark = file_sha256(tmp_path / "tables/notes.txt")[:8]
    kept = ["notes.txt", f"edited.edited-{mark}.csv", f"both.edited-{mark}.csv"]
    assert snapshot(tmp_path / "tables") == {"both.csv": b"2"} | dict.fromkeys(kept, b"mine")


def test_a_failed_runs_files_go_once_a_run_has_all_that_it_scored(tmp_path):
    labels = dict.fromkeys(["model", "dataset", "stimuli", "weights"], "m")
    fresh = [
        FreshRun(experiment="effects", protocol="paper", crop_seed=0, not_covered=[], **labels)
    ]
    files, gaps = {"tables/a.csv": "1", "b": "1"}, [NotRun(what="n", why="")]
    write(tmp_path / "incomplete", files, fresh=fresh, not_run=gaps)
    write(tmp_path, files)
    assert len(snapshot(tmp_path / "incomplete")) == 3
    write(tmp_path, files, fresh=fresh)
    assert not (tmp_path / "incomplete").exists()

    write(tmp_path / "incomplete", files, not_run=gaps)
    (tmp_path / "incomplete/b").write_text("mine")
    write(tmp_path, files)
    assert snapshot(tmp_path / "incomplete") == {"b": b"mine"}


def test_a_failure_while_writing_changes_nothing(tmp_path):
    write(tmp_path, {"a": "1"})
    before = snapshot(tmp_path)
    with pytest.raises(OSError, match="full"):
        write(tmp_path, {"a": "2"}, OSError("full"))
    assert snapshot(tmp_path) == before


def test_a_file_of_the_users_is_never_overwritten(tmp_path):
    (tmp_path / "metrics.json").write_text("mine")
    with pytest.raises(InputError, match="not written by an earlier run"):
        write(tmp_path, {"a": "1", "metrics.json": "ours"})
    assert snapshot(tmp_path) == {"metrics.json": b"mine"}


def test_another_programs_run_json_is_refused(tmp_path):
    (tmp_path / "run.json").write_text('{"loss": 0.1}')
    with pytest.raises(InputError, match="not ours"):
        check_writable(tmp_path)


@pytest.mark.parametrize(("in_image", "remedy"), [("", "--out"), ("1", "docker run --gpus all")])
def test_an_unwritable_folder_names_the_remedy(tmp_path, monkeypatch, in_image, remedy):
    monkeypatch.setenv("REPRODUCE_IN_IMAGE", in_image)
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=remedy):
        check_writable(tmp_path / "file" / "results")


def test_a_run_stopped_among_its_moves_does_not_block_the_next(tmp_path, monkeypatch):
    real = Path.replace

    def stop_at_b(self, target):
        if target.name == "b":
            raise KeyboardInterrupt
        return real(self, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", stop_at_b)
        with pytest.raises(KeyboardInterrupt):
            write(tmp_path, {"a": "1", "b": "1"})
    write(tmp_path, {"a": "2", "b": "2"})
    assert set(snapshot(tmp_path)) == {"a", "b", "run.json"}


def test_a_record_cannot_make_a_run_delete_outside_its_folder(tmp_path):
    outside, folder = tmp_path / "thesis.tex", tmp_path / "results"
    outside.write_text("mine")
    folder.mkdir()
    record = Record(files={"../thesis.tex": file_sha256(outside)})
    (folder / "run.json").write_text(record.model_dump_json())
    write(folder, {"a": "1"})
    assert outside.exists()


def test_a_newer_format_is_named(tmp_path):
    (tmp_path / "run.json").write_text('{"format_version": 99}')
    with pytest.raises(InputError, match="newer release"):
        read_record(tmp_path)
