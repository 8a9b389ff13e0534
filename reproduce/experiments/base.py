"""What an experiment is: stimuli in, scores out."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass

import pandas as pd

from reproduce.effects.words import WordSetting
from reproduce.embedding.embedder import Embedder
from reproduce.embedding.prompts import Variant
from reproduce.io.audio import AudioFile
from reproduce.metrics.groups import stacked
from reproduce.results.record import RunRecord
from reproduce.study.schema import Study
from reproduce.terms import Protocol, Scores, Tables


@dataclass(frozen=True)
class Stimuli:
    """One set of audio and words, checked and ready for any model."""

    experiment: str
    name: str  # in results: of the data set, or of the sources
    id: str  # a hash, equal for runs that ask the same question
    words: Sequence[str]
    score: Callable[[Embedder, Protocol], Scores]
    _: KW_ONLY
    effect_words: Collection[str] = ()  # those that stand for an effect, as training words do
    files: Collection[AudioFile] = ()  # the sources or rated sounds
    spec: str = ""  # of a data set: as the study names it
    notes: Sequence[str] = ()  # lines for the plan
    id_may_lag: bool = False  # a user's code makes the audio, so it can change under one `id`
    protocols: Sequence[Protocol] = ()  # that it takes in place of the study's
    settings: Sequence[WordSetting] = ()  # that the report shows
    played: AudioFile | None = None  # the source that the study lets the report embed


@dataclass(frozen=True)
class Experiment:
    """All that the rest of the program knows of an experiment."""

    study_keys: Sequence[str]  # those that no other experiment reads
    score_columns: Mapping[str, list[str]]  # of each file that it may write to scores/
    table_names: Sequence[str]  # of each file that it may write to tables/
    describe: Callable[[Study], dict[str, str]]  # its lines of the plan, by their titles
    # Reads and checks its inputs, and notes them, or what could not be had, in the record.
    gather: Callable[[Study, RunRecord], list[Stimuli]]
    # From all of a run's scores, and any tables that the authors published, to its main tables.
    summarise: Callable[[Scores, Tables], Tables]
    # From the scores and all main tables to intervals and controls, which take longer.
    examine: Callable[[Scores, Tables], Tables] = lambda scores, tables: {}


def plan_line(title: str, text: str) -> str:
    """Return one line of a run's plan, with `text` aligned beside its `title`."""
    return f"  {title:<13} {text}"


def variant_rows(variants: dict[Variant, pd.DataFrame]) -> pd.DataFrame:
    """Return the rows of all `variants` as one table, with the columns kind and variant added."""
    return stacked(rows.assign(kind=kind, variant=name) for (kind, name), rows in variants.items())
