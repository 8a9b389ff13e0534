import gc
import os
import time
from pathlib import Path

import pytest
from hypothesis import settings

from reproduce.embedding.batching import KEPT
from tests import quick
from tests.helpers import STARTUP

pytest_plugins = ["tests.serving", "tests.small_suite", "tests.small_training"]
pytest.register_assert_rewrite("tests.datasets.ccmusic_copy")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

MIRROR = os.environ.get("REPRODUCE_MIRROR")


def pytest_configure(config):
    config.addinivalue_line("markers", "quick(**keep): short clips, main tables and no page")
    config.addinivalue_line("markers", "silent: a page whose players have no sound")
    gc.set_threshold(100_000)  # as in STARTUP, which comes too late for this process
    paths = [str(STARTUP), os.environ.get("PYTHONPATH")]
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))


@pytest.fixture(autouse=True, scope="module")
def frozen_imports():
    """Spare the garbage collection that ends every run from searching the imported modules."""
    gc.collect()
    gc.freeze()


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    """Every test starts with an empty cache, no kept clips and no mirror."""
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("REPRODUCE_CACHE", str(folder))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
    monkeypatch.delenv("REPRODUCE_MIRROR", raising=False)
    KEPT.clear()
    return folder


@pytest.fixture(autouse=True)
def figures_on_request(request, monkeypatch):
    """Figures take most of a small run's time, so only tests marked `figures` draw them."""
    if not request.node.get_closest_marker("figures"):
        monkeypatch.setattr("reproduce.report.figures.draw_figures", lambda specs, tables: {})


@pytest.fixture(autouse=True)
def quick_on_request(request, monkeypatch):
    """A test's own `quick` marker replaces that of its module."""
    if marker := request.node.get_closest_marker("quick"):
        quick.leave_out(monkeypatch.setattr, **marker.kwargs)


@pytest.fixture(autouse=True)
def silent_on_request(request, monkeypatch):
    if request.node.get_closest_marker("silent"):
        quick.silence(monkeypatch.setattr)


@pytest.fixture
def waits(monkeypatch):
    """The pauses between attempts, which are noted and not taken."""
    asked = []
    monkeypatch.setattr(time, "sleep", asked.append)
    return asked


@pytest.fixture
def mirror(cache, monkeypatch):
    """The real upstream files, for tests that cannot do without them."""
    if not MIRROR:
        pytest.skip("REPRODUCE_MIRROR is not set")
    monkeypatch.setenv("REPRODUCE_MIRROR", MIRROR)
    return Path(MIRROR)


@pytest.fixture
def golden_cache(mirror, cache, monkeypatch):
    """The mirror, and any cache that .ci/run shares so that each real clip is embedded once."""
    folder = Path(os.environ.get("GOLDEN_CACHE", cache))
    monkeypatch.setenv("REPRODUCE_CACHE", str(folder))
    return folder
