"""The report's wording and looks: headings, names, colours, number formats and notes."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from itertools import cycle
from typing import Any, NamedTuple

import pandas as pd

from reproduce.effects import EFFECTS
from reproduce.metrics.effects import METRICS
from reproduce.models import TUNED, is_tuned
from reproduce.models.catalog import CATALOG
from reproduce.terms import BASELINE, TWINS, Tables, unflagged


class Look(NamedTuple):
    """A model's colour, as "#RRGGBB", and its Matplotlib marker."""

    colour: str
    marker: str


PAPER = "Deng, Pardo and Pappas (ISMIR 2026)"
PAPER_TITLE = "Do Joint Language-Audio Embeddings Encode Perceptual Timbre Semantics?"
PAPER_URL = "https://arxiv.org/abs/2510.14249"
MAX_WORD_CHARACTERS = 22  # more would crowd out a figure or table

LOOKS = {name: Look(entry.colour, entry.marker) for name, entry in CATALOG.items()}
LOOKS[BASELINE] = Look("#000000", "X")
# The rest of Okabe and Ito's colour-blind-safe palette, then three of Paul Tol's muted colours.
SPARE_COLOURS = ("#D55E00", "#56B4E9", "#332288", "#999933", "#882255")
SPARE_MARKERS = "vP<*>h"  # six against five colours: 30 pairs before one repeats


_HEADINGS = {name: metric.heading for name, metric in METRICS.items()} | {
    "plain_mean_pearson": "Mean r, plain prompt",
    "plain_mean_final_delta": "Mean final delta, plain prompt",
    "mean_profile_pearson": "Mean profile r",
    "dataset": "Data set",
    "descriptor": "Word",
    "other": "Minus",
    "unit": "Resampled",
    "p_value": "p",
    "p_holm": "p, Holm",
    "n": "n",
    "n_trajectories": "n",
    "n_undefined": "No r",
    "positive": "r > 0",
    "sd": "SD",
    "sd_pearson": "SD",
    "null_low": "Shuffled, low",
    "null_high": "Shuffled, high",
    "pearson": "r",
    "spearman": "rho",
    "accuracy": "Pairing",
    "eq": "EQ",
    "semantic-fm": "Semantic FM",
    "eq-es": "Spanish EQ",
    TWINS: "EQ, twin words",
    "coverage": "Words known",
    "distinct": "Told apart",
}
_FORMATS = {name: metric.format for name, metric in METRICS.items()} | {
    **dict.fromkeys(("n", "n_trajectories", "n_undefined", "positive", "rank"), ".0f"),
    **dict.fromkeys(("plain_mean_final_delta", "mean_slope"), ".4f"),
    **dict.fromkeys(("coverage", "distinct"), ".0%"),
}
# A sentence for each statistic on the page, by its column.
MEANINGS = {name: metric.meaning for name, metric in METRICS.items()} | {
    "accuracy": "How often the model pairs two words with two sounds as listeners did; chance is "
    "0.5.",
    "estimate": "The first model's value minus the second's.",
    "p_value": "How often chance alone would give a result at least this strong.",
    "p_holm": "That p, raised to allow for how many pairs of models were compared.",
    "verdict": "Higher or lower only if Holm's p is below 0.05, and for effects both by word and "
    "by setting. Otherwise the data cannot tell the two apart, which does not make them equal.",
    "unit": "What is drawn again at random to get the interval, and so what it generalises over.",
    "n": "How many words, settings, sounds or seeds the value rests on.",
    "n_trajectories": "How many trajectories, each one word on one source, the value rests on.",
    "n_undefined": "How many cases have no correlation, because one side never changes.",
    "positive": "How many of the correlations are above zero.",
    "rank": "The word's place, from the steepest mean slope.",
    "mean_slope": "How much similarity to the word rises from no effect to full strength, on a "
    "straight line fitted without the dry source.",
    "score": "How much more a word's own effect raises its similarity than other words' effects.",
    "null_low": "With the sounds shuffled, mean r falls below this 1 time in 40.",
    "null_high": "With the sounds shuffled, mean r rises above this 1 time in 40.",
    "plain_mean_pearson": "Mean r for the same words under the usual prompt.",
    "plain_mean_final_delta": "Mean final delta for the same words under the usual prompt.",
    "pearson": "The correlation of a word's similarities with its ratings, from -1 to 1.",
    "mean_profile_pearson": "The correlation of a sound's similarities with its ratings across "
    "the words, averaged over sounds.",
    "sd_pearson": "How much the correlation varies between sounds: its standard deviation.",
    "mean": "The metric's mean over the crops' seeds.",
    "sd": "Its standard deviation over those seeds.",
    "low": "Its lowest value under any seed.",
    "high": "Its highest value under any seed.",
}
# For the tables that have a `dataset`.
RATED_MEANINGS = MEANINGS | {
    "mean_pearson": "The correlation of similarities with listeners' ratings, from -1 to 1, "
    "averaged as this table's heading says.",
}


def model_name(model: str) -> str:
    """Return the name that readers see: "LAION-CLAP" for "laion-clap". A user's own is kept."""
    return CATALOG[model].label if model in CATALOG else model


def name_pieces(name: str) -> list[str]:
    """Split `name` where a line may break: after spaces, and after separators between words."""
    return re.split(r"(?<=[ /_=:@-])(?=\w)", name)


def folded_name(name: str, characters: int) -> str:
    """Return `name` in lines of about `characters`. Only a word over MAX_WORD_CHARACTERS breaks."""
    lines = [""]
    for piece in name_pieces(name):
        if len(lines[-1] + piece.rstrip()) > characters:
            lines.append("")
        lines[-1] += piece
    return "\n".join(textwrap.fill(line, MAX_WORD_CHARACTERS) for line in lines if line)


def models_in(tables: Tables) -> set[str]:
    """Return every name in the `model` column of any of `tables`."""
    return {model for table in tables.values() if "model" in table for model in table["model"]}


def model_looks(models: Iterable[str]) -> dict[str, Look]:
    """Return a look for each of `models`, in drawing order. Built-in models always keep theirs."""
    present = set(models)
    spare = map(Look, cycle(SPARE_COLOURS), cycle(SPARE_MARKERS))
    built_in = {model: look for model, look in LOOKS.items() if model in present}
    return built_in | dict(zip(sorted(present - set(LOOKS)), spare, strict=False))


def drawing_order(models: Iterable[str]) -> list[str]:
    """Return each of `models` once: the built-in ones first, then the others by name."""
    return list(model_looks(models))


def listed(names: Sequence[str], most: int = 5) -> str:
    """Return `names` as "a, b and c". Those past `most` are only counted."""
    names = [*names[:most], f"{len(names) - most} more"] if len(names) > most else names
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def run_label(origin: str, protocol: str) -> str:
    """Return whose scores they are, such as "Fresh run, paper protocol"."""
    return "The authors' scores" if origin == "published" else f"Fresh run, {protocol} protocol"


def heading(column: str) -> str:
    """Return what readers call the table column or metric `column`."""
    return _HEADINGS.get(column, column.replace("_", " ").capitalize())


def cell_text(value: Any, column: str) -> str:
    """Return `value`, a label or number from the table column or metric `column`, as text."""
    if column in ("model", "other"):
        return model_name(value)
    if column == "models":
        return ", ".join(map(model_name, value.split(", ")))
    if column in ("metric", "task"):
        return heading(value)
    if column == "effect" and value in EFFECTS:
        return EFFECTS[value].label
    if isinstance(value, str):
        return value or {"dataset": "audio effects", "note": ""}.get(column, "all")
    if pd.isna(value):
        return "n/a"
    if column.startswith("p_") and value < 0.001:
        return "< 0.001"
    return format(value, "z" + _FORMATS.get(column, ".0f" if isinstance(value, int) else ".3f"))


def with_interval(table: pd.DataFrame, value: str, low: str, high: str) -> list[str]:
    """Return each row's number in the column `value` as text, with its interval if it has one."""
    return [
        cell_text(number, value) + ("" if pd.isna(start) else f" [{start:.3f}, {end:.3f}]")
        for number, start, end in table[[value, low, high]].to_numpy(float)
    ]


def as_text(table: pd.DataFrame) -> pd.DataFrame:
    """Return `table` with `heading` for its columns and `cell_text` for its cells, unescaped."""
    columns = map(str, table.columns)
    return pd.DataFrame({heading(c): [cell_text(each, c) for each in table[c]] for c in columns})


def is_numeric(cells: "pd.Series[str]") -> bool:
    """Return whether the text `cells` are all numbers, and so are aligned to the right."""
    return bool(cells.str.fullmatch(r"n/a|[-+\[\d][-+\d.,%/e \[\]]*").all())


def model_notes(models: Iterable[str]) -> list[str]:
    """Return sentences on those of `models` that are the baseline, or were tuned."""
    names, notes = set(models), []
    if BASELINE in names:
        notes.append(
            f"{BASELINE} is a baseline of fixed features. Its lexicon is model-labelled: a "
            "language model wrote it, and it is fitted to no data."
        )
    if any(map(is_tuned, names)):
        notes.append(
            f"A name that starts with {TUNED} is a model trained on the suite's train split, "
            "or on ratings."
        )
    if any(unflagged(name) != name for name in names):
        notes.append("Scores on training words or sounds overstate what a model knows.")
    return notes


def origin_notes(table: pd.DataFrame) -> list[str]:
    """Return sentences on where the rows of the result `table` come from."""
    origins, notes = set(table.get("origin", ())), []
    if "published" in origins:
        ours = "; the intervals are a re-analysis, and not theirs" if "low" in table else ""
        notes.append(f"Published rows come from the scores of {PAPER}{ours}.")
    if len(origins) > 1 and "dataset" not in table:
        notes.append("Fresh rows are on other audio, so the two cannot be compared directly.")
    return notes


def row_notes(table: pd.DataFrame) -> list[str]:
    """Return the `origin_notes` of the result `table`, and the `model_notes` of its models."""
    return origin_notes(table) + model_notes([*table.get("model", ()), *table.get("models", ())])
