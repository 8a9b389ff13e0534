"""Experiment 2: does an effect of rising strength move a sound towards its word?"""

from collections.abc import Iterator
from itertools import chain, product

import numpy as np
import pandas as pd

from reproduce.datasets.rated_set import named_examples
from reproduce.datasets.sources import load_sources, source_named, sources_label
from reproduce.effects import EFFECTS
from reproduce.effects.base import EXCERPT_S
from reproduce.effects.words import WordSetting, choose_settings, fill_prompt
from reproduce.embedding.embedder import Embedder
from reproduce.embedding.vectors import cosines, is_collapsed
from reproduce.errors import InputError
from reproduce.experiments import gates, tables
from reproduce.experiments.base import Experiment, Plan, Task, Vectors, embed_texts, similarities
from reproduce.experiments.clips import FULL_GAIN_DB, SourceClips, quieter
from reproduce.experiments.variants import Variant, other_crops, other_texts, variant_rows
from reproduce.io.audio import AudioFile, content_id
from reproduce.io.files import digest
from reproduce.results.record import RunRecord
from reproduce.results.scores import join_scores
from reproduce.study import Study
from reproduce.terms import MODEL_KEYS, TRAJECTORY_KEYS, Protocol, Scores

MAX_CROSS_SCORES = 50_000_000
_DESIGN = ["source", "effect", "descriptor", "setting", "strength", "recipe", "text"]
_MAIN = [*TRAJECTORY_KEYS, "strength", "similarity", "setting"]
SCORE_COLUMNS = {
    "effects": _MAIN,
    # Every distinct clip against every prompt. A source itself has effect and setting "none".
    "cross": [*MODEL_KEYS, "effect", "source", "setting", "strength", "descriptor", "similarity"],
    # The same design scored another way. `kind` is axis, prompt, seed or level.
    "effect_variants": [*_MAIN, "kind", "variant"],
}


def effect_task(
    name: str,
    sources: list[AudioFile],
    settings: list[WordSetting],
    study: Study,
    protocol: Protocol,
) -> Task:
    """Return the task `name`: each word against `sources` under its setting, at each strength.

    The strengths are 0, for the untouched source, and the study's: 0.2 to 1 by default. Raises
    InputError if the study would give over MAX_CROSS_SCORES.
    """
    _check_size(len(sources), settings, study)
    prompts = {each.word: fill_prompt(study.prompt, each.word) for each in settings}
    clips, rows = {}, []
    for source in sources:
        under = SourceClips(source, protocol)
        for each, strength in product(settings, (0.0, *study.strengths)):
            clip = under.clip(each, strength)
            clips[clip.recipe] = clip
            labels = (source.name, each.effect, each.word, each.setting_id, strength)
            rows.append((*labels, clip.recipe, prompts[each.word]))
    # Our code is no part of the id: golden values are there to notice changes in it.
    question = digest(
        sorted((source.name, content_id(source), source.start_s) for source in sources),
        sorted((each.effect, each.word, each.identity) for each in settings),
        study.strengths,
        sorted(prompts.values()),
    )
    return Task(
        experiment="effects",
        name=name,
        id=question,
        protocol=protocol,
        clips=clips,
        texts={text: word for word, text in prompts.items()},
        design=pd.DataFrame(rows, columns=_DESIGN),
        examples=named_examples(sources),
        settings=settings,
        played=source_named(sources, study.play, "play") if study.play else None,
    )


def _tasks(study: Study, record: RunRecord, plan: Plan) -> list[Task]:
    if not study.sources:
        return []
    name, protocols = sources_label(study.sources), study.protocols or ()
    with record.noting_failure(f"Experiment 2 on {name}"):
        settings = choose_settings(study.words, study.own_settings())
        skipped: list[str] = []
        durations_s = [EXCERPT_S[protocol] for protocol in protocols]
        sources = load_sources(study.sources, durations_s, study.start_s, skipped)
        record.start_s = {source.name: source.start_s for source in sources}
        record.sources = {source.name: source.sha256 for source in sources}
        starts = [f"{source.name} at {source.start_s:g} s" for source in sources if source.start_s]
        for title, names in {"Starts": starts, "Skipped files": skipped}.items():
            if names:
                plan(title, ", ".join(names))
        return [effect_task(name, sources, settings, study, protocol) for protocol in protocols]
    return []


def _check_size(n_sources: int, settings: list[WordSetting], study: Study) -> None:
    words = len({each.word for each in settings})
    clips = n_sources * (1 + len({each.setting_id for each in settings}) * len(study.strengths))
    runs = len(study.models or [1]) * len(study.protocols or [1])
    if (scores := runs * clips * words) > MAX_CROSS_SCORES:
        raise InputError(
            f"{clips:,} clips against {words} words, for {runs} pair(s) of a "
            f"model and a protocol, are {scores:,} scores. The limit is {MAX_CROSS_SCORES:,}.\n"
            "Use fewer sources, words or strengths, or give each model a run of its own."
        )


def _score(task: Task, embedder: Embedder, study: Study) -> Scores:
    if not (texts := embed_texts(task, embedder)):
        return {}
    text_variants = other_texts(task, embedder, study, texts, study.prompt)
    covered, parts = task.design[task.design["text"].isin(list(texts))], []
    for source, design in covered.groupby("source", sort=False):
        # A renderer reuses its work on one setting, so words that share a setting go together.
        clips = [task.clips[each] for each in design.sort_values(["setting", "strength"])["recipe"]]
        audio = _unmoved_as_dry(design, embedder.audio(clips, task.protocol, str(source)))
        main = similarities(design, audio, texts)

        # The rest is for the controls.
        variants = {name: similarities(design, audio, each) for name, each in text_variants.items()}
        crops = other_crops(task, embedder, study, clips, audio)
        for name, other in chain(crops, _level_only(task, embedder, study, design)):
            variants[name] = similarities(design, _unmoved_as_dry(design, other), texts)
        cross = _cross(task, design, audio, texts)
        parts.append({"effects": main, "cross": cross, "effect_variants": variant_rows(variants)})
    return join_scores(parts)


def _unmoved_as_dry(design: pd.DataFrame, audio: Vectors) -> Vectors:
    """Give the dry source's vector to each setting that moves it by no more than rounding does.

    A correlation ignores size, so it would find a trend in those last digits.
    """
    recipes, result = design["recipe"].to_numpy(), dict(audio)
    for places in design.groupby("setting").indices.values():
        vectors = np.stack([audio[recipe] for recipe in recipes[places]])
        if is_collapsed(vectors):  # the first is at strength 0
            result |= dict.fromkeys(recipes[places], vectors[0])
    return result


def _level_only(
    task: Task, embedder: Embedder, study: Study, design: pd.DataFrame
) -> Iterator[tuple[Variant, Vectors]]:
    """Yield the level control if it is asked for: a fall in gain in place of each effect."""
    if task.protocol == "paper" and study.level_control:
        dry = task.clips[design["recipe"].iloc[0]]
        strengths = dict(zip(design["recipe"], design["strength"], strict=True))
        clips = {recipe: quieter(dry, strength) for recipe, strength in strengths.items()}
        audio = embedder.audio(clips.values(), "paper", f"{design['source'].iloc[0]}, level only")
        vectors = {recipe: audio[clip.recipe] for recipe, clip in clips.items()}
        yield ("level", f"gain to {FULL_GAIN_DB:g} dB"), vectors


def _cross(task: Task, design: pd.DataFrame, audio: Vectors, texts: Vectors) -> pd.DataFrame:
    """Score each distinct clip of `design` against every text, and not only its own word's."""
    clips = design.drop_duplicates("recipe").copy()
    clips.loc[clips["strength"] == 0, ["effect", "setting"]] = "none"
    matrix = np.stack(list(texts.values()))
    similarity = np.concatenate([cosines(audio[recipe], matrix) for recipe in clips["recipe"]])
    # There can be millions of rows, so each label is stored only once.
    labels = clips[["source", "effect", "setting"]].astype("category")
    words = pd.DataFrame({"descriptor": [task.texts[text] for text in texts]}, dtype="category")
    rows = labels.assign(strength=clips["strength"]).merge(words, how="cross")
    return rows.assign(similarity=similarity)


def _describe(study: Study) -> str:
    words, strengths = ", ".join(study.words), ", ".join(f"{each:g}" for each in study.strengths)
    return f"sources: {study.sources}; words: {words}; strengths: {strengths}"


EXPERIMENT = Experiment(
    title="Experiment 2",
    study_keys=(
        *("sources", "start_s", "play", "words", *EFFECTS),
        *("strengths", "prompt", "level_control"),
    ),
    describe=_describe,
    tasks=_tasks,
    score=_score,
    score_columns=SCORE_COLUMNS,
    tables=tables.EFFECT_TABLES,
    gate=gates.EFFECTS,
)
