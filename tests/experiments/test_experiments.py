from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import soundfile

import dsp
from reproduce.datasets.rated_set import RatedSet
from reproduce.datasets.sources import load_sources
from reproduce.effects.words import WordSetting, choose_settings, paper_settings
from reproduce.embedding.embedder import Embedder
from reproduce.embedding.vectors import unit
from reproduce.errors import InputError
from reproduce.experiments import effects, instruments
from reproduce.experiments.clips import SourceClips
from reproduce.io.audio import audio_file, read_audio
from reproduce.results.scores import fresh_scores
from reproduce.study import Study
from tests.helpers import Toy

STRENGTHS = (0.2, 0.4, 0.6, 0.8, 1.0)


def design(words, sources=None, **choices):
    return sources or load_sources("bundled")[:1], words, Study(strengths=(0.5, 1), **choices)


def score(plan, embedder, protocol):
    task = effects.effect_task("test", *plan, protocol)
    found = effects.EXPERIMENT.score(task, embedder, plan[-1])
    return fresh_scores(found, effects.SCORE_COLUMNS, protocol=protocol, model="toy")


def scores(plan, protocol="controlled"):
    return toy_scores(plan, protocol)[1]["effects"]


def saved(folder, name, samples, rate=44_100):
    soundfile.write(folder / f"{name}.wav", samples, rate, subtype="FLOAT")
    return audio_file(folder / f"{name}.wav", name)


def test_prompts_are_the_authors():
    toy, _ = toy_scores(design(choose_settings(["warm", "echo"]), templates=[], axes=[]))
    assert toy.batches == [["a warm sound"], ["an echo sound"]]
    assert len(effects.effect_task("test", *design(paper_settings()), "paper").texts) == 35


def test_the_603_clips_are_438_distinct_ones():
    recipes = {
        SourceClips(source, "paper").clip(word, strength).recipe
        for source in load_sources("bundled")
        for word in paper_settings()
        for strength in (0.0, *STRENGTHS)
    }
    assert len(recipes) == 438


def test_words_that_share_a_setting_are_embedded_once(tmp_path):
    toy = Toy()
    score(design(choose_settings(["church", "hall"])), Embedder(toy.model(), tmp_path, 0), "paper")
    assert len(toy.clips) == 3


def test_paper_clips_are_clipped_and_controlled_clips_are_not(tmp_path):
    tone = 0.95 * np.sin(2 * np.pi * 83 * np.arange(48_000) / 48_000)
    source, [word] = saved(tmp_path, "tone", tone, 48_000), choose_settings(["dark"])
    paper = SourceClips(source, "paper").clip(word, 1.0).render().samples
    controlled = SourceClips(source, "controlled").clip(word, 1.0).render().samples
    assert (paper.shape, controlled.shape) == ((2, 485_100), (1, 441_000))
    assert np.abs(paper).max() == 1
    assert np.abs(controlled).max() > 1.5
    np.testing.assert_array_equal(paper * 32768, np.round(paper * 32768))


def test_reverb_starts_from_the_source_itself_and_rises_through_the_public_function():
    source, [word] = load_sources("bundled")[0], choose_settings(["church"])
    dry, stimuli = read_audio(source, 10).samples, SourceClips(source, "controlled")
    np.testing.assert_array_equal(stimuli.clip(word, 0.0).render().samples, dry)
    expected = dsp.reverberate(dry, 44_100, dsp.ReverbSettings(*word.values), 0.4)
    heard = stimuli.clip(word, 0.4).render().samples.mean(axis=0)
    np.testing.assert_allclose(heard, expected.mean(axis=0), atol=1e-6)


@pytest.mark.parametrize("protocol", ["paper", "controlled"])
def test_an_effect_that_changes_nothing_has_a_delta_of_exactly_zero(protocol):
    assert (
        scores(design([WordSetting("eq", "flat", (0.0,) * 40)]), protocol)["similarity"].nunique()
        == 1
    )


def test_a_score_does_not_depend_on_the_other_words_or_their_order():
    alone = scores(design(choose_settings(["harsh"])))
    among = scores(design(choose_settings(["dark", "harsh", "echo"])[::-1]))
    assert (
        among.query("descriptor == 'harsh'")["similarity"].tolist() == alone["similarity"].tolist()
    )


def test_controlled_scores_ignore_level_and_dual_mono(tmp_path):
    mono = np.random.default_rng(0).normal(0, 0.1, 44_100)
    files = [
        saved(tmp_path, "mono", mono),
        saved(tmp_path, "dual", np.stack([mono, mono], axis=1)),
        saved(tmp_path, "quiet", mono / 10),
    ]
    table = scores(design(choose_settings(["warm"]), files))
    mono, dual, quiet = table["similarity"].to_numpy().reshape(3, -1)
    np.testing.assert_allclose(dual, mono, atol=1e-7)
    np.testing.assert_allclose(quiet, mono, atol=1e-6)


def test_a_comparative_rating_meets_the_difference_of_similarities(tmp_path):
    files = {source.name: source for source in load_sources("bundled")}
    ratings = pd.DataFrame(
        {"sound": ["guitar", "piano", "guitar", "piano"], "reference": ["", "", "piano", ""]}
    ).assign(group="all", listener="", descriptor=["a", "a", "a", "b"], rating=1.0)
    model = replace(Toy().model(), covers=lambda word: word == "a")
    dataset = RatedSet("test", files, ratings, ("a", "b"), {})
    study = Study(protocols=["controlled"])
    [task] = instruments.rated_tasks(dataset, study)
    table = instruments.EXPERIMENT.score(task, Embedder(model, tmp_path, 0), study)["instruments"]
    guitar, piano, difference = table["similarity"]
    assert difference == guitar - piano != 0


def toy_scores(plan, protocol="controlled", **model):
    toy = Toy()
    return toy, score(plan, Embedder(toy.model(fingerprint=None, **model), None, 0), protocol)


def test_cross_holds_each_distinct_clip_against_every_prompt():
    _, made = toy_scores(design(choose_settings(["bright", "church", "hall"])))
    assert len(made["cross"]) == (1 + 2 * 2) * 3
    own = made["effects"].merge(made["cross"], on=["setting", "strength", "descriptor"])
    assert own["similarity_x"].tolist() == own["similarity_y"].tolist()
    assert len(own) == 6


def test_axes_and_templates_embed_no_audio_again():
    plan = design(choose_settings(["dark"]), templates=["so {word}"], axes=[("Bright", "dark")])
    toy, made = toy_scores(plan)
    assert len(toy.clips) == 3
    audio = unit(np.array(Toy().embed_audio(toy.clips), float))
    dark, bright, so = unit(np.array(toy.embed_text(["a dark sound", "a bright sound", "so dark"])))
    found = made["effect_variants"].groupby("variant")["similarity"].agg(list)
    expected = {"bright-dark": unit(dark - bright), "mean": unit(dark + so), "so {word}": so}
    assert list(found.index) == list(expected)
    np.testing.assert_allclose(found.tolist(), [audio @ text for text in expected.values()])


def test_the_level_control_changes_only_the_gain():
    plan = design(choose_settings(["dark", "echo"]), level_control=True, templates=[], axes=[])
    toy, made = toy_scores(plan, "paper")
    dry, *_, half, full = (np.std(clip) for clip in [*toy.clips[:5], *toy.clips[-2:]])
    assert 20 * np.log10([half / dry, full / dry]) == pytest.approx([-7.5, -15], abs=0.01)
    assert made["effect_variants"]["kind"].tolist() == ["level"] * 6
    assert "effect_variants" not in toy_scores(plan, "controlled")[1]


@pytest.mark.parametrize(("random", "spread"), [(True, 3), (False, 1)])
def test_seeds_move_only_a_model_that_crops_at_random(random, spread):
    toy = Toy()
    toy.embed_recordings = lambda recordings, seeds: [[seeds[0] % 1000, *range(7)]]
    model = toy.model(fingerprint=None, has_own_preprocessing=True, crops_at_random=random)
    plan = design(choose_settings(["dark"]), seeds=3, templates=[], axes=[])
    made = score(plan, Embedder(model, None, 5), "paper")
    by_seed = made["effect_variants"].groupby("variant")["similarity"].agg(tuple)
    assert (list(by_seed.index), by_seed.nunique()) == (["5", "6", "7"], spread)
    assert by_seed["5"] == tuple(made["effects"]["similarity"])


def test_a_design_past_the_limit_is_refused_before_any_work():
    with pytest.raises(InputError, match="limit is 50,000,000"):
        scores(design(paper_settings(), load_sources("bundled") * 10_000))
