"""Errors for users. A message is one or two lines: the cause, then the remedy."""


class ReproduceError(Exception):
    exit_status = 1


class InputError(ReproduceError):
    """Something the user gave us is wrong, and the run must not start."""

    exit_status = 2


class UnavailableError(ReproduceError):
    """A model or data set cannot be had, or failed. The rest of a run goes on without it."""


def first_line(error: BaseException) -> str:
    """Another library's error, short enough to quote in one of ours."""
    text = str(error).strip().partition("\n")[0][:300]
    return f"{type(error).__name__}: {text}" if text else type(error).__name__
