"""Rank a folder's sounds by a word, with `acoustic` or a file tuned from it.

python examples/rank_sounds.py FOLDER WORD [TUNED_FILE]
"""

import sys
from pathlib import Path

import numpy as np
import soundfile
import soxr

import dsp
import reproduce
from reproduce.errors import ReproduceError
from reproduce.models.acoustic import AcousticEncoder

SUFFIXES = {".wav", ".flac", ".aif", ".aiff", ".ogg", ".mp3"}
ENCODER = AcousticEncoder()  # for a file tuned from another model, put that model's encoder here


def audio_vector(path: Path) -> np.ndarray:
    """Return the file's unit vector, heard as in tuning: in mono and at -23 LUFS."""
    samples, rate_hz = soundfile.read(path, always_2d=True)
    mono = dsp.match_loudness(samples.mean(axis=1), rate_hz, -23)
    [vector] = ENCODER.embed_audio([soxr.resample(mono, rate_hz, ENCODER.sample_rate)])
    return np.asarray(vector / np.linalg.norm(vector))


def rank(folder: str, word: str, tuned_file: str | None = None) -> list[tuple[float, Path]]:
    """Return each sound in `folder` with its similarity to `word`, the most similar first."""
    embed_text = reproduce.load_tuned(tuned_file) if tuned_file else ENCODER.embed_text
    [query] = embed_text([word])
    paths = [path for path in Path(folder).rglob("[!.]*") if path.suffix.lower() in SUFFIXES]
    return sorted(((float(audio_vector(path) @ query), path) for path in paths), reverse=True)


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4) or not Path(sys.argv[1]).is_dir():
        sys.exit(__doc__)
    try:
        for similarity, file in rank(*sys.argv[1:]):
            print(f"{similarity:+.3f}  {file}")
    except (ReproduceError, soundfile.SoundFileError) as error:
        sys.exit(str(error))
