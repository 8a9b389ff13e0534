"""Every table of Experiment 2, from its scores. docs/metrics.md describes their columns."""

from functools import partial

from reproduce.metrics.effects import summary
from reproduce.metrics.effects.cross import pairing
from reproduce.metrics.effects.intervals import (
    UNITS,
    effect_intervals,
    names_by_unit,
    reverb_minus_eq,
)
from reproduce.metrics.effects.sensitivity import sensitivity
from reproduce.metrics.effects.specificity import specificity
from reproduce.metrics.effects.word_blind import word_blind
from reproduce.metrics.effects.words import word_summary
from reproduce.metrics.groups import by_group, published_first
from reproduce.metrics.uncertainty import effect_differences
from reproduce.metrics.variants import effect_variant_tables
from reproduce.terms import MODEL_KEYS, Scores, Tables

NAMES = (
    *("trajectories", "table1", "table2", "ranking", "words", "pairing", "word_blind"),
    "contrasts",
    *("intervals", "intervals_by_setting", "differences", "differences_by_setting"),
    *("specificity", "sensitivity", "level", "prompts", "crop_noise", "axes"),
)


def summarise(scores: Scores, published: Tables) -> Tables:
    """Return trajectories, table1, table2, ranking and words, or {} if `scores` has no "effects".

    With cross scores, which only a fresh run has, pairing and word_blind are added. The authors
    released this experiment's other scores in full, so it needs no `published` table.
    """
    if "effects" not in scores:
        return {}
    rows = summary.trajectories(scores["effects"])
    tables = {"trajectories": rows, "ranking": summary.ranking(rows), "words": word_summary(rows)}
    tables |= {"table1": summary.model_summary(rows), "table2": summary.effect_summary(rows)}
    controls = {}
    if "cross" in scores:
        controls["pairing"] = pairing(scores["effects"], scores["cross"], tables)
        controls["word_blind"] = word_blind(scores["effects"], scores["cross"])
    return {
        name: published_first(table, by_model=name in controls)
        for name, table in (tables | controls).items()
    }


def examine(scores: Scores, tables: Tables) -> Tables:
    """Return the other tables of NAMES that `scores` allow. `tables` is what `summarise` gave."""
    if "trajectories" not in tables:
        return {}
    rows = tables["trajectories"]
    found = effect_differences(rows) | {"contrasts": by_group(rows, MODEL_KEYS, reverb_minus_eq)}
    names = names_by_unit("intervals")
    for unit in UNITS:
        found[names[unit]] = by_group(rows, MODEL_KEYS, partial(effect_intervals, unit=unit))

    controls = {}
    if "effects" in scores:
        controls["sensitivity"] = sensitivity(scores["effects"], rows)
    if "cross" in scores:
        controls["specificity"] = specificity(scores["effects"], scores["cross"])
    if "effect_variants" in scores:
        controls |= effect_variant_tables(scores["effect_variants"], tables)
    return found | {name: published_first(each, by_model=True) for name, each in controls.items()}
