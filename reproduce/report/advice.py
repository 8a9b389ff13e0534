"""Which of the paper's models a run left out, and how to add them."""

import shlex

from reproduce.models.weights import INSTALL, has_models_extra
from reproduce.results.record import RunRecord
from reproduce.terms import BASELINE, PAPER_MODELS


def models_left_out(record: RunRecord) -> list[str]:
    """Return the paper's models that the run neither scored nor failed on, if they are missed.

    They are in a run of the whole paper, and in one that scored nothing but the baseline.
    """
    scored = {run.model for run in record.fresh}
    tried = scored | {gap.what for gap in record.not_run}
    missed = scored and (record.published or tried == {BASELINE})
    return [name for name in PAPER_MODELS if missed and name not in tried]


def advice(record: RunRecord) -> str:
    """Return how to repeat the run with its `models_left_out`, or "" if there are none."""
    if not (missing := models_left_out(record)):
        return ""
    # All are named, since --model replaces the default ones and those of a study alike.
    models = dict.fromkeys([*(record.study.get("models") or ()), *missing])
    options = shlex.join(part for model in models for part in ("--model", model))
    first = "Run" if has_models_extra() else f"{INSTALL}\nThen run"
    return f"{first} again with these models, in the options or in your study: {options}"
