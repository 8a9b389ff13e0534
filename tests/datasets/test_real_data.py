import io
import tarfile

import numpy as np
import pytest

from reproduce.datasets import load_dataset
from reproduce.datasets.rated_set import LABELS
from reproduce.datasets.semantic_fm import REPOSITORY, REVISION
from reproduce.datasets.sources import load_sources
from reproduce.errors import InputError
from reproduce.io import downloads
from reproduce.io.audio import read_audio


def check_sources(name, start_s):
    files = load_sources(name)
    assert [file.name for file in files] == ["guitar", "piano", "ensemble"]
    for file in files:
        audio = read_audio(file, 11)
        assert (file.start_s, audio.samples.shape[1]) == (start_s, 11 * audio.sample_rate)


def test_bundled_sources():
    check_sources("bundled", 0)


def test_recordings(mirror):
    check_sources("recordings", 0.2)


@pytest.mark.parametrize("load", [load_sources, load_dataset])
@pytest.mark.parametrize("name", ["nonsense", ""])
def test_unknown_names(load, name):
    with pytest.raises(InputError, match="Unknown"):
        load(name)


def test_semantic_fm_pairs_ratings_with_the_right_sounds(mirror):
    rated = load_dataset("semantic-fm")
    assert list(rated.ratings) == [*LABELS, "descriptor", "rating"]
    assert (len(rated.files), len(rated.words), len(rated.ratings)) == (373, 27, 364 * 27)
    assert rated.ratings["listener"].nunique() == 40

    def log_centroid(file):
        power = np.abs(np.fft.rfft(read_audio(file).samples[0])) ** 2
        return np.log(np.average(np.arange(len(power)), weights=power))

    centroid = {name: log_centroid(file) for name, file in rated.files.items()}
    bright = rated.ratings[rated.ratings["descriptor"] == "bright"]
    change = bright["sound"].map(centroid) - bright["reference"].map(centroid)
    assert change.corr(bright["rating"]) == pytest.approx(0.56, abs=0.01)


def test_semantic_fm_takes_one_request(mirror, serve, monkeypatch):
    content, requests = io.BytesIO(), []
    with tarfile.open(fileobj=content, mode="w:gz", compresslevel=0) as archive:
        archive.add(mirror / REPOSITORY / REVISION, f"semantic-fm-dataset-{REVISION}")
    url = serve(lambda path, _: requests.append(path) or (200, {}, content.getvalue()))
    monkeypatch.setattr(downloads, "BASE_URL", f"{url}/")
    monkeypatch.delenv("REPRODUCE_MIRROR")
    assert len(load_dataset("semantic-fm").files) == 373
    assert requests == [f"/{REPOSITORY}/archive/{REVISION}.tar.gz"]
