"""Experiment 2: does an effect of rising strength move a sound towards its word?"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from reproduce.datasets.sources import load_sources, source_named, sources_label
from reproduce.effects.base import EXCERPT_S
from reproduce.effects.registry import EFFECTS
from reproduce.effects.words import WordSetting, choose_settings, fill_prompt
from reproduce.embedding.cache import Vector
from reproduce.embedding.clip import Clip
from reproduce.embedding.embedder import Embedder
from reproduce.embedding.prompts import Prompter, Texts, Variant
from reproduce.embedding.vectors import cosine, cosines, is_collapsed
from reproduce.errors import InputError
from reproduce.experiments.base import Experiment, Stimuli, plan_line, variant_rows
from reproduce.experiments.clips import FULL_GAIN_DB, SourceClips, quieter
from reproduce.io.audio import AudioFile, content_id
from reproduce.io.files import digest
from reproduce.metrics.effects import tables
from reproduce.results.record import RunRecord
from reproduce.results.scores import fresh_scores, join_scores
from reproduce.study.schema import Study
from reproduce.terms import MODEL_KEYS, TEXT_COLUMNS, TRAJECTORY_KEYS, Protocol, Scores

MAX_CROSS_SCORES = 50_000_000
_MAIN = [*TRAJECTORY_KEYS, "strength", "similarity", "setting"]
SCORE_COLUMNS = {
    "effects": _MAIN,
    # Every distinct clip against every prompt. A source itself has effect and setting "none".
    "cross": [*MODEL_KEYS, "effect", "source", "setting", "strength", "descriptor", "similarity"],
    # The same design scored another way. `kind` is axis, prompt, seed or level.
    "effect_variants": [*_MAIN, "kind", "variant"],
}
Condition = tuple[WordSetting, float]  # and a strength
Heard = dict[Condition, Vector]


def effect_stimuli(
    name: str, sources: list[AudioFile], settings: list[WordSetting], study: Study
) -> Stimuli:
    """Return `sources` under `settings` at the study's strengths, as the stimuli called `name`.

    Raises InputError if they would give over MAX_CROSS_SCORES.
    """
    words = list(dict.fromkeys(setting.word for setting in settings))
    clips = len(sources) * (1 + len({each.setting_id for each in settings}) * len(study.strengths))
    runs = len(study.models or [1]) * len(study.protocols or [1])
    if (scores := runs * clips * len(words)) > MAX_CROSS_SCORES:
        raise InputError(
            f"{clips:,} clips against {len(words)} words, for {runs} pair(s) of a "
            f"model and a protocol, are {scores:,} scores. The limit is {MAX_CROSS_SCORES:,}.\n"
            "Use fewer sources, words or strengths, or give each model a run of its own."
        )
    # Our code is no part of it: that is what golden values check.
    question = digest(
        sorted((source.name, content_id(source), source.start_s) for source in sources),
        sorted((setting.effect, setting.word, setting.identity) for setting in settings),
        study.strengths,
        sorted(fill_prompt(study.prompt, word) for word in words),
    )
    return Stimuli(
        experiment="effects",
        name=name,
        id=question,
        words=words,
        effect_words=words,
        files=sources,
        score=partial(_score, sources, settings, study),
        id_may_lag=any(EFFECTS[setting.effect].revision is None for setting in settings),
        settings=settings,
        played=source_named(sources, study.play, "play") if study.play else None,
    )


def _describe(study: Study) -> dict[str, str]:
    words, strengths = ", ".join(study.words), ", ".join(f"{each:g}" for each in study.strengths)
    return {"Experiment 2": f"sources: {study.sources}; words: {words}; strengths: {strengths}"}


def _gather(study: Study, record: RunRecord) -> list[Stimuli]:
    if not study.sources:
        return []
    name = sources_label(study.sources)
    with record.noting_failure(f"Experiment 2 on {name}"):
        settings = choose_settings(study.words, study.own_settings())
        durations_s = [EXCERPT_S[protocol] for protocol in study.protocols or EXCERPT_S]
        skipped: list[str] = []
        sources = load_sources(study.sources, durations_s, study.start_s, skipped)
        record.start_s = {source.name: source.start_s for source in sources}
        record.sources = {source.name: source.sha256 for source in sources}
        starts = [f"{source.name} at {source.start_s:g} s" for source in sources if source.start_s]
        lists = {"Starts": starts, "Skipped files": skipped}
        notes = [plan_line(title, ", ".join(names)) for title, names in lists.items() if names]
        return [replace(effect_stimuli(name, sources, settings, study), notes=notes)]
    return []


def _score(
    sources: list[AudioFile],
    settings: list[WordSetting],
    study: Study,
    embedder: Embedder,
    protocol: Protocol,
) -> Scores:
    covered = [setting for setting in settings if embedder.model.covers(setting.word)]
    if not covered:
        return {}
    prompter = Prompter(embedder, protocol, study.prompt)
    texts = prompter.texts(list(dict.fromkeys(setting.word for setting in covered)))
    other_texts = prompter.variants(texts, study.templates, study.axes)
    conditions = [(each, strength) for each in covered for strength in (0.0, *study.strengths)]

    parts = []
    for source in sources:
        source_clips = SourceClips(source, protocol)
        clips = {condition: source_clips.clip(*condition) for condition in conditions}
        # A renderer keeps its work on one setting, so words that share a setting go together.
        grouped = dict(sorted(clips.items(), key=lambda item: item[0][0].setting_id))
        vectors = embedder.keyed_audio(grouped, protocol, source.name)
        heard = _without_rounding({condition: vectors[condition] for condition in conditions})
        variants = {name: _trajectories(heard, other) for name, other in other_texts.items()}
        if protocol == "paper":
            for name, other in _other_audio(clips, heard, embedder, study, source.name):
                variants[name] = _trajectories(_without_rounding(other), texts)
        part = {"effects": _trajectories(heard, texts), "cross": _cross(heard, texts)}
        part["effect_variants"] = variant_rows(variants)
        labels = {"protocol": protocol, "model": embedder.model.name, "source": source.name}
        part = fresh_scores(part, SCORE_COLUMNS, **labels)
        # It can have millions of rows, and so keeps each label only once.
        text = TEXT_COLUMNS.intersection(SCORE_COLUMNS["cross"])
        parts.append(part | {"cross": part["cross"].astype(dict.fromkeys(text, "category"))})
    return join_scores(parts)


def _other_audio(
    clips: dict[Condition, Clip], heard: Heard, embedder: Embedder, study: Study, name: str
) -> Iterator[tuple[Variant, Heard]]:
    """Yield the controls that embed new clips, and so are off unless asked for."""
    for seed, vectors in embedder.over_seeds(clips, heard, study.seeds, name):
        yield ("seed", str(seed)), vectors
    if study.level_control:
        gains = {(each, strength): quieter(clips[each, 0.0], strength) for each, strength in clips}
        vectors = embedder.keyed_audio(gains, "paper", f"{name}, level only")
        yield ("level", f"gain to {FULL_GAIN_DB:g} dB"), vectors


def _without_rounding(heard: Heard) -> Heard:
    """Give the source's own vector to a setting that moves it by no more than rounding does.

    A correlation ignores size, so it would find a trend in those last digits.
    """
    moved = {
        setting
        for (setting, _), vector in heard.items()
        if not is_collapsed(np.stack([heard[setting, 0.0], vector]))
    }
    return {
        (each, strength): heard[each, strength if each in moved else 0.0]
        for each, strength in heard
    }


def _trajectories(heard: Heard, texts: Texts) -> pd.DataFrame:
    rows = [
        (setting.effect, setting.word, setting.setting_id, strength, cosine(vector, text))
        for (setting, strength), vector in heard.items()
        if (text := texts.get(setting.word)) is not None
    ]
    return pd.DataFrame(rows, columns=["effect", "descriptor", "setting", "strength", "similarity"])


def _cross(heard: Heard, texts: Texts) -> pd.DataFrame:
    distinct = {
        (each.effect, each.setting_id, strength) if strength else ("none", "none", 0.0): vector
        for (each, strength), vector in heard.items()
    }
    matrix = np.stack(list(texts.values()))
    clips = pd.DataFrame(list(distinct), columns=["effect", "setting", "strength"])
    pairs = clips.merge(pd.DataFrame({"descriptor": list(texts)}), how="cross")
    similarity = np.concatenate([cosines(vector, matrix) for vector in distinct.values()])
    return pairs.assign(similarity=similarity)


EXPERIMENT = Experiment(
    study_keys=(
        *("sources", "start_s", "play", "words", *EFFECTS),
        *("strengths", "prompt", "level_control"),
    ),
    score_columns=SCORE_COLUMNS,
    table_names=tables.NAMES,
    describe=_describe,
    gather=_gather,
    summarise=tables.summarise,
    examine=tables.examine,
)
