"""What the image's WEIGHTS argument bakes in, checked without building it."""

import json
import os
import re
import subprocess
import sys
import sysconfig

import pytest

from reproduce.models import catalog
from tests.helpers import ROOT

DOCKER = ROOT / "docker"


def choose(weights):
    # -S hides every installed package, as the build has none yet at this step.
    command = [sys.executable, "-S", DOCKER / "choose.py", weights, catalog.__file__]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.fixture
def pins(tmp_path):
    """Runs pins.py beside only what its stage of the Dockerfile copies from the checkout."""
    stage = (ROOT / "Dockerfile").read_text().partition(" AS pins\n")[2].partition("\nFROM ")[0]
    for name in re.findall(r"^COPY (\w\S*) ", stage, re.MULTILINE):
        (tmp_path / (ROOT / name).name).symlink_to(ROOT / name)
    # -S hides an editable install of the checkout, and -P the folder that the link leads to.
    command = [sys.executable, "-S", "-P", tmp_path / "pins.py"]
    settings = {"PYTHONPATH": os.pathsep.join([str(tmp_path), sysconfig.get_path("purelib")])}
    return lambda models: json.loads(
        subprocess.check_output(command, input=models, text=True, env=os.environ | settings)
    )


@pytest.mark.parametrize(
    ("weights", "models"),
    [
        ("all", "laion-clap ms-clap muq-mulan openflam"),
        ("none", ""),
        ("openflam", "openflam"),
        ("ms-clap,laion-clap", "laion-clap ms-clap"),
        (" ms-clap, laion-clap  ms-clap", "laion-clap ms-clap"),
    ],
)
def test_weights_names_the_models(weights, models):
    assert choose(weights).stdout == f"{models}\n"


@pytest.mark.parametrize("weights", ["", "laion", "ms-clap,acoustic", "none,ms-clap"])
def test_a_wrong_name_lists_the_right_ones(weights):
    done = choose(weights)
    assert done.returncode == 1
    assert done.stderr == (
        f"WEIGHTS is '{weights}'. Choose all, none, or some of: "
        "laion-clap, ms-clap, muq-mulan, openflam.\n"
    )


def test_only_the_chosen_models_are_pinned(pins):
    chosen = pins("ms-clap\n")
    assert {pin["repo"] for pin in chosen["hub"]} == {"microsoft/msclap", "openai-community/gpt2"}
    assert len(chosen["recordings"]) == 3
    assert pins("\n") == {"hub": [], "recordings": []}
