"""The page's view of single words: a heat map, and a card with curves for each."""

from collections.abc import Sequence
from dataclasses import dataclass

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.colors import to_hex

from reproduce.datasets.words import Word
from reproduce.metrics.effects import BASELINE, RUN, deltas
from reproduce.report import listening
from reproduce.report.charts import Chart, chart

MAX_WORDS_PER_EFFECT = 30
WORD = ["effect", "descriptor", "setting"]
Run = tuple[str, str]


@dataclass(frozen=True)
class Card:
    word: Word
    alike: list[str]  # the other words with this setting
    curve: Chart
    panels: list[tuple[Run, Chart]]


@dataclass(frozen=True)
class HeatMap:
    columns: dict[Run, list[str]]
    rows: list[tuple[Word, list[tuple[str, str]]]]  # each cell's text and style


def _key(word: Word) -> tuple[str, str, str]:
    return word.effect, word.descriptor, word.setting_id


def shown_words(trajectories: pd.DataFrame, words: Sequence[Word]) -> tuple[list[Word], int]:
    """Scored words from the highest mean r down, and how many were left out of the middle."""
    known = {_key(word): word for word in words}
    ranked = (
        trajectories.groupby(WORD)["pearson"].mean().sort_values(ascending=False, kind="stable")
    )
    scored = [known[key] for key in ranked.index if key in known]
    shown: list[Word] = []
    for effect in sorted({word.effect for word in scored}):
        own, half = [word for word in scored if word.effect == effect], MAX_WORDS_PER_EFFECT // 2
        shown += own if len(own) <= MAX_WORDS_PER_EFFECT else own[:half] + own[-half:]
    return shown, len(scored) - len(shown)


def heat_map(trajectories: pd.DataFrame, words: Sequence[Word], models: Sequence[str]) -> HeatMap:
    columns = {
        (str(origin), str(protocol)): [model for model in models if model in set(rows["model"])]
        for (origin, protocol), rows in trajectories.groupby(RUN[:2], sort=False)
    }
    means = trajectories.groupby([*WORD, *RUN])["pearson"].mean().to_dict()
    runs = [(*run, model) for run, own in columns.items() for model in own]
    return HeatMap(
        columns, [(w, [_cell(means.get((*_key(w), *run))) for run in runs]) for w in words]
    )


def _cell(r: float | None) -> tuple[str, str]:
    if r is None or np.isnan(r):
        return ("·" if r is None else "n/a"), ""
    colour = to_hex(matplotlib.colormaps["RdBu_r"]((r + 1) / 2))
    return f"{r:z.2f}", f"background:{colour};color:{'#fff' if abs(r) > 0.65 else '#000'}"


def cards(effects: pd.DataFrame, shown: Sequence[Word], words: Sequence[Word]) -> list[Card]:
    rows = deltas(effects[effects["descriptor"].isin([word.descriptor for word in shown])])
    means = rows.groupby([*WORD, *RUN, "strength"], as_index=False)["delta"].mean()
    lines: dict[tuple[str, ...], dict[tuple[str, str, bool], dict[str, list[list[float]]]]] = {}
    for *word, origin, protocol, model, strength, delta in means.itertuples(index=False):
        # The baseline's similarities have another scale, and would flatten every other line.
        panel = lines.setdefault(tuple(word), {}).setdefault(
            (origin, protocol, model != BASELINE), {}
        )
        strengths, changes = panel.setdefault(model, [[], []])
        strengths.append(strength)
        changes.append(delta)
    sharing: dict[str, list[str]] = {}
    for each in dict.fromkeys(words):
        sharing.setdefault(each.setting_id, []).append(each.descriptor)
    curves = {key: _curve(each) for key, each in {w.setting_id: w for w in shown}.items()}
    return [
        Card(
            each,
            [name for name in sharing[each.setting_id] if name != each.descriptor],
            curves[each.setting_id],
            [
                (run[:2], _trajectories(panel))
                for run, panel in sorted(lines[_key(each)].items(), reverse=True)
            ],
        )
        for each in shown
    ]


def _trajectories(panel: dict[str, list[list[float]]]) -> Chart:
    strengths = sorted({x for xs, _ in panel.values() for x in xs})
    ticks = strengths if len(strengths) <= 6 else [strengths[0], strengths[-1]]
    lines = {model: (x, y) for model, (x, y) in panel.items()}
    return chart(lines, "Effect strength", {x: f"{x:g}" for x in ticks})


def _curve(word: Word) -> Chart:
    if word.effect == "eq":
        hertz, gain_db = listening.eq_response(word)
        ticks = {2.0: "100", 3.0: "1k", 4.0: "10k"}
        return chart({"": (np.log10(hertz), gain_db)}, "Frequency (Hz)", ticks, (-10, 10))
    seconds = {float(s): str(s) for s in range(int(listening.DECAY_S) + 1)}
    decay = {"": listening.reverb_decay(word)}
    return chart(decay, "Seconds after a click", seconds, (listening.FLOOR_DB, 0))
