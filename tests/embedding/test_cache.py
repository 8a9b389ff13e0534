"""A user's fingerprint that stays the same while the encoder changes."""

import numpy as np
import pytest

from reproduce.embedding.clip import Clip
from reproduce.embedding.embedder import Embedder
from reproduce.io.audio import Audio
from reproduce.models.own import own_model
from tests.helpers import Toy


class Edited(Toy):
    fingerprint = "v1"

    def __init__(self, audio=0.0, text=0.0):
        super().__init__()
        self.shifts = audio, text

    def embed_audio(self, clips):
        return np.add(super().embed_audio(clips), self.shifts[0])

    def embed_text(self, texts):
        return np.add(super().embed_text(texts), self.shifts[1])


@pytest.fixture
def embed(tmp_path):
    def clip(n):
        tone = np.sin(np.arange(4000, dtype="f4") * (n + 1) / 3)
        return Clip(str(n), lambda: Audio(tone[None], 16_000))

    def embed(encoder, numbers=range(4), folder=tmp_path):
        embedder = Embedder(own_model(encoder, "mine"), folder, 0)
        audio = embedder.audio(map(clip, numbers), "controlled", "").values()
        return np.array([*audio, *embedder.texts([str(n) for n in numbers], "controlled")])

    return embed


@pytest.mark.parametrize("rounding", [0, 1e-7])
def test_an_unchanged_encoder_embeds_one_clip_again(embed, rounding):
    first, toy = embed(Edited()), Edited(rounding)
    np.testing.assert_array_equal(embed(toy), first)
    assert len(toy.clips) == 1


@pytest.mark.parametrize("shifts", [(0.01, 0), (0, 0.01)])
def test_the_side_that_changed_is_embedded_again_once(embed, tmp_path, shifts):
    embed(Edited())
    toy, again = Edited(*shifts), Edited(*shifts)
    np.testing.assert_array_equal(embed(toy), embed(Edited(*shifts), folder=tmp_path / "cold"))
    assert len({clip.tobytes() for clip in toy.clips}) == (4 if shifts[0] else 1)
    embed(again)
    assert len(again.clips) == 1


def test_one_word_that_changed_is_never_served_stale(embed):
    class Relearned(Edited):
        def embed_text(self, texts):
            return super().embed_text([text.replace("2", "two") for text in texts])

    changed = (embed(Edited()) != embed(Relearned())).any(axis=1)
    assert list(changed) == [False] * 6 + [True, False]


@pytest.mark.parametrize("partial", [[0], [0, 4], [4, 5]])
def test_a_run_over_some_clips_vouches_for_no_others(embed, tmp_path, partial):
    embed(Edited())
    embed(Edited(1, 1), partial)
    order = list(dict.fromkeys([*partial, *range(4)]))
    right = embed(Edited(1, 1), order, tmp_path / "cold")
    np.testing.assert_array_equal(embed(Edited(1, 1), order), right)
