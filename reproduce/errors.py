"""Errors for users. A message is one or two lines: the cause, then the remedy."""

import errno
import socket
import sysconfig
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

MAX_NAMED = 5
_LIBRARIES = (sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"))
_NO_CONNECTION = (errno.ECONNREFUSED, errno.ENETUNREACH, errno.EHOSTUNREACH, errno.EADDRNOTAVAIL)


class ReproduceError(Exception):
    """The root of our errors. Its text is for users: the cause, then the remedy.

    Attributes
    ----------
    exit_status : int
        What the command line exits with: 2 for an `InputError`, and otherwise 1.

    Examples
    --------
    >>> import reproduce
    >>> try:
    ...     reproduce.evaluate("not an encoder")
    ... except ReproduceError as error:
    ...     print(type(error).__name__, error.exit_status)
    InputError 2
    """

    exit_status = 1


class InputError(ReproduceError):
    """Something that the user gave is wrong: an option, a study, a file or an encoder.

    Examples
    --------
    >>> issubclass(InputError, ReproduceError)
    True
    """

    exit_status = 2


class UnavailableError(ReproduceError):
    """A model or data set cannot be had, or failed. The rest of a run goes on without it."""


@contextmanager
def blaming_the_model() -> Iterator[None]:
    """Turn a `sys.exit` in the block, or an error that is not ours, into an UnavailableError."""
    try:
        yield
    except ReproduceError:
        raise
    except (Exception, SystemExit) as error:
        raise UnavailableError(f"The model failed with {describe_with_location(error)}") from error


def describe_with_location(error: BaseException) -> str:
    """Return `first_line(error)`, then the file and line of the user's code that it last passed."""
    ours = Path(__file__).parent
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not any(Path(frame.filename).is_relative_to(folder) for folder in (ours, *_LIBRARIES))
    ]
    place = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    return first_line(error) + place


def first_line(error: BaseException) -> str:
    """Return the type and first line of `error`, short enough to quote in a message of ours."""
    text = str(error).strip().partition("\n")[0][:300]
    return f"{type(error).__name__}: {text}" if text else type(error).__name__


def root_cause(error: BaseException) -> BaseException:
    """Return the innermost error that `error` wraps. Network libraries wrap it several times."""
    wrapped = [each for each in (error.__cause__, *error.args) if isinstance(each, BaseException)]
    return root_cause(wrapped[0]) if wrapped else error


def is_offline(error: BaseException) -> bool:
    """Return whether `error` says that a host's name is unknown, it has no route, or it refuses."""
    cause = root_cause(error)
    return isinstance(cause, socket.gaierror) or getattr(cause, "errno", None) in _NO_CONNECTION


def join_names(names: Iterable[str]) -> str:
    """Return `names` sorted and joined by commas. Those past MAX_NAMED become "and N more"."""
    ordered = sorted(names)
    more = f" and {len(ordered) - MAX_NAMED} more" if len(ordered) > MAX_NAMED else ""
    return ", ".join(ordered[:MAX_NAMED]) + more
