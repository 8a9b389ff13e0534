"""A card for each word: its effect, each model's r on each source, and their curves."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike
from scipy.special import bdtrc

from reproduce.effects import EFFECTS
from reproduce.effects.words import WordSetting
from reproduce.metrics.effects import WORD_KEYS
from reproduce.metrics.groups import Run, sort_runs
from reproduce.metrics.resampling import ALPHA
from reproduce.report.formats import drawing_order, model_name
from reproduce.report.words import WordKey, WordRow
from reproduce.terms import MODEL_KEYS, Tables

MAX_CARDS_PER_EFFECT = 30
MAX_SOURCES = 12  # that a card names; "rises on 2 of 3" counts them all
_ByRun = dict[Run, dict[str, dict[Any, Any]]]  # then by model, and then by strength or source


LEFT, RIGHT, TOP, BOTTOM = 46, 228, 8, 118  # in a view of 240 by 150
# Matplotlib's markers, as SVG paths around the origin.
MARKERS = {
    "o": "M-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0",
    "s": "M-3-3h6v6h-6z",
    "^": "M0-4l4 7h-8z",
    "D": "M0-4l4 4l-4 4l-4-4z",
    "X": "M0-2l2-2l2 2l-2 2l2 2l-2 2l-2-2l-2 2l-2-2l2-2l-2-2l2-2z",
    "v": "M0 4l4-7h-8z",
    "P": "M-1.3-4h2.6v2.7h2.7v2.6h-2.7v2.7h-2.6v-2.7h-2.7v-2.6h2.7z",
    "<": "M-4 0l7 4v-8z",
    "*": "M0-4.5l2.6 8.1l-6.9-5h8.6l-6.9 5z",
    ">": "M4 0l-7 4v-8z",
    "h": "M0-4l3.5 2v4l-3.5 2l-3.5-2v-4z",
}


@dataclass(frozen=True)
class Chart:
    """A line chart in SVG coordinates. A tick is its position and its text."""

    title: str
    x_label: str
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    lines: list[tuple[str, str]]  # the model or "", and the points


@dataclass(frozen=True)
class Panel:
    """One word under one origin and protocol."""

    run: Run
    chart: Chart  # of each model's change in similarity, as a mean over sources
    sources: list[str]
    rows: list[tuple[str, list[str], str]]  # a model, its r on each source, and "rises on 2 of 3"


@dataclass(frozen=True)
class Card:
    """One word's effect as a curve, and its panels."""

    anchor: str
    setting: WordSetting
    best: str  # sentences on which model follows it best, or "" if there is no choice
    alike: list[str]  # the other words with this setting
    curve: Chart
    panels: list[Panel]


def carded(rows: Sequence[WordRow], settings: Sequence[WordSetting]) -> dict[str, WordSetting]:
    """Return those of `settings` that get a card, by their anchors and in the order of `rows`.

    An effect with more than MAX_CARDS_PER_EFFECT words loses those in the middle.
    """
    known = {_key(each): each for each in settings}
    scored, kept, half = [row for row in rows if row.key in known], set(), MAX_CARDS_PER_EFFECT // 2
    for effect in {row.key[0] for row in scored}:
        own = [row.anchor for row in scored if row.key[0] == effect]
        kept |= {*own[:half], *own[-half:]}
    return {row.anchor: known[row.key] for row in scored if row.anchor in kept}


def cards(
    tables: Tables, shown: dict[str, WordSetting], settings: Sequence[WordSetting]
) -> list[Card]:
    """Return a card for each of `shown`, from a run's `tables`.

    `settings` are all that the run has, among which a card names those with the same values.
    """
    deltas, trajectories = tables["steps/deltas"], tables["trajectories"]
    words, keys = [each.word for each in shown.values()], [*WORD_KEYS, *MODEL_KEYS]
    changes = deltas[deltas["descriptor"].isin(words)]
    lines = _nested(changes.groupby([*keys, "strength"])[["delta"]].mean())
    fits = trajectories[trajectories["descriptor"].isin(words)].set_index([*keys, "source"])
    by_source = _nested(fits[["pearson", "slope"]])
    all_words = list(dict.fromkeys((each.setting_id, each.word) for each in settings))
    distinct = {each.setting_id: each for each in shown.values()}  # words can share a setting
    curves = {key: _effect_chart(each) for key, each in distinct.items()}
    return [
        Card(
            anchor,
            each,
            _best(by_source[_key(each)]),
            [word for key, word in all_words if key == each.setting_id and word != each.word],
            curves[each.setting_id],
            _panels(lines[_key(each)], by_source[_key(each)]),
        )
        for anchor, each in shown.items()
    ]


def _effect_chart(setting: WordSetting) -> Chart:
    curve = EFFECTS[setting.effect].curve(setting.values)
    lines = {"": (curve.x, curve.y_db)}
    return _chart(curve.title, lines, curve.x_label, curve.x_ticks, curve.y_span_db)


def _key(setting: WordSetting) -> WordKey:
    return setting.effect, setting.word, setting.setting_id


def _nested(table: pd.DataFrame) -> dict[tuple[str, ...], _ByRun]:
    """Return the rows of `table` by its index: WORD_KEYS, MODEL_KEYS and one more level."""
    found: dict[tuple[str, ...], _ByRun] = defaultdict(lambda: defaultdict(dict))
    for (*word, origin, protocol, model, last), row in zip(
        table.index, table.to_numpy().tolist(), strict=True
    ):
        found[tuple(word)][origin, protocol].setdefault(model, {})[last] = row
    return found


def _best(fits: _ByRun) -> str:
    """Name the model with the highest mean r in the first run, and say how sure its lead is."""
    run = sort_runs(fits)[0]
    pearson = {model: {s: r for s, (r, _) in own.items()} for model, own in fits[run].items()}
    r = pd.DataFrame(pearson).dropna(how="all").dropna(axis=1, how="all")  # sources by models
    if r.shape[1] < 2:
        return ""
    best, (sources, models) = str(r.mean().idxmax()), r.shape
    leads = int((r[best] > r.drop(columns=best).max(axis=1)).sum())
    # At most this often, one of as many equal models would lead on so many sources.
    by_chance = models * bdtrc(leads - 1, sources, 1 / models)
    whose = "In the authors' scores" if run[0] == "published" else f"Under the {run[1]} protocol"
    sure = "more than chance would give"
    unsure = f"no more than chance would give, so {sources} recordings do not show that it is best"
    return (
        f"{whose}, {model_name(best)} has the highest mean r of the {models} models, "
        f"{r[best].mean():z.2f}. It leads on {leads} of {sources} recordings, "
        f"{sure if by_chance < ALPHA else unsure}."
    )


def _panels(lines: _ByRun, fits: _ByRun) -> list[Panel]:
    # One scale for all, so that a small rise looks small.
    every = [delta for run in lines.values() for line in run.values() for [delta] in line.values()]
    panels, span = [], (min(every), max(every))
    for run in sort_runs(lines):
        sources = sorted({source for own in fits[run].values() for source in own})[:MAX_SOURCES]
        rows = [_row(model, fits[run][model], sources) for model in drawing_order(fits[run])]
        panels.append(Panel(run, _delta_chart(lines[run], span), sources, rows))
    return panels


def _row(model: str, fits: dict[str, Any], sources: list[str]) -> tuple[str, list[str], str]:
    values = [fits[source][0] if source in fits else None for source in sources]
    rising = sum(slope > 0 for _, slope in fits.values())
    texts = ["n/a" if pd.isna(r) else f"{r:z.2f}" for r in values]
    return model, texts, f"rises on {rising} of {len(fits)}"


def _delta_chart(lines: dict[str, dict[float, Any]], span: tuple[float, float]) -> Chart:
    strengths = sorted({strength for line in lines.values() for strength in line})
    ticks = strengths if len(strengths) <= 6 else [strengths[0], strengths[-1]]
    points = {model: (list(line), [y for [y] in line.values()]) for model, line in lines.items()}
    title = "Change in similarity, mean over sources"
    return _chart(title, points, "Effect strength", {x: f"{x:g}" for x in ticks}, span)


def _chart(
    title: str,
    lines: Mapping[str, tuple[ArrayLike, ArrayLike]],
    x_label: str,
    x_ticks: Mapping[float, str],
    y_span: Sequence[float],
) -> Chart:
    """Lay out `lines`, which holds (x, y) values by model, or under "" for a plain line.

    `x_ticks` holds the text for each x value. The axes cover every point, every tick and `y_span`.
    """
    xs = np.concatenate([list(x_ticks), *(np.asarray(x, float) for x, _ in lines.values())])
    ys = np.concatenate([y_span, *(np.asarray(y, float) for _, y in lines.values())])
    low, high = (ys.min(), ys.max()) if np.ptp(ys) else (ys[0] - 0.01, ys[0] + 0.01)
    y_ticks = np.asarray(MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(low, high))

    def across(x: ArrayLike) -> list[float]:
        return list(np.interp(np.asarray(x, float), (xs.min(), xs.max()), (LEFT, RIGHT)).round(1))

    def down(y: ArrayLike) -> list[float]:
        return list(np.interp(np.asarray(y, float), y_ticks[[0, -1]], (BOTTOM, TOP)).round(1))

    return Chart(
        title,
        x_label,
        list(zip(across(list(x_ticks)), x_ticks.values(), strict=True)),
        list(zip(down(y_ticks), (f"{round(y, 12):z.3g}" for y in y_ticks), strict=True)),
        [
            (name, " ".join(f"{a:g},{b:g}" for a, b in zip(across(x), down(y), strict=True)))
            for name, (x, y) in lines.items()
        ],
    )
