"""Table 1 for a model that is told no word: one text stands in for all of them."""

import numpy as np
import pandas as pd

from reproduce.metrics.correlation import Floats
from reproduce.metrics.effects.registry import METRICS
from reproduce.metrics.effects.summary import model_summary, trajectories
from reproduce.metrics.groups import as_models, stacked
from reproduce.terms import MODEL_KEYS, TRAJECTORY_KEYS

OWN, MEAN, BEST = VARIANTS = ("own word", "mean of all prompts", "best single prompt")
COLUMNS = [*MODEL_KEYS, "variant", *METRICS, "note"]
_CLIP = ["source", "setting", "strength"]


def word_blind(effects: pd.DataFrame, cross: pd.DataFrame) -> pd.DataFrame:
    """Return Table 1's metrics for each of VARIANTS, for each model with two or more words.

    MEAN scores every clip by its mean similarity to all prompts. BEST scores it against the one
    prompt that gives the highest mean r, which `note` names.
    """
    own_rows, parts = effects.groupby(MODEL_KEYS), []
    for key, rows in cross.groupby(MODEL_KEYS, observed=True):
        if rows["descriptor"].nunique() > 1:
            parts.append(_variants(own_rows.get_group(key), rows))
    if not parts:
        return pd.DataFrame(columns=COLUMNS)
    labels = ["variant", "note"]
    table = as_models(labels, lambda rows: model_summary(trajectories(rows)), stacked(parts))
    table = table.sort_values("variant", key=lambda names: names.map(VARIANTS.index), kind="stable")
    return table[COLUMNS]


def _variants(effects: pd.DataFrame, cross: pd.DataFrame) -> pd.DataFrame:
    """Return one model's `effects` three times, with the similarities of each of VARIANTS."""
    rows = effects.sort_values([*TRAJECTORY_KEYS, "strength"])
    matrix = cross.pivot(index=_CLIP, columns="descriptor", values="similarity")
    prompts = sorted(set(rows["descriptor"]))
    clips = rows.assign(setting=rows["setting"].where(rows["strength"] > 0, "none"))[_CLIP]
    similarity = matrix[prompts].to_numpy()[
        matrix.index.get_indexer(pd.MultiIndex.from_frame(clips))
    ]
    best = _best_prompt(np.unique(rows["strength"]), similarity)
    note = f"chosen afterwards: {prompts[best]}"
    return stacked(
        [
            rows.assign(variant=OWN, note=""),
            rows.assign(variant=MEAN, note="", similarity=similarity.mean(axis=1)),
            rows.assign(variant=BEST, note=note, similarity=similarity[:, best]),
        ]
    )


def _best_prompt(strengths: Floats, similarity: Floats) -> int:
    """Return the column of `similarity` with the highest mean r. Its rows cycle `strengths`."""
    # `correlate` would sort and rank a copy of the scores for each prompt.
    x = strengths[1:] - strengths[1:].mean()
    y = similarity.reshape(-1, len(strengths), similarity.shape[1])[:, 1:]
    y = y - y.mean(axis=1, keepdims=True)
    with np.errstate(invalid="ignore"):
        r = (x @ y) / (np.linalg.norm(x) * np.linalg.norm(y, axis=1))
    # Rounded, so that every processor chooses the same one of two equal prompts.
    return int(pd.DataFrame(r).mean().fillna(-1).round(6).argmax())
