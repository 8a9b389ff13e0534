"""What every experiment has in common: clips and texts in, a table of similarities out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field

import numpy as np
import pandas as pd

from reproduce.checks.comparison import Gate
from reproduce.effects.words import ENGLISH, WordSetting
from reproduce.embedding.cache import Vector
from reproduce.embedding.clip import Clip
from reproduce.embedding.embedder import Embedder
from reproduce.embedding.vectors import cosines
from reproduce.io.audio import AudioFile
from reproduce.metrics.tables import TableSpec
from reproduce.results.record import RunRecord
from reproduce.study import Study
from reproduce.terms import Protocol, Scores

Vectors = dict[str, Vector]  # unit vectors: of clips by their recipe, or of texts by the text
Plan = Callable[[str, str], None]  # takes the title and text of a line in the run's plan


@dataclass(frozen=True)
class Task:
    """Clips, texts, and the pairs of them to score. A clip is rendered only when it is embedded."""

    experiment: str
    name: str  # in results: that of the data set, the sources or the suite's split
    id: str  # a hash, equal for runs that ask the same question
    protocol: Protocol
    clips: Mapping[str, Clip]  # by recipe
    texts: Mapping[str, str]  # each text, with the word in it
    design: pd.DataFrame  # a row for each score: a clip's `recipe`, a `text`, and their labels
    _: KW_ONLY
    spec: str = ""  # its rated data set, as the study names it
    # Its `named_examples`, which show whether a tuned model has learned from any.
    examples: Mapping[str, str] = field(default_factory=dict)
    settings: Sequence[WordSetting] = ()  # that the page shows
    played: AudioFile | None = None  # the source that the study lets the page hold

    def effect_words(self) -> set[str]:
        """Return the English words that stand for an effect's setting, as a tuned model's do."""
        rows = self.design.reindex(columns=["descriptor", "setting", "language"], fill_value="")
        rows = rows[rows["language"].isin(["", ENGLISH])]
        return set(rows.loc[rows["setting"] != "", "descriptor"].unique())


@dataclass(frozen=True, kw_only=True)
class Experiment:
    """All that the rest of the program knows of an experiment."""

    title: str
    study_keys: Sequence[str] = ()  # those that no other experiment reads
    describe: Callable[[Study], str]  # its line of the plan
    # Reads and checks its inputs. It notes them, or what could not be had, in the record.
    tasks: Callable[[Study, RunRecord, Plan], list[Task]]
    score: Callable[[Task, Embedder, Study], Scores]  # the run adds origin, protocol and model
    score_columns: Mapping[str, list[str]]  # of each table that `score` may return
    score_suffix: str = ".csv"  # of their files
    tables: Sequence[TableSpec]
    gate: Gate | None = None  # how `reproduce compare` judges it
    abstains: bool = False  # a word that the model lacks gets similarity 0, and is not left out
    takes_vector_files: bool = False  # `score` can use a model that has no encoder


def embed_texts(task: Task, embedder: Embedder) -> Vectors:
    """Return the unit vector of each text of `task` whose word the model covers."""
    known = {text: word for text, word in task.texts.items() if embedder.model.covers(word)}
    vectors = embedder.texts(list(known), task.protocol, list(known.values())) if known else ()
    return dict(zip(known, vectors, strict=True))


def similarities(design: pd.DataFrame, audio: Vectors, texts: Vectors) -> pd.DataFrame:
    """Return the rows of `design` whose text is in `texts`, each with its cosine `similarity`."""
    rows = design[design["text"].isin(list(texts))]
    matrix = np.stack(list(texts.values()))
    text_numbers = pd.Index(list(texts)).get_indexer(pd.Index(rows["text"]))
    similarity = np.empty(len(rows))
    for recipe, places in rows.groupby("recipe").indices.items():
        similarity[places] = cosines(audio[str(recipe)], matrix[text_numbers[places]])
    return rows.assign(similarity=similarity)
