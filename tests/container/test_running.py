"""The image without weights, run as its users run it."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from reproduce.models.catalog import CATALOG
from tests.container.engine import CHECKOUT, ENGINE, OFFLINE, STRANGER, engine, own_user, run

ACOUSTIC = ("all", "--model=acoustic", "--sources=bundled")


@pytest.fixture(scope="session")
def standins(image, tmp_path_factory):
    """A hub cache of stand-ins: CONTAINER_STANDINS, or else written with the image's libraries."""
    if ready := os.environ.get("CONTAINER_STANDINS"):
        yield Path(ready).resolve()
        return
    hub = tmp_path_factory.mktemp("hub")
    hub.chmod(0o755)  # pytest makes it private
    # Three tokenizers are downloaded, unless this user's hub cache has them.
    home = Path(os.environ.get("HF_HOME", "~/.cache/huggingface")).expanduser()
    tokenizers = Path(os.environ.get("HF_HUB_CACHE", home / "hub"))
    tokenizers.mkdir(parents=True, exist_ok=True)
    settings = [f"--env={name}" for name in os.environ if name.startswith("HF_HUB_")]
    run(
        *(*settings, "--env=HF_HUB_CACHE=/weights", "--network=host"),
        *(own_user(), f"-v={hub}:/hub", f"-v={tokenizers}:/weights"),
        *(f"-v={CHECKOUT / 'tests'}:/tests:ro", "--entrypoint=python"),
        *(image, "-m", "tests.standins.hub", "/hub"),
    )
    yield hub
    shutil.rmtree(hub)


def test_a_bare_run_prints_the_tables_and_names_what_it_lacks(image):
    output = run(OFFLINE, image, "all", status=1)
    assert "Table 1" in output
    assert "Not run: Experiment 1 on ccmusic" in output
    assert "Not run: Experiment 2 on recordings" in output
    assert all(f"Not run: {name}. Its weights" in output for name in CATALOG)
    assert "Error" not in output


def test_offline_each_missing_download_gets_one_line(image):
    wanted = [*(f"--model={name}" for name in CATALOG), "--dataset=ccmusic", "--sources=recordings"]
    lines = run(OFFLINE, image, "fetch", *wanted, status=1).splitlines()
    assert len(lines) == len(wanted)
    assert all(": no connection to " in line for line in lines)


def test_the_acoustic_model_passes_verify_offline(image, tmp_path):
    options = (OFFLINE, own_user(), f"-v={tmp_path}:/results")
    # CCMusic, the default data set here, would need the network.
    (tmp_path / "study.yaml").write_text("datasets: []")
    run(*options, image, *ACOUSTIC, "--study=/results/study.yaml")
    fresh = json.loads((tmp_path / "run.json").read_bytes())["fresh"]
    assert {each["protocol"] for each in fresh} == {"paper", "controlled"}
    run(*options, image, "verify", "/results")


def test_the_suite_runs_with_its_downloads_mounted_and_passes_verify(image, tmp_path, mirror):
    options = (OFFLINE, own_user(), f"-v={tmp_path}:/results")
    data = (f"-v={mirror}:/mirror:ro", "--env=REPRODUCE_MIRROR=/mirror")
    assert "Semantic FM" in run(*options, *data, image, "suite", "--model=acoustic")
    run(*options, image, "verify", "/results", "--strict")


@pytest.mark.parametrize("name", CATALOG)
def test_each_library_embeds_audio_and_text_offline(image, standins, name):
    [checkpoint] = standins.glob(f"*/snapshots/*/{CATALOG[name].checkpoint.names[0]}")
    model = f"{name}=/weights/{checkpoint.relative_to(standins)}"
    output = run(OFFLINE, STRANGER, f"-v={standins}:/weights:ro", image, "check", model)
    assert "ok     parity with its library" in output
    assert "ok     not collapsed" in output


def test_the_default_user_is_not_root(image):
    assert run(OFFLINE, "--entrypoint=id", image, "-u").split()[-1] == "1000"


def test_an_unwritable_result_folder_prints_the_command_that_works(image, tmp_path):
    tmp_path.chmod(0o755)
    output = run(OFFLINE, STRANGER, f"-v={tmp_path}:/results", image, "all", status=2)
    assert (
        'mkdir -p results && docker run --gpus all --user "$(id -u):$(id -g)" '
        '-v "$PWD/results:/results" reproduce all'
    ) in output.splitlines()


def test_ctrl_c_stops_a_run(image):
    name = f"reproduce-interrupted-{os.getpid()}"
    command = [ENGINE, "run", f"--name={name}", OFFLINE, STRANGER, image, *ACOUSTIC]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline()  # the plan, so the work has begun
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 128 + signal.SIGINT
        finally:
            engine("rm", "--force", name)
