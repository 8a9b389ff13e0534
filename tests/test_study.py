import pytest

from reproduce import study
from reproduce.errors import InputError
from reproduce.study import EXPERIMENTS, Study, make_study


def from_text(tmp_path, text, **options):
    (tmp_path / "study.yaml").write_bytes(text.encode())
    return make_study(tmp_path / "study.yaml", options)


def test_options_take_precedence_over_the_file(tmp_path):
    made = from_text(tmp_path, "\ufeffseed: 3\r\nwords: warm, dark\r\n", seed=0, words=None)
    assert (made.seed, made.words) == (0, ("warm", "dark"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("strenghts: [0.5, 1]", "unknown key 'strenghts'"),
        ("strengths: [1, 1]", "two different"),
        ("strengths: [0.5, 2]", "less than or equal to 1"),
        ("- warm", "must hold lines"),
        ("words: [", "Cannot read"),
    ],
)
def test_a_bad_study_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        from_text(tmp_path, text)


@pytest.mark.parametrize(
    ("extra", "datasets", "sources"), [(False, (), "bundled"), (True, ("ccmusic",), "recordings")]
)
def test_defaults_follow_the_install(monkeypatch, extra, datasets, sources):
    monkeypatch.setattr(study, "has_models_extra", lambda: extra)
    made = Study().with_defaults(EXPERIMENTS)
    assert (made.datasets, made.sources) == (datasets, sources)
    assert Study(sources="bundled").with_defaults(EXPERIMENTS).sources == "bundled"
