"""CCMusic's documented shape, filled with made-up tones and ratings."""

import io

import numpy as np
import pandas as pd
import soundfile

PAPER = "slim bright dim sharp thick thin vigorous clear dry plump coarse pure hoarse harmonious soft turbid"  # noqa: E501
RENAMED = "slim bright dark sharp thick thin solid silvery raspy full rough pure hoarse consonant mellow muddy"  # noqa: E501
MIXED = RENAMED.replace("solid", "vigorous").replace("rough", "coarse")
COUNTS = {"Chinese": 37, "Western": 24}


def wav(split, row, peak=0.5, container="WAV"):
    content = io.BytesIO()
    tone = peak * np.sin(np.arange(4410) * (row + COUNTS[split] / 100) / 20)
    soundfile.write(content, tone, 44100, format=container)
    return content.getvalue()


def rating(row, column):
    return 1 + column / 4 + row / 16


RATINGS = {
    (f"{split.lower()}/笛{row}", word): rating(row, column)
    for split, count in COUNTS.items()
    for row in range(count)
    for column, word in enumerate(PAPER.split())
}


def rating_columns(count, words):
    return {w: [rating(row, c) for row in range(count)] for c, w in enumerate(words.split())}


def write_folder(folder, words=PAPER):
    for split, count in COUNTS.items():
        (folder / "audio" / split).mkdir(parents=True)
        ids = [100 - row for row in range(count)]
        for row, number in enumerate(ids):
            (folder / "audio" / split / f"{number}.wav").write_bytes(wav(split, row))
        labels = {"instrument_id": ids, "instrument_name": [f"笛{row}" for row in range(count)]}
        table = pd.DataFrame(labels | rating_columns(count, words))
        table.to_csv(folder / f"{split}.csv", index=False)


def check(rated):
    assert (rated.name, rated.words) == ("ccmusic", tuple(PAPER.split()))
    assert "irregular" not in rated.provenance
    assert (len(rated.files), len(rated.ratings)) == (61, 61 * 16)
    found = rated.ratings.set_index(["group", "sound", "descriptor"])["rating"].to_dict()
    for split, count in COUNTS.items():
        for row in range(count):
            sound = f"{split.lower()}/笛{row}"
            assert rated.files[sound].path.read_bytes() == wav(split, row)
            for column, word in enumerate(PAPER.split()):
                assert found[split.lower(), sound, word] == rating(row, column)


def ratings_by_sound(rated):
    return rated.ratings.set_index(["sound", "descriptor"])["rating"].to_dict()
