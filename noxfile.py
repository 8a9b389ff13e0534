"""Every check, as CI runs it. Bare `nox` runs lint, types and tests."""

import nox

nox.options.sessions = ["lint", "types", "tests"]
nox.options.default_venv_backend = "uv|virtualenv"

PROJECT = nox.project.load_toml("pyproject.toml")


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


@nox.session
def benchmark(session: nox.Session) -> None:
    """Speed, as ratios within one run."""
    session.install("-e", ".")
    session.run("python", "-m", "benchmarks.rendering")
