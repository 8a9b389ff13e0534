from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dsp
from reproduce.embedding.clip import TARGET_LUFS, Clip, as_heard, windows
from reproduce.embedding.embedder import Embedder
from reproduce.errors import UnavailableError
from reproduce.io.audio import Audio
from tests.helpers import Toy


def noise(seed=0, frames=16_000):
    return Audio(np.random.default_rng(seed).normal(0, 0.1, (2, frames)).astype("f4"), 16_000)


def clip(seed=0):
    return Clip(f"noise {seed}", lambda: noise(seed), revision="v1")


@given(st.integers(1, 500), st.integers(1, 100))
def test_windows_cover_the_clip_with_as_few_as_possible(frames, window):
    parts = windows(np.arange(frames, dtype="f4"), window)
    assert set(np.concatenate(parts)) == set(range(frames))
    assert {len(part) for part in parts} == {min(frames, window)}
    assert len(parts) == -(-frames // window)


def test_only_the_controlled_protocol_sets_the_loudness():
    audio = noise()
    controlled = as_heard(audio, "controlled", 16_000)
    paper = as_heard(audio, "paper", 16_000)
    assert dsp.loudness_lufs(controlled, 16_000) == pytest.approx(TARGET_LUFS, abs=0.01)
    assert controlled.dtype == np.float32
    np.testing.assert_array_equal(paper, audio.samples.mean(axis=0))


def test_a_warm_cache_renders_nothing_and_loads_nothing(tmp_path):
    cold = Embedder(Toy().model(), tmp_path, 0)
    audio, text = cold.audio([clip()], "paper", ""), cold.texts(["a", "b"], "paper")
    toy = Toy()
    warm = Embedder(toy.model(), tmp_path, 0)
    unrenderable = replace(clip(), render=lambda: pytest.fail("rendered"))
    np.testing.assert_equal(warm.audio([unrenderable], "paper", ""), audio)
    np.testing.assert_equal(warm.texts(["b", "a"], "paper"), text[::-1])
    assert toy.loads == 0


@pytest.mark.parametrize(
    ("model", "changed", "protocol", "seed", "embedded"),
    [
        ({}, {}, "paper", 0, 0),
        ({}, {}, "paper", 1, 0),
        ({"crops_at_random": True}, {}, "paper", 1, 1),
        ({"fingerprint": "2"}, {}, "paper", 0, 1),
        ({"window_s": 5}, {}, "paper", 0, 1),
        ({}, {"recipe": "other"}, "paper", 0, 1),
        ({}, {"revision": "v2"}, "paper", 0, 1),
        ({}, {}, "controlled", 0, 1),
    ],
)
def test_the_key_holds_what_matters_and_no_more(tmp_path, model, changed, protocol, seed, embedded):
    Embedder(Toy().model(), tmp_path, 0).audio([clip()], "paper", "")
    toy = Toy()
    Embedder(toy.model(**model), tmp_path, seed).audio([replace(clip(), **changed)], protocol, "")
    assert len(toy.clips) == embedded


def test_without_a_fingerprint_nothing_is_cached(tmp_path):
    embedder = Embedder(Toy().model(fingerprint=None), tmp_path, 0)
    embedder.audio([clip()], "paper", "")
    embedder.texts(["a"], "paper")
    assert not list(tmp_path.iterdir())


def test_texts_share_a_batch_only_under_paper_and_only_where_it_matters(tmp_path):
    toy = Toy()
    embedder = Embedder(toy.model(text_depends_on_batch=True), tmp_path, 0)
    embedder.texts(["b", "a"], "paper")
    embedder.texts(["a", "b"], "controlled")
    embedder.texts(["a", "b", "c"], "controlled")
    embedder.texts(["a", "b", "c"], "paper")
    assert toy.batches == [["a", "b"], ["a"], ["b"], ["c"], ["a", "b", "c"]]


@pytest.mark.parametrize("damage", ["empty", "cut", "flipped"])
def test_a_damaged_entry_is_computed_again(tmp_path, damage):
    toy = Toy()
    embedder = Embedder(toy.model(), tmp_path, 0)
    [vector] = embedder.audio([clip()], "paper", "").values()
    [entry] = tmp_path.rglob("*.npz")
    whole = entry.read_bytes()
    flipped = whole.replace(vector[3].tobytes(), (-vector[3]).tobytes())
    entry.write_bytes({"empty": b"", "cut": whole[:200], "flipped": flipped}[damage])
    np.testing.assert_equal(embedder.audio([clip()], "paper", ""), {"noise 0": vector})
    assert len(toy.clips) == 2


@pytest.mark.parametrize(
    ("output", "cause"),
    [([1.0, 2.0], "wrong shape"), ([[np.nan, 1.0]], "NaN"), ([[0.0, 0.0]], "zero vector")],
)
def test_bad_vectors_are_named_and_never_cached(tmp_path, output, cause):
    toy = Toy()
    toy.embed_audio = lambda clips: output
    with pytest.raises(UnavailableError, match=cause):
        Embedder(toy.model(), tmp_path, 0).audio([clip()], "paper", "")
    assert not list(tmp_path.rglob("*.npz"))
