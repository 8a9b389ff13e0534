"""Kills, races and disks that fail, in real processes."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers import ROOT, call, snapshot

pytestmark = pytest.mark.quick
CLIPS = 3 * (1 + 2 * 5)
TRIES = 3  # of a run's first clip, to see that the encoder repeats itself
MAIN = "from tests import quick; quick.leave_out(setattr); import reproduce.__main__"
FACTORY = """
import os, signal, time
from pathlib import Path
from tests.helpers import Toy

class Logged(Toy):
    fingerprint = "1"

    def embed_audio(self, clips):
        if len(self.clips) == int(os.environ.get("KILL_AT", -1)):
            os.kill(os.getpid(), signal.SIGKILL)
        log = Path(os.environ["LOG"])
        with log.open("a") as file:
            print(os.getpid(), file=file)
        for _ in range(600):  # hold this clip until the other run has taken one of its own
            if len(set(log.read_text().split())) >= int(os.environ.get("RUNS", 1)):
                break
            time.sleep(0.1)
        return super().embed_audio(clips)
"""


@pytest.fixture
def arguments(tmp_path, monkeypatch):
    (tmp_path / "logged.py").write_text(FACTORY)
    monkeypatch.setenv("LOG", str(tmp_path / "log"))
    return ["effects", "--words", "bright,dark", "--model", f"{tmp_path}/logged.py:Logged", "--out"]


def start(arguments, out, **env):
    command = [sys.executable, "-c", MAIN, *arguments, out]
    return subprocess.Popen(command, cwd=ROOT, env=os.environ | env, stdout=subprocess.DEVNULL)


def embedded_by():
    return Path(os.environ["LOG"]).read_text().split()


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_killed_run_resumes_with_only_what_is_missing(arguments, tmp_path, capsys, monkeypatch):
    assert start(arguments, tmp_path / "resumed", KILL_AT="15").wait() == -9
    assert len(embedded_by()) == 15
    assert call(capsys, *arguments, tmp_path / "resumed").status == 0
    assert len(embedded_by()) == CLIPS + 2 * TRIES + 1  # one more checks the fingerprint
    monkeypatch.setenv("REPRODUCE_CACHE", str(tmp_path / "cold"))
    call(capsys, *arguments, tmp_path / "whole")
    assert snapshot(tmp_path / "resumed") == snapshot(tmp_path / "whole")


def test_two_runs_share_one_cache_and_the_work(arguments, tmp_path):
    runs = [start(arguments, tmp_path / name, RUNS="2") for name in "ab"]
    assert [run.wait() for run in runs] == [0, 0]
    assert snapshot(tmp_path / "a") == snapshot(tmp_path / "b")
    assert (len(embedded_by()), len(set(embedded_by()))) == (CLIPS + 2 * (TRIES + 1), 2)


@pytest.mark.quick(page=True)
def test_a_failing_disk_is_named_and_leaves_earlier_results_whole(
    arguments, tmp_path, capsys, monkeypatch, cache
):
    out = tmp_path / "out"
    call(capsys, *arguments, out)
    before, entries = snapshot(out), snapshot(cache)

    def full_after_half(path, **arrays):
        Path(path).write_bytes(b"PK")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path))

    def read_only(*_, **__):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    for target, failure, words, status, cause in [
        ("numpy.savez", full_after_half, "warm", 1, "No space left"),
        (
            "reproduce.run.pipeline.write_page",
            lambda folder, *_: full_after_half(folder / "report.html"),
            "dark",
            1,
            "No space left",
        ),
        ("tempfile.TemporaryFile", read_only, "dark", 2, "Read-only"),
    ]:
        with monkeypatch.context() as patch:
            patch.setattr(target, failure)
            result = call(capsys, *arguments, out, "--words", words)
        assert (result.status, cause in result.err) == (status, True)
        assert snapshot(out) == before
        assert entries.items() <= snapshot(cache).items()
        assert not list(cache.rglob(".partial*"))
