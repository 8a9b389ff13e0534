"""Controls for Experiment 2: can a model get its score without knowing the words?"""

from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reproduce.metrics.effects import METRICS, model_summary, trajectories
from reproduce.metrics.groups import Codes, Floats, as_models, correlate, stacked
from reproduce.metrics.pairing import mean_accuracy, setting_pairing
from reproduce.metrics.resampling import SEED, Draws, shuffle_note, shuffle_p_value, summaries
from reproduce.terms import MODEL_KEYS, TRAJECTORY_KEYS

EFFECT_KEYS = [*MODEL_KEYS, "effect"]
BATCHES, BATCH = 10, 1000  # 10,000 shuffles, in batches to bound the memory
OWN, MEAN, BEST = VARIANTS = ("own word", "mean of all prompts", "best single prompt")


class WordMatrix(NamedTuple):
    """One model's similarity of each word of an effect to each setting of it."""

    similarity: Floats  # (settings, words)
    own: Codes  # the row of each word's setting, in rising order
    words: list[str]


def word_matrices(
    effects: pd.DataFrame, cross: pd.DataFrame
) -> Iterator[tuple[tuple[Any, ...], WordMatrix]]:
    """Yield each value of EFFECT_KEYS with its matrix: the mean over the sources and strengths.

    `cross` scores every word against every setting, and `effects` says which is a word's own. Raise
    ValueError if `cross` lacks a pair of them.
    """
    words = effects[[*EFFECT_KEYS, "setting", "descriptor"]].drop_duplicates()
    words = words.sort_values(["setting", "descriptor"])
    clips = cross.groupby(EFFECT_KEYS, observed=True).indices
    for key, own in words.groupby(EFFECT_KEYS):
        if key not in clips:
            continue
        codes, settings = pd.factorize(own["setting"])
        # Sums depend on their order in the last bits, so fix the order.
        rows = cross.iloc[clips[key]].sort_values("similarity")
        means = rows.groupby(["setting", "descriptor"], observed=True)["similarity"].mean()
        grid = means.unstack().reindex(index=settings, columns=own["descriptor"])
        matrix = np.ascontiguousarray(grid, float)
        if np.isnan(matrix).any():
            raise ValueError("The cross scores lack a word or a setting of the main design.")
        yield key, WordMatrix(matrix, codes, list(own["descriptor"]))


def pairing(
    effects: pd.DataFrame, cross: pd.DataFrame, table1: pd.DataFrame, table2: pd.DataFrame
) -> pd.DataFrame:
    """Return the pairing `accuracy` at full strength for each model and effect, and for "all".

    `low` and `high` bound its 95% interval over `n` word families. Mean r is copied beside it from
    `table1` and `table2`. An effect with a single setting has no row.
    """
    draws = pairing_draws(effects, cross[cross["strength"] == cross["strength"].max()])
    if not draws:
        return pd.DataFrame()
    table = summaries(draws, EFFECT_KEYS).rename(columns={"estimate": "accuracy"})
    means = pd.concat([table1.assign(effect="all"), table2])
    table = table.merge(means[[*EFFECT_KEYS, "mean_pearson"]], on=EFFECT_KEYS)
    return table[[*EFFECT_KEYS, "mean_pearson", "accuracy", "low", "high", "n", "note"]]


def pairing_draws(effects: pd.DataFrame, strongest: pd.DataFrame) -> dict[tuple[str, ...], Draws]:
    """Return draws of accuracy by EFFECT_KEYS. A model's effect "all" is the mean of its others.

    `strongest` holds the cross scores at the highest strength.
    """
    draws: dict[tuple[str, ...], Draws] = {}
    for model, own in groupby(word_matrices(effects, strongest), lambda each: each[0][:-1]):
        each = {key: setting_pairing(*matrix) for key, matrix in own if len(matrix.similarity) > 1}
        if each:
            draws |= {(*model, "all"): mean_accuracy(list(each.values())), **each}
    return draws


def specificity(effects: pd.DataFrame, cross: pd.DataFrame) -> pd.DataFrame:
    """Return `own_advantage` for each model and effect: `score`, `p_value`, `n` settings, `note`.

    The two score tables are as `word_matrices` takes them.
    """
    rows = []
    for key, (similarity, own, _) in word_matrices(effects, cross):
        n = len(similarity)
        rows.append((*key, *own_advantage(similarity, own), n, shuffle_note(n, "settings")))
    return pd.DataFrame(rows, columns=[*EFFECT_KEYS, "score", "p_value", "n", "note"])


def own_advantage(similarity: Floats, own: Codes) -> tuple[float, float]:
    """Return how much more similar words are to their own setting than to others, and a p-value.

    `similarity` is (settings, words). `own` is the row of each word's setting, in rising order. The
    p-value is one-sided, from shuffling the settings. Both are NaN for a single setting.
    """
    n = len(similarity)
    if n < 2:
        return np.nan, np.nan
    sizes = np.bincount(own)
    at_own = similarity[own, np.arange(len(own))]
    at_others = (similarity.sum(axis=0) - at_own) / (n - 1)
    # Settings weigh the same, so one that raises every word gains as much as it costs the rest.
    score = np.mean(np.bincount(own, at_own - at_others) / sizes)

    # Each draw takes one word of each setting. Single words can change places under the null
    # hypothesis; the means of large and small groups cannot, as they differ in variance.
    lead, first = similarity - at_own, np.cumsum(sizes) - sizes
    random, gains = np.random.default_rng(SEED), []
    for _ in range(BATCHES):
        order = random.permuted(np.tile(np.arange(n), (BATCH, 1)), axis=1)
        words = first + random.integers(sizes, size=order.shape)
        gains.append(lead[order, words].mean(axis=1))
    return float(score), shuffle_p_value(np.concatenate(gains))


def word_blind(effects: pd.DataFrame, cross: pd.DataFrame) -> pd.DataFrame:
    """Return Table 1 as it would be if one text stood for every word, for each of VARIANTS.

    MEAN scores every clip by its mean similarity to all prompts. BEST scores it against the one
    prompt that gives the highest mean r, which `note` names.
    """
    own_rows, parts = effects.groupby(MODEL_KEYS), []
    for key, rows in cross.groupby(MODEL_KEYS, observed=True):
        if rows["descriptor"].nunique() > 1:
            parts.append(_with_each_text(own_rows.get_group(key), rows))
    if not parts:
        return pd.DataFrame()
    labels = ["variant", "note"]
    table = as_models(labels, lambda rows: model_summary(trajectories(rows)), stacked(parts))
    table = table.sort_values("variant", key=lambda names: names.map(VARIANTS.index), kind="stable")
    return table[[*MODEL_KEYS, "variant", *METRICS, "note"]]


def _with_each_text(effects: pd.DataFrame, cross: pd.DataFrame) -> pd.DataFrame:
    """Return one model's `effects` three times, with the similarities of each of VARIANTS."""
    rows = effects.sort_values([*TRAJECTORY_KEYS, "strength"])
    clip_keys = ["source", "setting", "strength"]
    matrix = cross.pivot(index=clip_keys, columns="descriptor", values="similarity")
    prompts = sorted(set(rows["descriptor"]))
    clips = rows.assign(setting=rows["setting"].where(rows["strength"] > 0, "none"))[clip_keys]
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


def sensitivity(effects: pd.DataFrame, trajectories: pd.DataFrame) -> pd.DataFrame:
    """Return Table 1's metrics for each model and `analysis`, from the scores and trajectories.

    Besides "main", an analysis leaves out one source, fits through strength 0 as well, or gives
    each setting the same weight.
    """
    analyses = {"main": trajectories}
    for source in sorted(set(trajectories["source"])):
        left_out = trajectories["source"] == source
        runs = trajectories.loc[left_out, MODEL_KEYS].drop_duplicates()
        rest = trajectories[~left_out].merge(runs, on=MODEL_KEYS)
        if not rest.empty:
            analyses[f"without {source}"] = rest

    fits = correlate(effects, TRAJECTORY_KEYS, "strength", "similarity")
    final = trajectories[[*TRAJECTORY_KEYS, "final_delta"]]
    analyses["with the zero point"] = fits.merge(final, on=TRAJECTORY_KEYS)
    numbered = stacked(rows.assign(number=n) for n, rows in enumerate(analyses.values()))
    table = as_models(["number"], model_summary, numbered)
    table["analysis"] = table["number"].map(dict(enumerate(analyses)))
    # Averaging a setting's words avoids choosing one of them.
    settings = as_models(["setting"], model_summary, trajectories)
    once = settings.groupby(MODEL_KEYS)[list(METRICS)].mean().reset_index()
    table = pd.concat([table, once.assign(analysis="each setting once")])
    return table[[*MODEL_KEYS, "analysis", *METRICS]]
