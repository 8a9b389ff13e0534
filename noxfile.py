"""Every check, as CI runs it. Bare `nox` runs lint, types and tests."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

import nox

nox.options.sessions = ["lint", "types", "tests"]
nox.options.default_venv_backend = "uv|virtualenv"

PROJECT = nox.project.load_toml("pyproject.toml")
MODELS_LOCK = "requirements/models.txt"
LOCK_PYTHON = "3.11"
RESULTS = {"all": "results", "suite": "results/suite"}  # where each command writes in CI
TEXT_MODEL = "sentence-transformers/all-mpnet-base-v2"
WHISPER = "examples/whisper_encoder.py:Whisper"


def group(name: str) -> tuple[str, ...]:
    return nox.project.dependency_groups(PROJECT, name)


@nox.session
def lint(session: nox.Session) -> None:
    """Ruff on all code, and the direction of imports."""
    session.install(*group("lint"))
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("lint-imports", "--no-cache")


@nox.session
def types(session: nox.Session) -> None:
    """Strict mypy on the source."""
    session.install("-e", ".", *group("types"))
    session.run("mypy")


@nox.session
def tests(session: nox.Session) -> None:
    """The tests of the base install."""
    session.install("-e", ".", *group("test"))
    session.run("pytest", "--numprocesses=2", "--dist=worksteal", *session.posargs)


@nox.session
def dvc(session: nox.Session) -> None:
    """The pipeline, with the real DVC."""
    session.install("-e", ".[dvc]", "pytest", "hypothesis")  # with pyarrow, each stage is slower
    session.run("pytest", "tests/cli/dvc", *session.posargs)


@nox.session
def container(session: nox.Session) -> None:
    """Build the image without weights and run it, with the engine in CONTAINER_ENGINE."""
    session.install("-e", ".", *group("test"))
    session.run("pytest", "tests/container", *session.posargs)


@nox.session(python=False)
def image(session: nox.Session) -> None:
    """Build the image with the real weights, check each model offline, and run the suite."""
    engine = os.environ.get("CONTAINER_ENGINE", "docker")
    session.run(engine, "build", "--tag", "reproduce", ".")
    for model in ("laion-clap", "ms-clap", "muq-mulan", "openflam"):
        session.run(engine, "run", "--rm", "--network", "none", "reproduce", "check", model)
    session.run(engine, "run", "--rm", "reproduce", "suite", "--task", "semantic-fm")


@nox.session(python=False)
def infrastructure(session: nox.Session) -> None:
    """Lint the workflows and the Dockerfile. Needs actionlint and hadolint on PATH."""
    session.run("actionlint")
    session.run("hadolint", "Dockerfile")


@nox.session
def golden(session: nox.Session) -> None:
    """The default run and the suite, from a cold cache, against the golden values."""
    session.install("-e", ".")
    with TemporaryDirectory() as cache:
        for command, out in RESULTS.items():
            session.run("reproduce", command, "--out", out, env={"REPRODUCE_CACHE": cache})
            session.run("reproduce", "verify", out, "--strict", "--markdown", job_summary(session))


@nox.session(python=LOCK_PYTHON)
def tuned(session: nox.Session) -> None:
    """`acoustic` tuned with the real text model, from a cold cache, against the golden values."""
    install_models(session)
    with TemporaryDirectory() as folder, session.chdir(folder):
        cache = os.environ.get("GOLDEN_CACHE", folder)  # .ci/run shares a new one with the tests
        session.env.update(REPRODUCE_CACHE=cache, XDG_STATE_HOME=folder)
        file = "acoustic-mpnet.npz"  # golden values go by the model's name
        session.run(
            "reproduce", "tune", "--model", "acoustic", "--text-model", TEXT_MODEL, "--out", file
        )
        session.run("reproduce", "suite", "--model", f"tuned:{file}")
        session.run("reproduce", "verify", "results", "--strict")


@nox.session(python=LOCK_PYTHON)
def weights(session: nox.Session) -> None:
    """`-- MODEL [run options]`: its real weights through `suite`, `tune`, `all` and `verify`."""
    if not session.posargs:
        session.error("Name a model: nox -s weights -- laion-clap")
    model, *options = session.posargs
    install_models(session)
    session.run("reproduce", "fetch", "--model", model)
    session.run("reproduce", "check", model)
    run_and_verify(session, "suite", model)
    report_tuning(session, model)
    run_and_verify(session, "all", model, *options)  # last, as it depends on CCMusic's download


def run_and_verify(session: nox.Session, command: str, model: str, *options: str) -> None:
    session.run("reproduce", command, "--model", model, "--out", RESULTS[command], *options)
    session.run(
        *("reproduce", "verify", RESULTS[command], "--markdown", job_summary(session)),
        *("--candidate", f"{RESULTS[command]}/candidate-golden.csv"),
    )


def report_tuning(session: nox.Session, model: str) -> None:
    """Tune `model`, and add its suite scores before and after to the job's summary."""
    file, out = "results/tuned.npz", "results/tuned"
    session.run("reproduce", "tune", "--model", model, "--out", file)
    session.run("reproduce", "suite", "--model", model, "--model", f"tuned:{file}", "--out", out)
    with Path(job_summary(session)).open("a", encoding="utf-8") as summary:
        print(Path(out, "tables/suite.md").read_text(encoding="utf-8"), file=summary, flush=True)
        session.run(
            *("reproduce", "compare", RESULTS["suite"], out, "--format", "markdown"),
            *("--new-model", f"tuned:{file.removesuffix('.npz')}"),
            stdout=summary,
            success_codes=[0, 1],  # if tuning does harm, that is a finding and no fault
        )


def job_summary(session: nox.Session) -> str:
    return os.environ.get("GITHUB_STEP_SUMMARY") or f"{session.create_tmp()}/summary.md"


def install_models(session: nox.Session) -> None:
    session.install("--require-hashes", "-r", MODELS_LOCK)
    session.install("--no-deps", "-e", ".")


@nox.session(python=LOCK_PYTHON)
def models(session: nox.Session) -> None:
    """The four adapters, on stand-in checkpoints. Downloads three tokenizers and Whisper."""
    install_models(session)
    session.install(*group("test"))
    session.run("pytest", "tests/models/libraries", *session.posargs)


@nox.session(venv_backend="venv")
def hf(session: nox.Session) -> None:
    """`hf:` models on transformers 5 and the newest torch, or on one named: `-- torch==2.13.0`."""
    session.install("-e", ".[hf]", "transformers>=5", "pytest", "hypothesis", *session.posargs)
    tests = ("hub_clap", "lora", "hub_trust", "sentences", "torch_encoder")
    session.run("pytest", *(f"tests/models/libraries/test_{name}.py" for name in tests))


@nox.session(venv_backend="venv")
def mteb(session: nox.Session) -> None:
    """`mteb:` models with the real library, on stand-ins. Name a torch after `--` to pin it."""
    session.install("-e", ".[mteb]", "pytest", "hypothesis", *session.posargs)
    session.run("pytest", "tests/models/mteb")


@nox.session(python=LOCK_PYTHON)
def benchmark(session: nox.Session) -> None:
    """Speed, as ratios within one run. Name some after `--` to run only those."""
    names = session.posargs or ["harness", "commands", "rendering", "embedding"]
    session.install("-e", ".[dvc]")
    for name in sorted(names, key=lambda name: name == "embedding"):
        if name == "embedding":  # last, as the extra changes what the commands run by default
            install_models(session)
        session.run("python", "-m", f"benchmarks.{name}")


@nox.session
def calibration(session: nox.Session) -> None:
    """The coverage of the suite's intervals, and the power and false alarms of its gates."""
    session.install("-e", ".")
    session.run("python", "-m", "benchmarks.calibration")
    session.run("python", "-m", "benchmarks.false_gains")


@nox.session(python=LOCK_PYTHON)
def gains(session: nox.Session) -> None:
    """What tuning on ratings gains on new listeners, and each kind of tuning in a search."""
    install_models(session)
    for model in (["acoustic"], ["acoustic", TEXT_MODEL], [WHISPER, TEXT_MODEL]):
        session.run("python", "-m", "benchmarks.ratings", *model)
    for text_model in ([], [TEXT_MODEL]):
        session.run("python", "-m", "benchmarks.search", *text_model)


@nox.session(python=LOCK_PYTHON)
def checkpoints(session: nox.Session) -> None:
    """Which checkpoint of a model that overfits each split picks, and what it scores on test."""
    install_models(session)
    session.run("python", "-m", "benchmarks.checkpoints")


@nox.session
def lock(session: nox.Session) -> None:
    """Rewrite the hashed locks. Add `-- --upgrade` to move their versions."""
    session.install("uv")
    for inputs in (
        ("pyproject.toml", "--extra=models", "--universal", f"--output-file={MODELS_LOCK}"),
        ("docker/tools.in", "--python-platform=linux", "--output-file=docker/tools.txt"),
    ):
        session.run(
            *("uv", "pip", "compile", "--quiet", "--generate-hashes", *inputs),
            *(f"--python-version={LOCK_PYTHON}", "--custom-compile-command=nox -s lock"),
            *session.posargs,
        )
