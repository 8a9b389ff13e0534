"""Drawing the figures in a second process. Matplotlib holds the GIL, so a thread gains nothing.

It is a plain command, since `multiprocessing` would fork a training loop or run its script again.
It writes no file, so that one which outlives a killed run does no harm.
"""

import gc
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile

from reproduce.io.threads import worker_count
from reproduce.terms import Scores, Tables

Files = dict[str, bytes]  # by name


@contextmanager
def figures_aside(scores: Scores, tables: Tables, folder: Path) -> Iterator[Callable[[], None]]:
    """Start on the run's figures, and yield a function that waits and writes them to `folder`.

    That function draws them itself if the second process was not worth starting, or failed.
    """
    effects = {name: scores[name] for name in scores.keys() & {"effects"}}  # all that they show
    with ExitStack() as stack:
        wait: Callable[[], Files] = dict
        # Only the page's words and clips take long enough to repay a second round of imports.
        if effects and worker_count() > 1:
            with suppress(OSError):
                wait = stack.enter_context(_started(effects, tables))

        def finish() -> None:
            for name, content in (wait() or _draw(effects, tables)).items():
                folder.mkdir(exist_ok=True)
                (folder / name).write_bytes(content)

        yield finish


@contextmanager
def _started(scores: Scores, tables: Tables) -> Iterator[Callable[[], Files]]:
    """Yield a function that waits for the second process's files, which are none if it failed."""
    # Files, as a pipe would stall one process until the other is ready.
    with TemporaryFile() as given, TemporaryFile() as drawn:
        pickle.dump((scores, tables), given)
        given.seek(0)
        with subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=given,
            stdout=drawn,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        ) as process:

            def wait() -> Files:
                if process.wait() == 0:
                    drawn.seek(0)
                    with suppress(Exception):  # something else in that Python printed too
                        return dict(pickle.load(drawn))
                return {}

            try:
                yield wait
            finally:
                process.kill()


def _draw(scores: Scores, tables: Tables) -> Files:
    from reproduce.report.figures.paper import draw_figures  # slow, and needed in one process only

    return draw_figures(scores, tables)


if __name__ == "__main__":
    gc.disable()  # it lives for seconds
    pickle.dump(_draw(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
    sys.stdout.flush()
    os._exit(0)  # without taking Matplotlib's objects apart
