"""Which tables the page shows, in what order, and the sentence that explains each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import pandas as pd

from reproduce.report.formats import row_notes
from reproduce.report.page.downloads import Download, download
from reproduce.report.page.grids import Grid, grid
from reproduce.report.tables import TOP_WORDS
from reproduce.terms import Tables


class BlockSpec(NamedTuple):
    """Which rows of which table go under one heading of the page, and how they are shown."""

    anchor: str  # in links, so it must not change
    table: str
    title: str
    sentence: str
    query: str = ""  # chooses rows, as `DataFrame.query` takes it
    layout: Literal["long", "wide"] = "long"  # "wide" gives each metric a column
    unfolded: bool = False  # open when the page loads
    needs: str = ""  # if the run has this table but lacks `table`, the page says so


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
_R = "metric == 'mean_pearson'"
_R_OR_DELTA = "metric in ('mean_pearson', 'mean_final_delta')"
# fmt: off
SECTIONS = {
    "effects": [
        BlockSpec("table1", "intervals", "Table 1: all effects together",
             f"{_INTERVAL}, from resampling words.",
             "effect == 'all'", "wide", unfolded=True),
        BlockSpec("pairing", "pairing", "Does it know the words?",
             f"Mean r can be high for a model that knows no word. {_PAIRING}",
             unfolded=True, needs="trajectories"),
        BlockSpec("word-blind", "word_blind", "Table 1 with one text for every word",
             "What a model scores without each word's own prompt is no sign of knowing the word.",
             unfolded=True, needs="trajectories"),
        BlockSpec("table2", "intervals", "Table 2: each effect apart",
             f"{_INTERVAL}, from resampling that effect's words.",
             "effect != 'all'", "wide"),
        BlockSpec("by-setting", "intervals_by_setting", "The same tables, resampled by setting",
             "Words that share a setting share their audio, so here they are drawn together.",
             layout="wide"),
        BlockSpec("differences", "differences", "Which models differ?",
             f"Each estimate is one model's mean r minus another's on the same words. {_AGREE}.",
             f"effect == 'all' and {_R}"),
        BlockSpec("differences-by-effect", "differences",
             "Which models differ, for each effect apart?",
             f"These are the same pairs, on one effect's words. {_AGREE}.",
             f"effect != 'all' and {_R}"),
        BlockSpec("differences-by-setting", "differences_by_setting",
             "Which models differ, resampled by setting?",
             f"These are the same pairs, with words that share a setting drawn together. {_WHY}.",
             _R),
        BlockSpec("reverb-minus-eq", "contrasts", "Reverb minus EQ",
             "Reverb beats EQ only where the interval lies above zero both by word and by setting.",
             f"source == '' and {_R_OR_DELTA}", "wide"),
        BlockSpec("reverb-minus-eq-by-source", "contrasts",
             "Reverb minus EQ, for each source",
             "A gap that holds for one source alone says more about that recording than the model.",
             f"source != '' and {_R_OR_DELTA}", "wide"),
        BlockSpec("ranking", "ranking", "The words that work best",
             "These words have the steepest mean rise in similarity.", f"rank <= {TOP_WORDS}"),
    ],
    "rated": [
        BlockSpec("rated-words", "descriptor_summary", "Across sounds, for each word",
             "Mean r is how closely a word's similarity follows its ratings, averaged over words.",
             unfolded=True),
        BlockSpec("rated-pairing", "instrument_pairing", "Does it know the words?", _PAIRING),
        BlockSpec("rated-profiles", "profile_summary", "Across words, for each sound",
             "Mean r is how closely one sound's similarities follow its ratings on all the words."),
        BlockSpec("rated-intervals", "instrument_intervals", "Both means, with intervals",
             f"{_INTERVAL}. We hold the authors' results for each word but not for each sound, so "
             "theirs are resampled by word.",
             "descriptor == ''", "wide", needs="descriptors"),
        BlockSpec("rated-word-intervals", "instrument_intervals", "Intervals for single words",
             f"{_INTERVAL}, with no correction for the number of words.",
             "descriptor != ''", "wide"),
        BlockSpec("rated-differences", "instrument_differences", "Which models differ?",
             f"Each estimate is one model minus another on the same sounds. {_WHY}."),
    ],
    "controls": [
        BlockSpec("specificity", "specificity", "Is it the word, or any effect?",
             "A score above zero with a small p means that a word's own effect raises its "
             "similarity more than other words' effects do.",
             unfolded=True, needs="trajectories"),
        BlockSpec("shuffled", "shuffled", "Ratings against shuffled sounds",
             "A mean r inside the shuffled range is what ratings given to the wrong sounds reach.",
             needs="descriptors"),
        BlockSpec("sensitivity", "sensitivity", "Does one choice decide the result?",
             "Each row repeats Table 1 with one thing changed, such as a source left out. The zero "
             "point is the dry source, which the paper leaves out of its slopes and correlations."),
        BlockSpec("level", "level", "Level alone",
             "Each effect is replaced by a plain fall in gain, to show what loudness alone earns.",
             needs="trajectories"),
        BlockSpec("crops", "crop_noise", "Random crops",
             "Low and high are the extremes over seeds, and are equal for a model that never crops "
             "at random.",
             needs="trajectories"),
    ],
    "beyond": [
        BlockSpec("axes", "axes", "Timbre axes: effects",
             "Audio is scored along the line from a word's antonym to the word, beside the plain "
             "prompt on the same trajectories.", needs="trajectories"),
        BlockSpec("rated-axes", "instrument_axes", "Timbre axes: rated sounds",
             "Ratings are correlated with position on that line, beside the plain prompt.",
             needs="descriptors"),
        BlockSpec("prompts", "prompts", "Other prompts: effects",
             "Each row repeats Table 1 with the word in another phrase, or with the mean embedding "
             "of the phrases.", needs="trajectories"),
        BlockSpec("rated-prompts", "instrument_prompts", "Other prompts: rated sounds",
             "Each row gives the mean r over words with the word in another phrase.",
             needs="descriptors"),
    ],
}
# fmt: on


@dataclass(frozen=True)
class Block:
    """One heading of the page, with its table laid out."""

    spec: BlockSpec
    grid: Grid | None = None  # None: not tested
    notes: Sequence[str] = ()
    numbers: Download | None = None


def blocks(tables: Tables) -> dict[str, list[Block]]:
    """Return the blocks that `tables` give for each of SECTIONS, by the section's name."""
    return {name: list(_blocks(specs, tables)) for name, specs in SECTIONS.items()}


def _blocks(specs: Sequence[BlockSpec], tables: Tables) -> Iterator[Block]:
    for spec in specs:
        if spec.table in tables:
            frame = tables[spec.table]
            frame = frame.query(spec.query) if spec.query else frame
            if not frame.empty:
                # Once in a section is enough, under its leading table.
                notes = row_notes(frame) if spec is specs[0] else []
                if spec.needs and _origins(tables[spec.needs]) - _origins(frame) == {"published"}:
                    notes.insert(0, "The authors' scores cannot test this.")
                laid_out = grid(frame, spec.layout == "wide")
                yield Block(spec, laid_out, notes, download(f"{spec.anchor}-numbers", frame))
        elif spec.needs in tables:
            yield Block(spec)


def _origins(table: pd.DataFrame) -> set[str]:
    return set(table["origin"])
