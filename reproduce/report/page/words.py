"""The page's view of single words: a heat map, and a card with curves for each."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.colors import to_hex

from reproduce.effects.base import Curve
from reproduce.effects.registry import EFFECTS
from reproduce.effects.words import WordSetting
from reproduce.metrics.effects.summary import deltas
from reproduce.metrics.stats.groups import Run, sort_runs, split_by_run
from reproduce.report.page.charts import Chart, chart
from reproduce.report.style import drawing_order
from reproduce.terms import BASELINE, MODEL_KEYS

MAX_WORDS_PER_EFFECT = 30
_COLOURS = matplotlib.colormaps["RdBu_r"]
_WORD_KEYS = ["effect", "descriptor", "setting"]
_Lines = dict[str, dict[float, float]]  # each model's mean delta at each strength


@dataclass(frozen=True)
class Card:
    """One word's effect as a curve, and a panel of trajectories for each origin and protocol."""

    setting: WordSetting
    alike: list[str]  # the other words with this setting
    curve_title: str
    curve: Chart
    panels: list[tuple[Run, Chart]]


@dataclass(frozen=True)
class HeatMap:
    """Mean r over sources, with a row for each word and effect and a column for each model."""

    columns: dict[Run, list[str]]
    rows: list[tuple[WordSetting, list[tuple[str, str]]]]  # each cell's text and style


def _key(setting: WordSetting) -> tuple[str, str, str]:
    return setting.effect, setting.word, setting.setting_id


def shown_words(
    trajectories: pd.DataFrame, settings: Sequence[WordSetting]
) -> tuple[list[WordSetting], int]:
    """Return the `settings` to show, and how many scored ones are left out.

    They go by effect, then from the highest mean r in `trajectories` to the lowest. An effect with
    more than MAX_WORDS_PER_EFFECT words loses those in the middle.
    """
    known = {_key(each): each for each in settings}
    means = trajectories.groupby(_WORD_KEYS)["pearson"].mean()
    ranked = means.sort_values(ascending=False, kind="stable")
    scored = [known[key] for key in ranked.index if key in known]
    shown: list[WordSetting] = []
    for effect in sorted({each.effect for each in scored}):
        own, half = [each for each in scored if each.effect == effect], MAX_WORDS_PER_EFFECT // 2
        shown += own if len(own) <= MAX_WORDS_PER_EFFECT else own[:half] + own[-half:]
    return shown, len(scored) - len(shown)


def heat_map(trajectories: pd.DataFrame, settings: Sequence[WordSetting]) -> HeatMap:
    """Return the heat map of `trajectories`, with a row for each of `settings` in turn."""
    by_run = split_by_run(trajectories)
    columns = {run: drawing_order(rows["model"]) for run, rows in by_run.items()}
    means = trajectories.groupby([*_WORD_KEYS, *MODEL_KEYS])["pearson"].mean().to_dict()
    runs = [(*run, model) for run, own in columns.items() for model in own]
    rows = [(each, [_cell(means.get((*_key(each), *run))) for run in runs]) for each in settings]
    return HeatMap(columns, rows)


def _cell(r: float | None) -> tuple[str, str]:
    if r is None or np.isnan(r):
        return ("·" if r is None else "n/a"), ""
    colour = to_hex(_COLOURS((r + 1) / 2))
    return f"{r:z.2f}", f"background:{colour};color:{'#fff' if abs(r) > 0.65 else '#000'}"


def cards(
    effects: pd.DataFrame, shown: Sequence[WordSetting], settings: Sequence[WordSetting]
) -> list[Card]:
    """Return a card for each of `shown`, from the scores `effects`.

    `settings` are all that the run has, among which a card names those with the same values.
    """
    rows = deltas(effects[effects["descriptor"].isin([each.word for each in shown])])
    means = rows.groupby([*_WORD_KEYS, *MODEL_KEYS, "strength"])["delta"].mean()
    lines: dict[tuple[str, ...], dict[Run, _Lines]] = defaultdict(lambda: defaultdict(dict))
    for (*word, origin, protocol, model, strength), delta in zip(means.index, means, strict=True):
        lines[tuple(word)][origin, protocol].setdefault(model, {})[strength] = delta
    sharing: dict[str, list[str]] = {}
    for each in dict.fromkeys(settings):
        sharing.setdefault(each.setting_id, []).append(each.word)
    distinct = {each.setting_id: each for each in shown}
    curves = {key: EFFECTS[each.effect].curve(each.values) for key, each in distinct.items()}
    return [
        Card(
            each,
            [name for name in sharing[each.setting_id] if name != each.word],
            curves[each.setting_id].title,
            _curve_chart(curves[each.setting_id]),
            _panels(lines[_key(each)]),
        )
        for each in shown
    ]


def _panels(runs: dict[Run, _Lines]) -> list[tuple[Run, Chart]]:
    # The baseline's similarities have another scale, and would flatten every other line.
    return [
        (run, _delta_chart(lines))
        for run in sort_runs(runs)
        for baseline in (False, True)
        if (lines := {m: line for m, line in runs[run].items() if (m == BASELINE) == baseline})
    ]


def _delta_chart(lines: _Lines) -> Chart:
    strengths = sorted({strength for line in lines.values() for strength in line})
    ticks = strengths if len(strengths) <= 6 else [strengths[0], strengths[-1]]
    points = {model: (list(line), list(line.values())) for model, line in lines.items()}
    return chart(points, "Effect strength", {x: f"{x:g}" for x in ticks})


def _curve_chart(curve: Curve) -> Chart:
    return chart({"": (curve.x, curve.y_db)}, curve.x_label, curve.x_ticks, curve.y_span_db)
