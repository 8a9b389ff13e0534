"""`mteb:` models with the real library, on stand-ins in an offline hub cache."""

import logging
import socket
import warnings
from importlib import metadata
from unittest import mock

import mteb
import numpy as np
import pytest
import torch
from huggingface_hub import constants
from mteb.models import ModelMeta
from mteb.models.modality_collators import AudioCollator
from tqdm.auto import tqdm
from transformers import AutoTokenizer, ClapFeatureExtractor

from reproduce.embedding.embedder import Clip, Embedder
from reproduce.embedding.vectors import unit
from reproduce.errors import InputError, UnavailableError
from reproduce.io.audio import Audio
from reproduce.models import mteb_model
from reproduce.models.catalog import HubFiles
from reproduce.models.libraries.mteb_wrapper import MtebEncoder, load
from reproduce.models.registry import find_model
from reproduce.results.record import read_record
from tests.helpers import call
from tests.models.libraries.parity import SAME, assert_as_stored, error, probe, sweep
from tests.standins.hub import snapshot_folder
from tests.standins.pe_av import write_pe_av
from tests.standins.transformers_clap import write_clap

NAME = "laion/clap-htsat-unfused"
CLAP = f"mteb:{NAME}"
META = mteb.get_model_meta(NAME)


@pytest.fixture(scope="module", autouse=True)
def standin(tmp_path_factory):
    """The folder where the hub's client would keep NAME, with random weights in it."""
    hub = tmp_path_factory.mktemp("hub")
    with mock.patch.multiple(constants, HF_HUB_CACHE=str(hub), HF_HUB_OFFLINE=True):
        yield write_clap(snapshot_folder(hub, HubFiles(NAME, META.revision, ())))


def tone(frequency_hz, seconds):
    samples = np.sin(2 * np.pi * frequency_hz * np.arange(seconds * 44_100) / 44_100)
    return Clip("tone", lambda: Audio(0.1 * samples[None].astype(np.float32), 44_100))


def peak_hz(samples, rate):
    return np.abs(np.fft.rfft(samples)).argmax() * rate / len(samples)


def test_audio_and_text_each_get_the_vector_that_transformers_gives(standin):
    ours, direct = find_model(CLAP, "cpu").load(), find_model(f"hf:{standin}", "cpu").load()
    clips, texts = [sweep(n, 48_000).samples[0] for n in (1, 2)], ["warm", "a bright sound"]
    # The wrapper truncates to 16 bits.
    rounded = [(clip * 32767).astype(np.int16) / np.float32(32767) for clip in clips]
    assert error(ours.embed_audio(clips), unit(direct.embed_audio(rounded))) < SAME
    assert error(ours.embed_text(texts), unit(direct.embed_text(texts))) < SAME


def test_clap_alone_stacks_clips_and_only_on_a_gpu():
    single = find_model(CLAP, "cpu").load()
    stacked = MtebEncoder(single._wrapper, "cuda:0")  # the wrapper itself stays on the CPU
    sizes = [each.batch_size for each in (single, MtebEncoder(object(), "cuda:0"), stacked)]
    assert sizes == [1, 1, 16]
    clips, network = list(sweep(1, 48_000, 3).samples), single._wrapper.model
    expected = single.embed_audio(clips)
    with mock.patch.object(network, "get_audio_features", wraps=network.get_audio_features) as spy:
        assert error(stacked.embed_audio(clips), expected) < SAME
    assert spy.call_count == 1


def test_the_output_is_that_of_its_revision():
    spec = "mteb_clap", mteb_model.MTEB_REVISION
    assert_as_stored(*spec, probe(find_model(CLAP, "cpu").load()))


def test_all_of_a_long_clip_reaches_clap_at_48_khz(cache):
    real = ClapFeatureExtractor.__call__
    with mock.patch.object(
        ClapFeatureExtractor, "__call__", autospec=True, side_effect=real
    ) as spy:
        Embedder(find_model(CLAP, "cpu"), cache, 0).audio([tone(1000, 12)], "controlled", "")
    heard = [(np.ravel(each.args[1]), each.kwargs["sampling_rate"]) for each in spy.call_args_list]
    assert [(len(x), rate, peak_hz(x, rate)) for x, rate in heard] == [(480_000, 48_000, 1000)] * 2


@pytest.mark.parametrize(
    ("stated", "given_hz"),
    [
        ({"sampling_rate": 24_000}, 24_000),
        ({"target_sampling_rate": 24_000}, 24_000),
        ({"AUDIO_SAMPLING_RATE": 24_000}, 24_000),
        ({"target_sampling_rate": None}, 44_100),
    ],
)
def test_a_clip_keeps_its_pitch_whether_or_not_the_wrapper_states_its_rate(stated, given_hz):
    def encode(self, inputs, **options):
        inputs.collate_fn = AudioCollator(target_sampling_rate=24_000)
        [[audio]] = [batch["audio"] for batch in inputs]
        return [[len(audio["array"]), peak_hz(audio["array"], 24_000)]]

    encoder = MtebEncoder(type("Wrapper", (), stated | {"encode": encode})(), "cpu")
    clip = np.sin(2 * np.pi * 1000 * np.arange(given_hz) / given_hz).astype(np.float32)
    assert (encoder.sample_rate, *encoder.embed_audio([clip])[0]) == (given_hz, 24_000, 1000)


def test_pe_av_gets_its_rate_and_embeds_text_with_its_head_for_audio(standin):
    meta = mteb.get_model_meta("facebook/pe-av-small")
    folder = snapshot_folder(standin.parents[2], HubFiles(meta.name, meta.revision, ()))
    write_pe_av(folder, AutoTokenizer.from_pretrained(standin))
    encoder = find_model(f"mteb:{meta.name}", "cpu").load()
    network, processor = encoder._wrapper.model, encoder._wrapper.processor
    clip = sweep(1, encoder.sample_rate).samples[0]
    with torch.no_grad():
        heard = processor(audio=[clip], sampling_rate=48_000, return_tensors="pt")
        audio = network.get_audio_embeds(heard["input_values"], heard["padding_mask"])
        read = network.text_model(processor(text=["warm"], return_tensors="pt")["input_ids"])
        text = network.audio_model.text_audio_head(read.last_hidden_state[:, 0])
    assert encoder.sample_rate == 48_000
    assert error(encoder.embed_audio([clip]), unit(audio.numpy())) < SAME
    assert error(encoder.embed_text(["warm"]), unit(text.numpy())) < SAME


def test_a_wrapper_prints_nothing_for_a_clip(capfd, caplog, recwarn):
    class Noisy:
        def encode(self, inputs, **options):
            logging.getLogger("mteb").warning("noise")
            warnings.warn("noise", stacklevel=1)
            return torch.ones(len(list(tqdm(inputs))), 2, dtype=torch.bfloat16)

    MtebEncoder(Noisy(), "cpu").embed_audio([np.ones(4410, np.float32)])
    logging.getLogger("mteb").warning("afterwards")
    assert (capfd.readouterr(), caplog.messages, recwarn.list) == (("", ""), ["afterwards"], [])


def test_with_no_connection_the_cache_serves_and_the_rest_fails_with_no_wait(monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr("socket.getaddrinfo", mock.Mock(side_effect=socket.gaierror))
    monkeypatch.setattr("time.sleep", lambda _: pytest.fail("waited"))
    assert len(find_model(CLAP, "cpu").load().embed_text(["warm"])) == 1
    with pytest.raises(UnavailableError, match=r"music: no connection to the Hugging Face hub\.$"):
        find_model("mteb:laion/larger_clap_music", "cpu").load()
    assert not constants.HF_HUB_OFFLINE


def test_a_run_records_its_origin_outlives_a_failed_download_and_is_cached(capsys, tmp_path):
    absent = "mteb:laion/larger_clap_music"
    options = ["effects", "--words", "bright", "--out", tmp_path, "--device", "cpu"]
    assert call(capsys, *options, "--model", absent, "--model", CLAP).status == 1
    record = read_record(tmp_path)
    assert [(gap.what, gap.why[:15]) for gap in record.not_run] == [(absent, "Cannot download")]
    origin = {"mteb": metadata.version("mteb"), "revision": META.revision, "device": "cpu"}
    assert origin.items() <= record.models[CLAP].items()
    with mock.patch.object(ModelMeta, "load_model", side_effect=AssertionError):
        assert call(capsys, *options, "--model", CLAP).status == 0


def test_check_and_fetch(capsys):
    assert call(capsys, "check", CLAP, "--device", "cpu").status == 0
    assert call(capsys, "fetch", "--model", CLAP).status == 0


def test_the_fingerprint_follows_the_model_the_revision_and_the_library():
    found = [find_model(spec).fingerprint for spec in (CLAP, "mteb:laion/larger_clap_music")]
    with mock.patch.object(metadata, "version", return_value="9"):
        found.append(find_model(CLAP).fingerprint)
    moved = META.model_copy(update={"revision": "another"})
    with mock.patch.object(mteb, "get_model_metas", return_value=[moved]):
        found.append(find_model(CLAP).fingerprint)
    assert len(set(found)) == 4
    assert find_model("mteb:lyrebird/wav2clip").needs_cache_check


def test_the_wrappers_that_we_know_by_name_exist():
    metas = mteb.get_model_metas()
    known = {name for meta in metas for name in (meta.name, getattr(meta.loader, "__name__", ""))}
    assert {*mteb_model.WINDOWS_S, *mteb_model.PINNED_WRAPPERS} <= known


@pytest.mark.parametrize(("device", "told"), [("cpu", "cpu"), ("cuda:0", "cuda"), ("mps", "mps")])
def test_the_device_reaches_the_wrapper(device, told):
    meta = mock.Mock(**{"load_model.return_value": object()})
    assert load(meta, device).notes["device"] == device
    meta.load_model.assert_called_once_with(device=told)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("laion/larger_clap_musik", "Did you mean laion/larger_clap_music"),
        ("pe-av", "Did you mean facebook/pe-av-base"),
        ("", f"It has .*{NAME}"),
        ("sentence-transformers/all-MiniLM-L6-v2", "takes no audio"),
        ("facebook/wav2vec2-base", "takes no text"),
        ("mteb/baseline-random-colbert", "late-interaction"),
    ],
)
def test_a_name_that_cannot_be_run_is_bad_input(name, cause):
    with pytest.raises(InputError, match=cause):
        find_model(f"mteb:{name}")


def test_a_missing_dependency_is_named_with_its_remedy(monkeypatch):
    monkeypatch.delenv("MTEB_AUTO_INSTALL_EXTRAS", raising=False)
    with pytest.raises(UnavailableError, match=r"another package.*install .*mteb\[msclap"):
        find_model("mteb:microsoft/msclap-2023", "cpu").load()
