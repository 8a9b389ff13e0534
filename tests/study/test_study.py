import pytest

from reproduce import study
from reproduce.errors import InputError
from reproduce.study import Study
from reproduce.study.reading import make_study
from reproduce.terms import PAPER_EXPERIMENTS
from tests.helpers import ROOT

ROOM = "{delay_s: 0.05, feedback: 0.5, spread_s: 1e-3, cutoff_hz: 8e3, gain: 1}"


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
        ("strenghts: [0.5, 1]", "did you mean 'strengths'"),
        (f"reverb: {{a: {ROOM.replace('feedback', 'feedbak')}}}", "did you mean 'feedback'"),
        (f"reverb: {{a: {ROOM.replace('0.5', '1.5')}}}", "reverb.a: feedback must be"),
        (f"reverb: {{all: {ROOM}}}", "set of words"),
        (f"reverb:\n  a: {ROOM}\n  A: {ROOM}", "line 3 repeats"),
        ("seed: 1\nseed: 2", "line 2 repeats the key 'seed'"),
        ("eq: {a: [1, 2]}", "40 values, not 2"),
        ("eq: {a: [nan]}", "finite"),
        ("prompt: {word}", "quotes"),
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
    made = Study().with_defaults(PAPER_EXPERIMENTS)
    assert (made.datasets, made.sources) == (datasets, sources)
    assert Study(sources="bundled").with_defaults(PAPER_EXPERIMENTS).sources == "bundled"


def test_values_are_read_as_typed(tmp_path):
    made = from_text(tmp_path, f"seed: 010\nreverb: {{No: {ROOM}, on: {ROOM}, 808: {ROOM}}}")
    assert made.seed == 10
    assert [word.lower() for word in made.words] == ["no", "on", "808"]
    assert made.own_settings()[0].values == (0.05, 0.5, 0.001, 8000, 1)
    assert make_study(options=made.model_dump(mode="json")) == made


def test_paths_start_from_the_file_and_options_do_not(tmp_path):
    text = "sources: a\ndatasets: [ccmusic, r.csv]\nmodels: [ms-clap=w.pt, m.py:f, m:f, hf:o/r]"
    made = from_text(tmp_path, text)
    assert made.sources == str(tmp_path / "a")
    assert made.datasets == ("ccmusic", str(tmp_path / "r.csv"))
    assert made.models == (
        f"ms-clap={tmp_path / 'w.pt'}",
        str(tmp_path / "m.py:f"),
        "m:f",
        "hf:o/r",
    )
    assert from_text(tmp_path, text, sources="b").sources == "b"


@pytest.mark.parametrize(
    ("typed", "located"),
    [
        ("vectors:v.npz", "vectors:HERE/v.npz"),
        ("hf:clap", "hf:HERE/clap"),
        ("mteb:clap", "mteb:clap"),
        ("tuned:epoch=3.pt", "tuned:HERE/epoch=3.pt"),
        ("tuned:epoch=3.pt=hf:clap", "tuned:HERE/epoch=3.pt=hf:HERE/clap"),
        ("vectors:~/v.npz", "vectors:~/v.npz"),
        ("m.py:f=epoch=3.pt", "HERE/m.py:f=HERE/epoch=3.pt"),
        ("m:f=epoch=3.pt", "m:f=HERE/epoch=3.pt"),
        ("m.py:f=s3://bucket/absent.pt", "HERE/m.py:f=s3://bucket/absent.pt"),
        ("m:f=other.py:g", "m:f=other.py:g"),
        ("m:f=", "m:f="),
        ("m:f=" + "long" * 99, "m:f=" + "long" * 99),
    ],
)
def test_the_paths_in_a_models_spec_start_from_the_study(tmp_path, typed, located):
    (tmp_path / "epoch=3.pt").touch()
    (tmp_path / "epoch").touch()  # a shorter name must not win
    (tmp_path / "clap").mkdir()
    made = from_text(tmp_path, f"models: ['{typed}']")
    assert made.models == (located.replace("HERE", str(tmp_path)),)


def test_a_pasted_prompt_is_the_typed_one(tmp_path):
    assert from_text(tmp_path, "prompt: so\u00a0{word}").prompt == "so {word}"


def test_null_takes_any_keys_default_but_hides_no_misspelling(tmp_path):
    assert from_text(tmp_path, "".join(f"{key}: null\n" for key in Study.model_fields)) == Study()
    with pytest.raises(InputError, match="did you mean 'seed'"):
        from_text(tmp_path, "sede: null")


def test_a_word_added_to_the_shipped_params_is_run(tmp_path):
    params = (ROOT / "params.yaml").read_text(encoding="utf-8")
    assert from_text(tmp_path, params).words == ("paper",)
    assert from_text(tmp_path, params + f"eq:\n  tilt: {list(range(40))}").words == ("tilt",)
