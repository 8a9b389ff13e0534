import numpy as np
import pytest
import soundfile

import dsp
from reproduce.effects import rendering, reverb
from reproduce.effects.words import paper_settings
from reproduce.errors import InputError
from reproduce.io.audio import Audio
from tests.dsp.reference import noise


@pytest.mark.parametrize("channels", [1, 2])
def test_equals_the_public_functions_in_any_order(channels):
    samples = noise(channels, 30_000).astype(np.float32)
    renderer = rendering.Renderer(Audio(samples, 8000))
    clips = [(word, s) for word in paper_settings()[::5] for s in (0, 0.4, 1)]
    clips.append((paper_settings()[0], 4))  # rings for longer, so it needs another FFT size
    for index in np.random.default_rng(0).permutation(2 * len(clips)):
        word, strength = clips[index // 2]
        if word.effect == "eq":
            expected = dsp.equalize(samples, 8000, word.values, strength)
        else:
            expected = dsp.reverberate(samples, 8000, dsp.ReverbSettings(*word.values), strength)
        clip = renderer.render(word, strength)
        np.testing.assert_array_equal(clip, np.broadcast_to(expected, (2, 30_000)))
        clip[:] = 9  # a caller may change its clip without harming later ones


def test_the_reverb_runs_once_for_each_distinct_setting(monkeypatch):
    calls, wet_signal = [], reverb.wet_signal
    monkeypatch.setattr(reverb, "wet_signal", lambda *a: calls.append(a) or wet_signal(*a))
    renderer = rendering.Renderer(Audio(noise(2, 100).astype(np.float32), 8000))
    for word in sorted(paper_settings(), key=lambda word: word.setting_id):
        for strength in 0.2, 1:
            renderer.render(word, strength)
    assert len(calls) == 9


def test_a_full_disk_is_named_and_leaves_the_earlier_render(tmp_path, monkeypatch):
    source, target = tmp_path / "in.wav", tmp_path / "out.wav"
    soundfile.write(source, noise(8000), 8000)
    target.write_text("earlier")
    write = soundfile.SoundFile.write
    monkeypatch.setattr(soundfile.SoundFile, "write", lambda file, data: write(file, data[:100]))
    with pytest.raises(InputError, match="free space"):
        rendering.render_file(source, target, paper_settings()[0], 1)
    assert (target.read_text(), len(list(tmp_path.iterdir()))) == ("earlier", 2)
