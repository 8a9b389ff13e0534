import hashlib
import struct

import av
import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from reproduce.errors import InputError
from reproduce.io.audio import Audio, audio_file, decoder_revision, read_audio, resample
from tests.helpers import ROOT

INPUTS = ROOT / "tests/inputs/audio"
NOISE = np.random.default_rng(0).uniform(-0.5, 0.5, (48000, 2)).astype(np.float32)
RATES = st.sampled_from([8000, 16000, 22050, 24000, 44100, 48000])


def test_reads_the_span_asked_for(tmp_path):
    path = tmp_path / "a.wav"
    soundfile.write(path, NOISE, 16000, "FLOAT")
    file = audio_file(path, "a", start_s=0.5)
    assert file.sha256 == hashlib.sha256(path.read_bytes()).hexdigest()
    np.testing.assert_array_equal(read_audio(file, 1).samples, NOISE[8000:24000].T)
    np.testing.assert_array_equal(read_audio(file, 99).samples, NOISE[8000:].T)
    with pytest.raises(InputError, match="empty after 3 s"):
        read_audio(audio_file(path, "a", start_s=3))


@pytest.mark.parametrize(
    "suffix", ["wav", "flac", "ogg", "mp3", "aiff", "w64", "rf64", "caf", "au"]
)
def test_a_cut_file_is_refused_and_a_whole_one_is_not(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    soundfile.write(path, NOISE, 16000)
    assert read_audio(audio_file(path, "a")).samples.shape == (2, 48000)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match=rf"a\.{suffix}.*truncated"):
        read_audio(audio_file(path, "a"), duration_s=0.1)  # though that part is there


@pytest.mark.parametrize("name", ["variable-rate.mp3", "streamed.flac", "voice-memo.m4a"])
def test_a_file_is_read_whole_whatever_its_header_says(name):
    audio = read_audio(audio_file(INPUTS / name, name))
    assert 3 <= audio.samples.shape[1] / audio.sample_rate < 3.05  # encoders pad the end


def duration_s(path):
    audio = read_audio(audio_file(path, ""))
    return audio.samples.shape[1] / audio.sample_rate


@pytest.mark.parametrize(
    ("name", "seconds"), [("piped.aiff", 3), ("joined.mp3", 6), ("old-variable-blocks.flac", 2)]
)
def test_what_ffmpeg_reads_is_read_whole(name, seconds):
    assert duration_s(INPUTS / name) == pytest.approx(seconds, rel=0.04)


PICTURE = np.random.default_rng(0).bytes(60_000)
APE_FOOTER = b"APETAGEX" + struct.pack("<IIII8x", 2000, len(PICTURE) + 32, 1, 0)


@pytest.mark.parametrize("tail", [bytes(60_000), PICTURE + APE_FOOTER], ids=["zeros", "cover art"])
def test_what_follows_an_mp3s_audio_is_passed_over(tmp_path, tail):
    soundfile.write(path := tmp_path / "a.mp3", NOISE, 16000)
    whole = read_audio(audio_file(path, "")).samples
    path.write_bytes(path.read_bytes() + tail)
    np.testing.assert_array_equal(read_audio(audio_file(path, "")).samples[:, :48000], whole)
    assert duration_s(path) < 3.2


def test_joined_mp3s_may_differ_in_rate_and_channels(tmp_path):
    soundfile.write(tmp_path / "a.mp3", NOISE, 48000)
    soundfile.write(tmp_path / "b.mp3", NOISE[:, 0], 32000)
    joined = tmp_path / "joined.mp3"
    joined.write_bytes((tmp_path / "a.mp3").read_bytes() + (tmp_path / "b.mp3").read_bytes())
    assert duration_s(joined) == pytest.approx(2.5, abs=0.15)


@pytest.mark.parametrize("kept", [slice(0, 4), slice(5, 9)])
def test_a_flac_that_was_trimmed_between_its_frames_is_whole(tmp_path, kept):
    soundfile.write(path := tmp_path / "a.flac", NOISE, 16000)
    with av.open(path) as container:
        packets = [packet for packet in container.demux() if packet.size]
    header = path.read_bytes()[: packets[0].pos]  # which still states three seconds
    path.write_bytes(header + b"".join(map(bytes, packets[kept])))
    assert duration_s(path) == 4 * 4096 / 16000


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE"])
@pytest.mark.parametrize("channels", [1, 2, 8, 10])
@pytest.mark.parametrize("endian", ["LITTLE", "BIG"])
def test_samples_are_libsndfiles(tmp_path, subtype, channels, endian):
    path = tmp_path / "take: 1%d.wav"
    soundfile.write(path, NOISE.reshape(-1, channels)[:3000] * 2.5, 16000, subtype, endian)
    expected = soundfile.read(path, dtype="float32", always_2d=True)[0].T
    np.testing.assert_array_equal(read_audio(audio_file(path, "a")).samples, expected)


@pytest.mark.parametrize("lost_bytes", [1, 3, 44, 511, 19_000])
def test_a_wav_that_holds_nine_tenths_of_its_length_is_ordinary(tmp_path, lost_bytes):
    path = tmp_path / "a.wav"
    soundfile.write(path, NOISE, 16000)
    path.write_bytes(path.read_bytes()[:-lost_bytes])
    assert read_audio(audio_file(path, "a")).samples.shape == (2, (192_000 - lost_bytes) // 4)


@pytest.mark.parametrize("suffix", ["flac", "ogg", "mp3"])
def test_a_hole_in_the_middle_is_refused(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    soundfile.write(path, NOISE, 16000)
    content = path.read_bytes()
    third = len(content) // 3
    path.write_bytes(content[:third] + bytes(third) + content[2 * third :])
    with pytest.raises(InputError, match=r"damaged|truncated"):
        read_audio(audio_file(path, "a"))


@pytest.mark.parametrize("rate", [8000, 16000, 44100])
@pytest.mark.parametrize("frames", [400, 8000, 48000])
def test_an_ogg_of_any_length_has_libsndfiles_samples(tmp_path, rate, frames):
    for name, samples in (("noise", NOISE[:frames]), ("tone", np.sin(np.arange(frames) / 9) / 3)):
        soundfile.write(path := tmp_path / f"{name}.ogg", samples, rate)
        expected, file = soundfile.read(path, always_2d=True)[0].T, audio_file(path, "")
        np.testing.assert_allclose(read_audio(file).samples, expected, rtol=0, atol=1e-6)
        assert decoder_revision(file) == ""


def test_a_chain_of_ogg_streams_is_read_whole_and_under_a_revision(tmp_path):
    links = [tmp_path / "a.ogg", tmp_path / "b.ogg"]
    for path in links:
        soundfile.write(path, NOISE, 16000)
    (tmp_path / "chain.ogg").write_bytes(b"".join(path.read_bytes() for path in links))
    chain = audio_file(tmp_path / "chain.ogg", "")
    assert read_audio(chain).samples.shape[1] == pytest.approx(96_000, abs=1000)
    assert (decoder_revision(audio_file(links[0], "")), bool(decoder_revision(chain))) == ("", True)


def test_a_track_that_starts_late_is_not_taken_for_a_cut_one(tmp_path):
    with av.open(tmp_path / "a.mka", "w", format="matroska") as container:
        stream = container.add_stream("pcm_f32le", 16000, layout="stereo")
        frame = av.AudioFrame.from_ndarray(NOISE.reshape(1, -1), "flt", "stereo")
        frame.sample_rate, frame.pts = 16000, 5 * 16000
        container.mux(stream.encode(frame))
    np.testing.assert_array_equal(read_audio(audio_file(tmp_path / "a.mka", "")).samples, NOISE.T)


def test_a_pause_in_the_timestamps_is_no_cut(tmp_path):
    with av.open(tmp_path / "a.mka", "w", format="matroska") as container:
        stream = container.add_stream("pcm_f32le", 16000, layout="stereo")
        for start_s in (0, 9):
            frame = av.AudioFrame.from_ndarray(NOISE.reshape(1, -1), "flt", "stereo")
            frame.sample_rate, frame.pts = 16000, start_s * 16000
            container.mux(stream.encode(frame))
    assert duration_s(tmp_path / "a.mka") == 6


def test_cover_art_may_follow_an_oggs_last_page(tmp_path):
    soundfile.write(path := tmp_path / "a.ogg", NOISE, 16000)
    path.write_bytes(path.read_bytes() + 2 * PICTURE + APE_FOOTER)
    assert duration_s(path) == pytest.approx(3, abs=0.01)  # the last frame is not trimmed


def test_a_tag_that_is_not_utf8_does_no_harm(tmp_path):
    path = tmp_path / "a.wav"
    with soundfile.SoundFile(path, "w", 16000, 2) as file:
        file.title = "Etude"
        file.write(NOISE)
    path.write_bytes(path.read_bytes().replace(b"Etude", "Étude".encode("latin-1")))
    assert read_audio(audio_file(path, "a")).samples.shape == (2, 48000)


def test_a_playlist_under_an_audio_name_opens_no_other_file(tmp_path):
    soundfile.write(tmp_path / "other.wav", NOISE, 16000)
    (tmp_path / "a.wav").write_text("ffconcat version 1.0\nfile other.wav\n")
    with pytest.raises(InputError, match="no audio that we read"):
        read_audio(audio_file(tmp_path / "a.wav", "a"))


def test_a_file_over_the_limit_is_refused_unless_only_a_part_is_used(tmp_path):
    soundfile.write(tmp_path / "a.flac", np.resize(NOISE[:, 0], 602 * 1000), 1000)
    assert read_audio(audio_file(tmp_path / "a.flac", "a"), 10).samples.shape == (1, 10_000)
    with pytest.raises(InputError, match="10 minutes"):
        read_audio(audio_file(tmp_path / "a.flac", "a"))


def test_a_wav_written_to_a_pipe_is_not_taken_for_a_cut_one(tmp_path):
    path = tmp_path / "a.wav"
    soundfile.write(path, NOISE, 16000)
    content = bytearray(path.read_bytes())
    content[4:8] = content[40:44] = b"\xff" * 4
    path.write_bytes(content)
    assert read_audio(audio_file(path, "a")).samples.shape == (2, 48000)


@pytest.mark.parametrize(
    ("samples", "cause"),
    [([], "empty"), ([0, 0], "silent"), ([0.1, 0.1], "silent"), ([0.1, np.nan], "not finite")],
)
def test_unusable_samples(tmp_path, samples, cause):
    path = tmp_path / "a.wav"
    soundfile.write(path, np.array(samples, np.float32), 16000, "FLOAT")
    with pytest.raises(InputError, match=rf"a\.wav.*{cause}"):
        read_audio(audio_file(path, "a"))


def test_unreadable_and_missing_files(tmp_path):
    path = tmp_path / "a.wav"
    path.write_text("not audio")
    file = audio_file(path, "a")
    with pytest.raises(InputError, match=r"decode.*a\.wav"):
        read_audio(file)
    path.unlink()
    with pytest.raises(InputError, match=r"a\.wav"):
        read_audio(file)
    with pytest.raises(InputError, match=r"a\.wav"):
        audio_file(path, "a")


@given(st.integers(1, 5000), RATES, RATES)
def test_resampled_length_is_exact(frames, old, new):
    audio = Audio(NOISE[:frames].T, old)
    result = resample(audio, new)
    assert result.samples.shape == (2, round(frames * new / old))
    assert (result.sample_rate, result.samples.dtype) == (new, np.float32)
    assert (result is audio) == (old == new)


def test_resampling_keeps_a_tone():
    def tone(rate):
        return np.sin(2 * np.pi * 1000 * np.arange(rate) / rate).astype(np.float32)[None]

    result = resample(Audio(tone(48000), 48000), 44100).samples
    np.testing.assert_allclose(result[:, 500:-500], tone(44100)[:, 500:-500], atol=1e-4)
