"""Every check, as CI runs it. Bare `nox` runs lint, types and tests."""

import nox

nox.options.sessions = ["lint", "types", "tests"]
nox.options.default_venv_backend = "uv|virtualenv"

PROJECT = nox.project.load_toml("pyproject.toml")
MODELS_LOCK = "requirements/models.txt"
LOCK_PYTHON = "3.11"


def group(name: str) -> tuple[str, ...]:
    return nox.project.dependency_groups(PROJECT, name)


@nox.session
def lint(session: nox.Session) -> None:
    """Ruff on all code."""
    session.install(*group("lint"))
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")


@nox.session
def types(session: nox.Session) -> None:
    """Strict mypy on the source."""
    session.install("-e", ".", *group("types"))
    session.run("mypy")


@nox.session
def tests(session: nox.Session) -> None:
    """The tests of the base install."""
    session.install("-e", ".", *group("test"))
    session.run("pytest", "--numprocesses=2", *session.posargs)


def install_models(session: nox.Session) -> None:
    session.install("--require-hashes", "-r", MODELS_LOCK)
    session.install("--no-deps", "-e", ".")


@nox.session(python=LOCK_PYTHON)
def models(session: nox.Session) -> None:
    """The four adapters, on stand-in checkpoints. Downloads three tokenizers."""
    install_models(session)
    session.install(*group("test"))
    session.run("pytest", "tests/models", *session.posargs)


@nox.session(python=LOCK_PYTHON)
def benchmark(session: nox.Session) -> None:
    """Speed, as ratios within one run. Name some after `--` to run only those."""
    names = session.posargs or ["rendering", "embedding"]
    if "embedding" in names:
        install_models(session)
    else:
        session.install("-e", ".")
    for name in names:
        session.run("python", "-m", f"benchmarks.{name}")


@nox.session
def lock(session: nox.Session) -> None:
    """Rewrite the hashed lock. Add `-- --upgrade` to move its versions."""
    session.install("uv")
    session.run(
        *("uv", "pip", "compile", "--quiet", "pyproject.toml", "--extra=models"),
        *("--generate-hashes", f"--python-version={LOCK_PYTHON}", "--universal"),
        *("--custom-compile-command=nox -s lock", f"--output-file={MODELS_LOCK}"),
        *session.posargs,
    )
