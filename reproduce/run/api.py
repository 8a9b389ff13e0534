"""The Python interface: score an encoder, as a training loop would, or use a tuned model."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reproduce.effects import EFFECTS
from reproduce.embedding.tuned import embedder_for
from reproduce.errors import InputError, UnavailableError, blaming_the_model
from reproduce.io.user_code import seeded
from reproduce.metrics.tables import result_tables
from reproduce.models import tuned_spec
from reproduce.models.base import Encoder, Model
from reproduce.models.own import own_model, with_text
from reproduce.models.registry import each_model
from reproduce.run import pipeline
from reproduce.study import Study
from reproduce.study.reading import make_study
from reproduce.terms import PAPER_EXPERIMENTS, Tables

# Ten EQ settings and all nine of reverb, about the fewest that give an interval: 174 clips.
QUICK = {
    "words": (
        *("bright", "dark", "harsh", "mellow", "cold", "heavy", "sharp"),
        *("warm", "soft", "clear"),  # these have both effects
        *("church", "echo", "haunting", "deep", "bass", "low"),
    ),
    "strengths": (0.2, 0.6, 1.0),
    "templates": (),
    "axes": (),
}


def evaluate(
    encoder: Encoder,
    study: str | Path | None = None,
    *,
    quick: bool = True,
    out: str | Path | None = None,
    **choices: Any,
) -> dict[str, pd.DataFrame]:
    """Score an encoder on Experiment 2, and on Experiment 1 if `datasets` are given.

    Nothing is printed, nothing is downloaded unless it is named, and the random state of Python,
    NumPy and torch is restored.

    Parameters
    ----------
    encoder : Encoder
        Any object with `sample_rate`, `embed_audio` and `embed_text`.
    study : path, optional
        A YAML study. Its `models` are ignored.
    quick : bool
        Without `study`: three strengths in place of five, and 16 words unless you define your own.
    out : path, optional
        A result folder to write, for `reproduce compare`.
    **choices
        Keys of a study, which take precedence over the file, such as ``words=["warm"]``.

    Returns
    -------
    dict of str to pandas.DataFrame
        The tables of docs/metrics.md by name, such as "table1" and "intervals".

    Raises
    ------
    reproduce.errors.ReproduceError
        If the encoder or an input is bad. An error in the encoder's own code is its cause.

    Examples
    --------
    >>> from reproduce.models.acoustic import AcousticEncoder
    >>> tables = evaluate(AcousticEncoder(), words=["bright"], strengths=[0.5, 1])
    >>> tables["table1"][["positive_slope_rate", "n_trajectories"]]
       positive_slope_rate  n_trajectories
    0                  1.0               3
    """
    if "models" in choices:
        raise InputError("evaluate() scores the encoder that it is given, and takes no `models`.")
    model = _as_model(encoder)
    choices = {key: _as_typed(value) for key, value in choices.items()}
    if quick and not study:  # as in a study file, one's own words replace the default ones
        choices = QUICK | ({"words": None} if any(map(choices.get, EFFECTS)) else {}) | choices
    asked = make_study(Path(study) if study else None, choices)
    defaults = {"models": (model.name,), "sources": asked.sources or "bundled"}
    defaults["datasets"] = asked.datasets or ()
    chosen = asked.model_copy(update=defaults).with_defaults(("effects",))
    return _tables(model, chosen, chosen.with_suite(PAPER_EXPERIMENTS), out)


def evaluate_suite(
    encoder: Encoder,
    *,
    tasks: str | Sequence[str] | None = None,
    split: str = "test",
    sources: str | Path | None = None,
    prompt: str | None = None,
    out: str | Path | None = None,
) -> pd.DataFrame:
    """Score an encoder on the timbre suite, as `reproduce suite` does.

    The suite's words and recordings are downloaded on first use. Nothing is printed, and the random
    state of Python, NumPy and torch is restored.

    Parameters
    ----------
    encoder : Encoder
        Any object with `sample_rate`, `embed_audio` and `embed_text`.
    tasks : str or sequence of str, optional
        Some of "eq", "reverb", "semantic-fm" and "eq-es". By default, those of the first three
        that the split has.
    split : {"test", "validation", "train"}
        Choose checkpoints and settings on "validation", which has no ratings, and report "test".
    sources : path, optional
        A folder of recordings, or "bundled", in place of the split's. Only effect tasks then run.
    prompt : str, optional
        A template such as "{word} music", in place of "{a} {word} sound". Likewise.
    out : path, optional
        A result folder to write, for `reproduce compare` and `reproduce leaderboard`. Its report
        explains the score.

    Returns
    -------
    pandas.DataFrame
        A row for each `task`, and "overall" if all three ran. `accuracy` is a fraction, where
        chance is 0.5, and `low` and `high` bound its 95% interval. The encoder has `covered` of the
        task's `n` words. docs/suite.md has the other columns.

    Raises
    ------
    reproduce.errors.ReproduceError
        If the encoder or an argument is bad, or a download fails.

    Examples
    --------
    >>> from reproduce.models.acoustic import AcousticEncoder
    >>> table = evaluate_suite(AcousticEncoder(), tasks="semantic-fm")
    >>> print(table[["task", "accuracy", "n"]].round(2).to_string(index=False))
           task  accuracy  n
    semantic-fm      0.71 27
    """
    model = _as_model(encoder)
    study = make_study(options={"models": [model.name], "tasks": tasks, "split": split})
    study = study.varied(make_study(options={"sources": _as_typed(sources), "prompt": prompt}))
    return _tables(model, study, ("suite",), out, only_main=not out)["suite"]


def load_tuned(
    file: str | Path, *, base: str | None = None, device: str = "auto"
) -> Callable[[Sequence[str]], NDArray[np.float64]]:
    """Return the text side of a tuned model, to search audio vectors of its base with.

    Parameters
    ----------
    file : path
        What `reproduce tune` wrote.
    base : str, optional
        The base model, as --model takes it. Needed if it is not built in and was tuned elsewhere.
    device : str
        "auto", "cpu", "cuda[:N]" or "mps".

    Returns
    -------
    function of a list of str
        Gives (texts, dimensions) unit vectors. It keeps the networks loaded, and caches nothing.

    Raises
    ------
    reproduce.errors.ReproduceError
        If the file is bad. The function raises it too, if the base is another model or fails.

    Examples
    --------
    >>> embed_text = load_tuned("tuned.npz")  # doctest: +SKIP
    >>> best = (audio_index @ embed_text(["bright"])[0]).argmax()  # doctest: +SKIP
    """
    [model] = each_model([tuned_spec(file, base)], device)
    embedder = embedder_for(replace(model, fingerprint=None), Path(), seed=0)

    def embed_text(texts: Sequence[str]) -> NDArray[np.float64]:
        if isinstance(texts, str) or not len(texts):
            raise InputError('Give a list of one or more texts, such as ["a warm sound"].')
        try:
            return embedder.texts(list(texts), "controlled")
        finally:
            embedder.restore()

    return embed_text


def _as_model(encoder: Encoder) -> Model:
    with blaming_the_model():  # its `fingerprint` may be a function
        return with_text(own_model(encoder, type(encoder).__name__))


def _tables(
    model: Model,
    study: Study,
    experiments: Sequence[str],
    out: str | Path | None,
    only_main: bool = False,
) -> Tables:
    if out:
        pipeline.prepare_folder(Path(out))
    with seeded(study.seed):
        record, scores, tasks = pipeline.score(study, experiments, models=[model])
        run = pipeline.analyse(record, scores, tasks, only_main)
        if record.not_run:
            failure = record.not_run[0]
            raise UnavailableError(f"{failure.what}: {failure.why}") from failure.error
        if not run.tables:
            raise UnavailableError(f"{model.name} covers none of the words, so nothing was scored.")
        if out:
            pipeline.write(run, Path(out))
    return result_tables(run.tables)


def _as_typed(value: Any) -> Any:
    """Return `value` with its paths as text, which is how a study holds them."""
    if isinstance(value, list | tuple):
        return [_as_typed(each) for each in value]
    return str(value) if isinstance(value, Path) else value
