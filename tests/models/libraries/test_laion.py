"""The LAION-CLAP adapter against the library, on stand-in weights."""

import gc
import weakref

import librosa
import numpy as np
import pytest
import soundfile
import torch

from reproduce.embedding.clip import as_heard, encoder_inputs
from reproduce.errors import UnavailableError
from reproduce.io.audio import Audio
from tests.standins import laion

RATE = 48_000
SAME = 1e-10  # as 1 - cosine; far inside the promised 1e-5, which a wrong crop could meet
DIFFERENT = 1e-7


@pytest.fixture(scope="module")
def files(standin):
    return standin("laion-clap")


@pytest.fixture(scope="module")
def ours(files):
    return files.encoder


@pytest.fixture(scope="module")
def vendor(files):
    return laion.vendor(files.checkpoint, files.folders)


@pytest.fixture
def state(files):
    return torch.load(files.checkpoint, weights_only=False, mmap=True)["state_dict"]


def sound(duration_s, rate=RATE, channels=1):
    """A rising tone in noise, another in each channel."""
    time_s = np.arange(round(duration_s * rate)) / rate
    pitch_hz = 220 * np.arange(1, channels + 1)[:, None]
    tone = 0.4 * np.sin(2 * np.pi * pitch_hz * time_s * (1 + time_s / 3))
    noise = np.random.default_rng(0).normal(0, 0.01, tone.shape) * (1 + np.sin(time_s))
    return Audio((tone + noise).astype(np.float32), rate)


def saved(audio, folder):
    soundfile.write(folder / "clip.wav", audio.samples.T, audio.sample_rate, subtype="FLOAT")
    return folder / "clip.wav"


def distance(a, b):
    a, b = (np.asarray(rows, np.float64) for rows in (a, b))
    assert a.shape == b.shape
    return (1 - (a * b).sum(-1) / np.linalg.norm(a, axis=-1) / np.linalg.norm(b, axis=-1)).max()


@pytest.mark.parametrize(
    ("duration_s", "rate", "channels"),
    [(11, 44_100, 2), (10, 44_100, 1), (3.3, 22_050, 1), (0.4, 96_000, 2), (25, RATE, 1)],
)
def test_paper_equals_the_library(ours, vendor, tmp_path, duration_s, rate, channels):
    audio = sound(duration_s, rate, channels)
    path = saved(audio, tmp_path)
    expected = vendor.audio(path, seed=7)
    assert distance(ours.embed_recordings([audio], [7]), expected) < SAME
    assert distance(ours.embed_file(path, 7), expected) < SAME


def test_text_equals_the_library_in_any_batch(ours, vendor):
    texts = ["warm", "Warm", " warm", "!", "", "<pad>", "très clair 明亮", "very " * 2000]
    together = ours.embed_text(texts)
    assert (together.shape, together.dtype) == ((len(texts), 512), np.float32)
    assert distance(together, vendor.text(texts)) < SAME
    assert distance(ours.embed_text(["warm"]), together[:1]) < SAME
    assert distance(together[0], together[1]) > DIFFERENT
    assert distance(together[0], together[2]) > DIFFERENT


def test_only_the_seed_decides_the_crop(ours, vendor, tmp_path):
    audio = sound(11)
    path = saved(audio, tmp_path)
    first = vendor.audio(path, seed=1)
    with torch.no_grad():
        again = vendor.clap.get_audio_embedding_from_filelist([str(path)])
    assert distance(first, again) > DIFFERENT

    np.random.seed(5)
    one, two, repeated = (ours.embed_recordings([audio], [seed]) for seed in (1, 2, 1))
    assert np.array_equal(one, repeated)
    assert distance(one, two) > DIFFERENT
    assert np.random.random() == np.random.RandomState(5).random_sample()


def test_controlled_avoids_the_sample_that_librosa_adds(ours):
    audio = sound(10, 44_100)
    too_long = librosa.resample(audio.samples[0], orig_sr=44_100, target_sr=RATE)
    assert len(too_long) == 10 * RATE + 1
    with pytest.raises(ValueError, match="cropped at random"):
        ours.embed_audio([too_long])
    assert ours.embed_audio(
        encoder_inputs(as_heard(audio, "controlled", RATE), RATE, 10)
    ).shape == (1, 512)


@pytest.mark.parametrize(
    ("gain", "as_heard"), [(8, lambda x: x.clip(-1, 1)), (1e-5, np.zeros_like)]
)
def test_only_paper_clips_and_quantises(ours, vendor, tmp_path, gain, as_heard):
    clip = gain * sound(2).samples[0]
    expected = vendor.audio(saved(Audio(as_heard(clip)[None], RATE), tmp_path))
    assert distance(ours.embed_recordings([Audio(clip[None], RATE)], [0]), expected) < SAME
    assert distance(*ours.embed_audio([clip, as_heard(clip)])) > DIFFERENT


def test_level_matters_only_under_paper(ours):
    loud = sound(2)
    pair = (loud, Audio(loud.samples / 2, RATE))
    assert distance(*(ours.embed_recordings([audio], [0]) for audio in pair)) > DIFFERENT
    clips = [encoder_inputs(as_heard(audio, "controlled", RATE), RATE, 10)[0] for audio in pair]
    assert distance(*ours.embed_audio(clips)) < SAME


def test_short_clips_get_whole_repeats_then_zeros_in_any_batch(ours):
    clip = sound(4).samples[0]
    filled = np.concatenate([clip, clip, np.zeros(2 * RATE, np.float32)])
    rows = ours.embed_audio([filled, clip[:480], np.zeros(RATE, np.float32), clip])
    assert rows.dtype == np.float32
    assert np.isfinite(rows).all()
    assert np.array_equal(rows[0], rows[3])
    assert np.array_equal(rows[3:], ours.embed_audio([clip]))


@pytest.mark.parametrize(
    ("network", "fusion", "variant"),
    [("HTSAT-base", False, "HTSAT-base"), ("HTSAT-tiny", True, "HTSAT-tiny with fusion")],
)
def test_variants_are_recognised(files, large_files, recwarn, network, fusion, variant):
    checkpoint = large_files / "mine.pt"
    laion.write(checkpoint, files.folders, network, fusion)
    vendor = laion.vendor(checkpoint, files.folders, network, fusion)
    recwarn.clear()
    ours = files.load(checkpoint)
    assert np.isfinite(ours.embed_audio([sound(0.01).samples[0], np.zeros(RATE, "f4")])).all()
    assert ours.notes == {"device": "cpu", "variant": variant, "fast path": "used"}
    assert not recwarn.list
    recordings = [sound(11, 44_100, 2), sound(3)]
    expected = np.concatenate([vendor.audio(saved(each, large_files), 3) for each in recordings])
    assert distance(ours.embed_recordings(recordings, [3, 3]), expected) < SAME
    if fusion:
        ours.stacks = True  # as on a GPU, where a fused clip shares its pass with one that is not
        assert distance(ours.embed_recordings(recordings, [3, 3]), expected) < SAME
    assert distance(ours.embed_text(["warm"]), vendor.text(["warm"])) < SAME


def test_a_bare_state_dict_of_today_loads_and_is_freed(files, ours, vendor, state, large_files):
    del state[laion.POSITION_IDS]
    path = large_files / "bare.pt"
    torch.save({key.removeprefix("module."): value for key, value in state.items()}, path)
    with pytest.raises(KeyError, match="position_ids"):
        vendor.clap.load_ckpt(str(path))
    bare = files.load(path)
    assert np.array_equal(bare.embed_text(["warm"]), ours.embed_text(["warm"]))
    network = weakref.ref(bare._network.model)
    del bare
    gc.collect()
    assert network() is None


@pytest.mark.parametrize(
    ("dropped", "message"),
    [("text_branch", r"lacks \d+ tensor.*text_branch"), ("_branch", "HTSAT-tiny or HTSAT-base")],
)
def test_missing_parameters_are_refused(files, state, large_files, dropped, message):
    torch.save({key: state[key] for key in state if dropped not in key}, large_files / "cut.pt")
    with pytest.raises(UnavailableError, match=message):
        files.load(large_files / "cut.pt")
