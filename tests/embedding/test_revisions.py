"""An output may change only with its revision. tests/models/libraries has the adapters."""

from functools import lru_cache
from itertools import product

import numpy as np
import pytest

from reproduce.effects import EFFECTS
from reproduce.effects.base import EXCERPT_REVISION, excerpt
from reproduce.effects.rendering import Renderer
from reproduce.effects.words import find_setting
from reproduce.embedding.clip import PROTOCOL_REVISION, Clip
from reproduce.embedding.embedder import Embedder
from reproduce.embedding.tuned import IDENTITY_CLIP
from reproduce.experiments.clips import LEVEL_REVISION, SourceClips, quieter
from reproduce.io.audio import DECODER_REVISION, Audio, audio_file, read_audio
from reproduce.io.files import DATA
from reproduce.models.acoustic import ACOUSTIC_REVISION, AcousticEncoder, lexicon
from reproduce.models.own import OWN_REVISION, own_model
from reproduce.terms import PROTOCOLS
from tests import probes
from tests.helpers import ROOT, Toy

PIANO = audio_file(DATA / "sources/piano.flac", "piano", start_s=0.25)
TONE = audio_file(ROOT / "tests/inputs/ratings/tones/1.flac", "tone")  # short, at a low rate


def sketch(samples):
    """Eight numbers, each of which depends on every sample and on its place."""
    flat = np.ravel(samples)
    return list(chirps(len(flat)) @ flat / 700)


@lru_cache(maxsize=2)  # the cosine of a large number is slow
def chirps(length):
    return np.array([np.cos(np.arange(length) ** 2 / step) for step in range(11, 27, 2)])


class Sketcher(Toy):
    def embed_audio(self, clips):
        return [[*sketch(clip), np.random.rand() / 10] for clip in clips]


def preprocessing():
    def swelling():
        samples = np.sin(np.arange(110_000) / [[7], [11]]) * np.linspace(0, 0.5, 110_000)
        return Audio(samples.astype("f4"), 44_100)

    clips = [Clip("swelling", swelling), Clip("piano", lambda: read_audio(PIANO, 2.5))]
    found = []
    for window_s in (None, 1):
        embedder = Embedder(Sketcher().model(fingerprint=None, window_s=window_s), None, seed=3)
        for protocol in PROTOCOLS:
            found += embedder.audio(clips, protocol, "").values()
    return np.append(found, embedder.texts(["b", "a"], "paper"))


def rendering():
    bright, church = find_setting("eq", "bright"), find_setting("reverb", "church")
    found = []
    for source, protocol in product((PIANO, TONE), PROTOCOLS):
        for setting, strength in ((bright, 0.0), (bright, 0.6), (church, 0.6)):
            samples = SourceClips(source, protocol).clip(setting, strength).render().samples
            if protocol == "controlled" and strength:  # its source was mixed to mono first
                stereo = Renderer(excerpt(source, 10)).render(setting, strength).astype("f4")
                np.testing.assert_allclose(samples.mean(axis=0), stereo.mean(axis=0), atol=1e-7)
                samples = stereo
            found.append(sketch(samples))
    return found


def lossy_decoding():
    paths = [ROOT / "tests/inputs/audio" / name for name in ("variable-rate.mp3", "voice-memo.m4a")]
    # Scaled down, as a lossy decoder's last bits differ between processors.
    return [sketch(read_audio(audio_file(path, ""), 2.5).samples / 10) for path in paths]


def identity_clip():  # tuned files depend on it, so it has no revision to change
    return sketch(IDENTITY_CLIP.render().samples)


def level_control():
    return sketch(quieter(Clip("piano", lambda: read_audio(PIANO, 11)), 0.6).render().samples)


def acoustic():
    encoder = AcousticEncoder()
    clips = [read_audio(file, 3).samples[0] for file in (PIANO, TONE)]
    texts = encoder.embed_text([*sorted(lexicon()), "not warm, but Bright"])
    return np.append(encoder.embed_audio(clips), texts @ np.cos(np.arange(texts.shape[1])))


def own_encoder():
    encoder = Sketcher()
    encoder.window_s = 0.5
    adapter = own_model(encoder, "toy").load()
    [short] = adapter.embed_audio([np.sin(np.arange(1000, dtype="f4"))])
    return [*short[:-1], *adapter.embed_text(["A bright sound "])[0]]


@pytest.mark.parametrize(
    ("probe", "revision"),
    [
        (preprocessing, PROTOCOL_REVISION),
        (rendering, EFFECTS["eq"].revision + EFFECTS["reverb"].revision + EXCERPT_REVISION),
        (lossy_decoding, DECODER_REVISION),
        (level_control, LEVEL_REVISION),
        (identity_clip, "fixed"),
        (acoustic, ACOUSTIC_REVISION),
        (own_encoder, OWN_REVISION),
    ],
    ids=lambda each: getattr(each, "__name__", ""),
)
def test_an_output_is_that_of_its_revision(probe, revision):
    probes.assert_unchanged(probe.__name__, revision, probe())


def test_a_change_to_the_windows_is_noticed(monkeypatch):
    monkeypatch.setattr("reproduce.embedding.clip.windows", lambda clip, n: [clip[:n]])
    with pytest.raises(AssertionError, match="stale embeddings"):
        probes.assert_unchanged("preprocessing", PROTOCOL_REVISION, preprocessing())
