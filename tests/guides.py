"""Follow a guide in docs/ as its reader would: save its files, and run its commands and code."""

import re
import runpy
import shlex
import shutil
import subprocess
from pathlib import Path
from unittest import mock

from tests.helpers import ROOT, call

BLOCK = re.compile(r"([^\n]*)\n\n```(\w+)\n(.*?)```", re.S)
# Commands whose numbers come from the suite, of which tests have only a small one.
ON_THE_SUITE = {"suite", "tune", "compare", "leaderboard"}


def blocks(page):
    """Yield each block's language, text, and the file that the sentence before it names, if any."""
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    for sentence, language, code in BLOCK.findall(text.replace("```\n\n```", "```\n\n\n```")):
        named = re.search(r"`([\w.]+\.\w+)`:$", sentence)
        yield language, code, named and named[1]


def save_files(page):
    """Write the files of `page` into the current folder. A second block adds to its file."""
    files = {}
    for _, code, name in blocks(page):
        files[name] = files.get(name, "") + code
    for name in files.keys() - {None}:
        Path(name).write_text(files[name], encoding="utf-8")


def shows(said, shown):
    """Assert that each line of `shown` starts a line of `said`, apart from spacing."""
    lines = [line.split() for line in said.splitlines()]
    for words in map(str.split, shown):
        assert words in [line[: len(words)] for line in lines], " ".join(words)


def follow(capsys, page):
    """Run all of `page` in the current folder, and return the number of commands and scripts."""
    save_files(page)
    count, said, command = 0, "", ""
    for language, code, name in blocks(page):
        if name:
            continue
        if language == "python":
            exec(code, {})
            count += 1
        elif language == "text":
            shows(said, code.splitlines()[: 1 if command in ON_THE_SUITE else None])
        elif language == "sh":
            for line in code.splitlines():
                program, command, *options = shlex.split(line, comments=True)
                assert program in ("reproduce", "python", "pdflatex"), line
                if program == "reproduce":
                    done = call(capsys, command, *options)
                    assert done.status <= line.endswith("# exits 1"), (line, done.err)
                    said = done.out
                elif program == "python":
                    with mock.patch("sys.argv", [command, *options]):
                        runpy.run_path(command, run_name="__main__")
                elif shutil.which(program):
                    run = [program, "-interaction=nonstopmode", command]
                    subprocess.run(run, check=True, capture_output=True)
                count += 1
    return count
