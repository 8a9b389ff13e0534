"""Every table of the paper's two experiments, in the order in which they are computed and shown.

docs/metrics.md describes their columns.
"""

from collections.abc import Callable
from functools import partial

import pandas as pd

from reproduce.metrics import effect_controls, effects, instruments, uncertainty, variants
from reproduce.metrics.effect_intervals import effect_intervals, reverb_minus_eq
from reproduce.metrics.groups import Statistic, as_models, by_group, where
from reproduce.metrics.shuffling import shuffled
from reproduce.metrics.tables import (
    CORRELATION_TOLERANCE,
    COSINE_TOLERANCE,
    COUNT_TOLERANCE,
    FigureSpec,
    Section,
    TableSpec,
    View,
)
from reproduce.report.cells import TOP_WORDS, side_by_side, top_words
from reproduce.report.figures import figure4_curves, interval_rows
from reproduce.terms import DATASET_KEYS, MODEL_KEYS, RUN_KEYS, TRAJECTORY_KEYS


def _each(keys: list[str], statistic: Statistic, **labels: str) -> Statistic:
    """Return `statistic` for each value of `keys`, among the rows that have `labels`."""
    return lambda rows: by_group(where(rows, **labels), keys, statistic)


def _released(keys: list[str], statistic: Callable[..., pd.DataFrame], unit: str) -> Statistic:
    """Return `_each` for the authors' correlations, of which `statistic` draws each `unit`."""
    return _each(keys, partial(statistic, unit=unit), origin="published")


def _only(**labels: str) -> Statistic:
    """Return a statistic that keeps the rows which have `labels`, without those columns."""
    return lambda rows: where(rows, **labels).drop(columns=[*labels])


_METRIC_TOLERANCES = {name: metric.tolerance for name, metric in effects.METRICS.items()}
_SUMMARY_TOLERANCES = {
    "n": COUNT_TOLERANCE,
    "positive": COUNT_TOLERANCE,
    "mean_pearson": CORRELATION_TOLERANCE,
}
_METRICS_NOTE = " ".join(f"{m.heading}: {m.meaning}" for m in effects.METRICS.values())
_METRICS_NOTE += " n: The number of trajectories, each one word on one source."
_PAIRING_NOTE = (
    "Pairing: How often a model pairs two words with two sounds as listeners did, with a 95% "
    "interval. Chance is 0.5."
)
_BLIND = "What a model scores without a word's own prompt is no sign of knowing the word."
_INTERVAL = "Under each value is its 95% interval"
_WHY = (
    'An interval can exclude zero beside "not distinguishable", because it takes its pair alone, '
    "while the verdict allows for all the pairs that were compared"
)
_AGREE = f"{_WHY} and must also hold when words that share a setting are drawn together"
_PAIRING = (
    "Pairing is how often it pairs two words with two sounds as listeners did, and chance is 0.5. "
    f"{_INTERVAL}."
)
_OUR_COLUMNS = ("mean_final_delta", "n_trajectories")
_PAIRS_OF_MODELS = [*RUN_KEYS, "dataset"]
_R = "metric == 'mean_pearson'"
_R_OR_DELTA = "metric in ('mean_pearson', 'mean_final_delta')"

# fmt: off
PAPER_RATED = Section(3, "experiment1", "Experiment 1: rated sounds",
    "Are the sounds that listeners rate highly on a word also the most similar to it, in a "
    "model's embedding? <i>r</i> is the correlation of the two, from -1 to 1.", "Figures 2 and 3")
PAPER_EFFECTS = Section(6, "experiment2", "Experiment 2: audio effects",
    "As the EQ or reverb that listeners chose for a word is turned up, does the audio move towards "
    "that word? One word's path on one source is a <i>trajectory</i>, and its <i>r</i> is 1 if "
    "similarity rises steadily and -1 if it falls.", "Tables 1 and 2, Figure 4")
EFFECTS = Section(40, "effects", "Audio effects",
    "How sure Experiment 2's results are, and whether they show that a model knows the words.")
RATED = Section(50, "rated", "Rated sounds",
    "How sure Experiment 1's results are, and whether the models differ.")
CONTROLS = Section(60, "controls", "Controls",
    "These look for reasons, other than knowing the words, why a model might score well.")
BEYOND = Section(70, "beyond", "Beyond the paper", "The same audio, scored against other text.")

EFFECT_TABLES = [
    TableSpec("trajectories", effects.trajectories, ["scores/effects"],
        keys=TRAJECTORY_KEYS, tolerances={"final_delta": COSINE_TOLERANCE},
        why_undefined="no effect changes a similarity with its strength.\n"
            "If yours changes only the level, which `controlled` cancels, add --protocol paper.",
        section=PAPER_EFFECTS, figure=FigureSpec("figure4", "example_curves",
            "A rising line means that more of the effect brings the audio closer to the word. "
            "Lines are means over sources, and all panels have one scale.",
            title="Figure 4: example trajectories", rows=figure4_curves)),
    TableSpec("table1", effects.model_summary, ["trajectories"],
        keys=MODEL_KEYS, tolerances=_METRIC_TOLERANCES,
        headline=True, in_brief=True, added=_OUR_COLUMNS,
        title="Table 1: audio effects, by model", note=_METRICS_NOTE,
        section=PAPER_EFFECTS, views=[
            View("table1", "Table 1: all effects together", "", unfolded=True)]),
    TableSpec("table2", effects.effect_summary, ["trajectories"],
        keys=[*MODEL_KEYS, "effect"], tolerances=_METRIC_TOLERANCES,
        headline=True, in_brief=True, added=_OUR_COLUMNS,
        title="Table 2: audio effects, by effect and model", note=_METRICS_NOTE,
        section=PAPER_EFFECTS, views=[
            View("table2", "Table 2: each effect apart", "", unfolded=True)]),
    TableSpec("words", effects.word_summary, ["trajectories"],
        keys=[*effects.POOL_KEYS, *effects.WORD_KEYS]),
    TableSpec("steps/deltas", effects.deltas, ["scores/effects"]),  # for the report's curves
    TableSpec("intervals", _each(MODEL_KEYS, effect_intervals), ["trajectories"],
        figure=FigureSpec("intervals", "mean_r_intervals",
            "A line that crosses zero leaves the direction of the result open.",
            leads=True, rows=interval_rows),
        section=EFFECTS, views=[
            View("table1-intervals", "Table 1 with intervals",
                f"{_INTERVAL}, from resampling words.", "effect == 'all'", wide=True,
                unfolded=True),
            View("table2-intervals", "Table 2 with intervals",
                f"{_INTERVAL}, from resampling that effect's words.", "effect != 'all'",
                wide=True)]),
    TableSpec("pairing", effect_controls.pairing,
        ["scores/effects", "scores/cross", "table1", "table2"],
        by_model=True, keys=[*MODEL_KEYS, "effect"], headline=True,
        title="Audio effects: does it know the words? Pairing accuracy beside mean r",
        note=f"{_PAIRING_NOTE} Mean r, unlike pairing, can be high without knowing any word.",
        section=EFFECTS, views=[View("pairing", "Does it know the words?",
            f"Mean r can be high for a model that knows no word. {_PAIRING}", unfolded=True,
            fresh_only=True)],
        answer_by="effect"),
    TableSpec("word_blind", effect_controls.word_blind, ["scores/effects", "scores/cross"],
        by_model=True, keys=[*MODEL_KEYS, "variant"], headline=True,
        title="Audio effects, with one text for every word", note=_BLIND,
        section=EFFECTS, views=[
            View("word-blind", "Table 1 with one text for every word", _BLIND, unfolded=True,
                fresh_only=True)]),
    TableSpec("intervals_by_setting",
        _each(MODEL_KEYS, partial(effect_intervals, unit="setting")), ["trajectories"],
        section=EFFECTS, views=[View("by-setting", "The same tables, resampled by setting",
            "Words that share a setting share their audio, so here they are drawn together.",
            wide=True)]),
    TableSpec("steps/pairs", _each(RUN_KEYS, uncertainty.effect_differences), ["trajectories"]),
    TableSpec("differences", _only(unit="word"), ["steps/pairs"],
        section=EFFECTS, views=[
            View("differences", "Which models differ?",
                f"Each estimate is one model's mean r minus another's on the same words. {_AGREE}.",
                f"effect == 'all' and {_R}"),
            View("differences-by-effect", "Which models differ, for each effect apart?",
                f"These are the same pairs, on one effect's words. {_AGREE}.",
                f"effect != 'all' and {_R}")]),
    TableSpec("differences_by_setting", _only(unit="setting"), ["steps/pairs"],
        section=EFFECTS, views=[
            View("differences-by-setting", "Which models differ, resampled by setting?",
                "These are the same pairs, with words that share a setting drawn together. "
                f"{_WHY}.", _R)]),
    TableSpec("contrasts", _each(MODEL_KEYS, reverb_minus_eq), ["trajectories"],
        section=EFFECTS, views=[
            View("reverb-minus-eq", "Reverb minus EQ",
                "Reverb beats EQ only where the interval lies above zero both by word and by "
                "setting.", f"source == '' and {_R_OR_DELTA}", wide=True),
            View("reverb-minus-eq-by-source", "Reverb minus EQ, for each source",
                "A gap that holds for one source alone says more about that recording than the "
                "model.", f"source != '' and {_R_OR_DELTA}", wide=True)]),
    TableSpec("ranking", effects.ranking, ["trajectories"],
        keys=[*RUN_KEYS, "descriptor"], tolerances={"in_top_six": COUNT_TOLERANCE},
        title="Audio effects: words with the highest mean slope", cells=top_words,
        note="Words go by how steeply similarity to them rises with their effects.",
        section=PAPER_EFFECTS, views=[View("ranking", "The words with the steepest rise",
            "This order, by mean slope over both effects, gives the paper's six most robust words. "
            "The table of words goes by mean r, which is how steady a rise is and not how large, "
            "so its order differs.", f"rank <= {TOP_WORDS}")]),

    TableSpec("specificity", effect_controls.specificity, ["scores/effects", "scores/cross"],
        by_model=True, section=CONTROLS, views=[
            View("specificity", "Is it the word, or any effect?",
                "A score above zero with a small p means that a word's own effect raises its "
                "similarity more than other words' effects do.", unfolded=True, fresh_only=True)]),
    TableSpec("sensitivity", effect_controls.sensitivity, ["scores/effects", "trajectories"],
        by_model=True, section=CONTROLS, views=[
            View("sensitivity", "Does one choice decide the result?",
                "Each row repeats Table 1 with one thing changed, such as a source left out. The "
                "zero point is the dry source, which the paper leaves out of its slopes and "
                "correlations.")]),
    TableSpec("steps/variants", partial(as_models, variants.VARIANT, effects.trajectories),
        ["scores/effect_variants"]),
    TableSpec("level", variants.level, ["steps/variants", "table1", "table2"],
        by_model=True, section=CONTROLS, views=[View("level", "Level alone",
            "Each effect is replaced by a fall in gain, to show what loudness alone earns.",
            fresh_only=True)]),
    TableSpec("crop_noise", variants.crop_noise, ["steps/variants"],
        by_model=True, section=CONTROLS, views=[View("crops", "Random crops",
            "Low and high are the extremes over seeds, and are equal for a model that never crops "
            "at random.", fresh_only=True)]),
    TableSpec("axes", variants.axes, ["steps/variants", "trajectories"],
        by_model=True, section=BEYOND, views=[View("axes", "Timbre axes: effects",
            "Audio is scored along the line from a word's antonym to the word, beside the plain "
            "prompt on the same trajectories.", fresh_only=True)]),
    TableSpec("prompts", variants.prompts, ["steps/variants", "table1"],
        by_model=True, section=BEYOND, views=[View("prompts", "Other prompts: effects",
            "Each row repeats Table 1 with the word in another phrase, or with the mean embedding "
            "of the phrases.", fresh_only=True)]),
]

# The authors released descriptors and profiles, and no scores. Fresh rows join those.
INSTRUMENT_TABLES = [
    TableSpec("descriptors", instruments.descriptors, ["scores/instruments"],
        keys=[*DATASET_KEYS, "descriptor"],
        tolerances=dict.fromkeys(("pearson", "spearman"), CORRELATION_TOLERANCE),
        why_undefined="the sounds have equal ratings, or equal similarities.",
        cells=partial(side_by_side, ["descriptor", "dataset"]),
        note="Each cell is a word's r across the sounds.",
        section=PAPER_RATED, figure=FigureSpec("figure2", "word_heatmap",
            "Blue means that similarity follows the ratings, and red that it runs against them.",
            title="Figure 2: each word", leads=True),
        views=[View("rated-each-word", "Figure 2 as a table", "", own_layout=True)]),
    TableSpec("descriptor_summary", instruments.descriptor_summary, ["descriptors"],
        keys=DATASET_KEYS, tolerances=_SUMMARY_TOLERANCES, headline=True, in_brief=True,
        title="Rated sounds: correlation for each word (Figure 2)",
        note="Mean r: How closely a word's similarity follows its ratings across the sounds, "
            "averaged over words. r > 0: For how many words that is positive.",
        section=PAPER_RATED, views=[View("rated-words", "Figure 2's means",
            "Mean r is how closely a word's similarity follows its ratings, on average.")]),
    TableSpec("profiles", instruments.profiles, ["scores/instruments"],
        keys=instruments.PROFILE_KEYS,
        cells=partial(side_by_side, ["sound"]),
        note="Each cell is an instrument's r across the words. Fresh and published instruments "
            "share a row only if their names are the same.",
        section=PAPER_RATED, views=[View("rated-each-sound", "Figure 3, instrument by instrument",
            "", "dataset == 'ccmusic' and listener == '' and reference == ''", own_layout=True)]),
    TableSpec("profile_summary", instruments.profile_summary, ["profiles"],
        keys=[*DATASET_KEYS, "group"], headline=True,
        tolerances=_SUMMARY_TOLERANCES | {"sd_pearson": CORRELATION_TOLERANCE},
        title="Rated sounds: profile correlation for each sound (Figure 3)",
        note="Mean r: How closely a sound's similarities follow its ratings across the words, "
            "averaged over sounds. SD: Its standard deviation. r > 0: For how many it is positive.",
        figure=FigureSpec("figure3", "profile_means",
            "Each point is a model's mean correlation with the rated profiles of a group of "
            "sounds, with 1.96 standard errors.", title="Figure 3: each sound's profile",
            leads=True),
        section=PAPER_RATED, views=[View("rated-profiles", "Figure 3's means",
            "Mean r is how closely one sound's similarities follow its ratings on all words.")]),
    TableSpec("instrument_pairing", _each(DATASET_KEYS, instruments.instrument_pairing),
        ["scores/instruments"], keys=DATASET_KEYS, headline=True,
        title="Rated sounds: pairing accuracy", note=_PAIRING_NOTE, answer_by="dataset",
        section=RATED, views=[View("rated-pairing", "Does it know the words?", _PAIRING)]),
    TableSpec("instrument_intervals",
        _released(DATASET_KEYS, instruments.released_intervals, "word"), ["descriptors"]),
    TableSpec("instrument_intervals",
        _released(DATASET_KEYS, instruments.released_intervals, "sound"), ["profiles"]),
    TableSpec("instrument_intervals", _each(DATASET_KEYS, instruments.instrument_intervals),
        ["scores/instruments"], section=RATED, views=[
            View("rated-intervals", "Both means, with intervals",
                f"{_INTERVAL}. The authors released correlations and no similarities, so their "
                "mean r is resampled by word.", "descriptor == ''", wide=True),
            View("rated-word-intervals", "Intervals for single words",
                f"{_INTERVAL}, with no correction for the number of words.", "descriptor != ''",
                wide=True)]),
    TableSpec("steps/rated_pairs",
        _released(_PAIRS_OF_MODELS, uncertainty.released_differences, "word"), ["descriptors"]),
    TableSpec("steps/rated_pairs",
        _released(_PAIRS_OF_MODELS, uncertainty.released_differences, "sound"), ["profiles"]),
    TableSpec("steps/rated_pairs",
        _each(_PAIRS_OF_MODELS, uncertainty.instrument_differences), ["scores/instruments"]),
    TableSpec("instrument_differences", _only(group=""), ["steps/rated_pairs"],
        section=RATED, views=[View("rated-differences", "Which models differ?",
            f"Each estimate is one model minus another on the same sounds. {_WHY}.")]),
    TableSpec("profile_differences", lambda pairs: pairs.query("group != ''"),
        ["steps/rated_pairs"], section=RATED, views=[
            View("profile-differences", "Which models differ, for each group of sounds?",
                f"These are the same pairs, in mean profile r on one group's sounds. {_WHY}.")]),

    TableSpec("shuffled", shuffled, ["scores/instruments"],
        by_model=True, section=CONTROLS, views=[
            View("shuffled", "Ratings against shuffled sounds", "A mean r inside the shuffled "
                "range is what ratings given to the wrong sounds reach.", fresh_only=True)]),
    TableSpec("steps/rated_variants", partial(as_models, variants.VARIANT, instruments.descriptors),
        ["scores/instrument_variants"]),
    TableSpec("crop_noise", variants.instrument_crop_noise, ["steps/rated_variants"],
        by_model=True),
    TableSpec("instrument_axes", variants.instrument_axes, ["steps/rated_variants", "descriptors"],
        by_model=True, section=BEYOND, views=[View("rated-axes", "Timbre axes: rated sounds",
            "Ratings are correlated with position on that line, beside the plain prompt.",
            fresh_only=True)]),
    TableSpec("instrument_prompts", variants.instrument_prompts,
        ["steps/rated_variants", "descriptor_summary"],
        by_model=True, section=BEYOND, views=[View("rated-prompts", "Other prompts: rated sounds",
            "Each row gives the mean r over words with the word in another phrase.",
            fresh_only=True)]),
]
# fmt: on
