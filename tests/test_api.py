"""Each name in docs/api.md exists, and has an example that runs."""

import doctest
import pkgutil
import re

import pytest

from tests.helpers import ROOT

PAGE = (ROOT / "docs/api.md").read_text(encoding="utf-8")
NAMES = re.findall(r"^\| `([\w.]+)` \|", PAGE, re.M)


def test_the_pages_own_example_runs(capsys):
    assert len(NAMES) == 17
    exec(re.search("```python\n(.*?)```", PAGE, re.S)[1], {})
    assert "mean_pearson" in capsys.readouterr().out


# The example of `load_tuned` needs a file, so tests/tuning has it.
@pytest.mark.parametrize("name", [name for name in NAMES if name != "reproduce.load_tuned"])
def test_the_example_in_a_docstring_is_right(name, request):
    if name == "reproduce.evaluate_suite":
        request.getfixturevalue("golden_cache")
    runner = doctest.DocTestRunner()
    for test in doctest.DocTestFinder().find(pkgutil.resolve_name(name), name):
        runner.run(test)
    assert runner.tries > runner.failures == 0
