"""The choice of a device, on a mock of torch. Its errors are worded as torch's and CUDA's are."""

import subprocess
import sys
from types import SimpleNamespace

import pytest

from reproduce.errors import InputError
from reproduce.models import devices
from reproduce.models.devices import describe_device, resolve_device

GOOD = ("NVIDIA H100", None)
BLACKWELL = (
    "NVIDIA RTX 5090",
    "CUDA error: no kernel image is available for execution on the device",
)
OLD_DRIVER = (None, "The NVIDIA driver on your system is too old (found version 11040). Please")
FULL = ("NVIDIA A10", "CUDA error: out of memory\nCUDA kernel errors might be reported later")
LACKS = "this torch is built for CUDA 12.6 and lacks sm_120"
TOO_OLD = "the NVIDIA driver is too old for this torch, which is built for CUDA 12.6"


@pytest.fixture
def machine(monkeypatch):
    """`machine((name, error), ...)` has those cards. Returns the list of devices probed."""

    def install(*cards, counted=True, cuda="12.6"):
        by_device, probed = {f"cuda:{index}": card for index, card in enumerate(cards)}, []

        def ones(size, device):
            probed.append(device)
            if error := by_device[device][1]:
                raise RuntimeError(error)
            return SimpleNamespace(add=lambda one: SimpleNamespace(item=lambda: 2))

        torch = SimpleNamespace(
            ones=ones,
            version=SimpleNamespace(cuda=cuda, hip=None),
            backends=SimpleNamespace(mps=SimpleNamespace(is_available=lambda: False)),
            cuda=SimpleNamespace(
                device_count=lambda: len(cards) * counted,
                get_device_name=lambda device: by_device[device][0],
                get_device_capability=lambda device: (12, 0),
            ),
        )
        monkeypatch.setitem(sys.modules, "torch", torch)
        monkeypatch.setattr(devices, "_has_gpu_driver", lambda: bool(cards))
        return probed

    return install


@pytest.mark.parametrize(
    ("name", "chosen"),
    [("auto", "cuda:0"), ("cuda", "cuda:0"), ("cuda:2", "cuda:2"), ("cpu", "cpu")],
)
def test_only_the_device_asked_for_is_probed(machine, name, chosen):
    probed = machine(GOOD, GOOD, GOOD)
    assert resolve_device(name) == chosen
    assert probed == ([] if name == "cpu" else [chosen])
    assert describe_device(name) == ("cpu" if name == "cpu" else f"{chosen} (NVIDIA H100)")


@pytest.mark.parametrize(
    ("card", "settings", "reason"),
    [
        (BLACKWELL, {}, LACKS),
        (OLD_DRIVER, {}, TOO_OLD),
        (OLD_DRIVER, {"counted": False}, TOO_OLD),
        (FULL, {}, "RuntimeError: CUDA error: out of memory"),
        (
            (None, "Torch not compiled with CUDA enabled"),
            {"counted": False, "cuda": None},
            "this torch is built without CUDA",
        ),
    ],
)
def test_a_gpu_that_cannot_compute_has_one_reason(machine, card, settings, reason):
    machine(card, **settings)
    assert resolve_device("auto") == "cpu"
    assert describe_device("auto") == f"cpu (cuda:0 was passed over: {reason}; see docs/models.md)"
    with pytest.raises(InputError, match=f"not available here: {reason}"):
        resolve_device("cuda")


def test_auto_stops_at_the_first_gpu_that_computes(machine):
    probed = machine(BLACKWELL, GOOD, GOOD)
    assert describe_device("auto").startswith("cuda:1 (NVIDIA H100; cuda:0 was passed over")
    assert probed == ["cuda:0", "cuda:1"]


@pytest.mark.parametrize(
    ("cards", "name", "found"),
    [(2, "cuda:2", "cuda:0, cuda:1"), (0, "cuda", "no CUDA device"), (2, "mps", "no Apple GPU")],
)
def test_an_absent_device_is_refused_and_none_is_probed(machine, cards, name, found):
    probed = machine(*[GOOD] * cards)
    with pytest.raises(InputError, match=f"torch finds {found}"):
        resolve_device(name)
    assert not probed


def test_without_a_gpu_driver_the_plan_imports_no_torch(monkeypatch, tmp_path):
    (tmp_path / "torch.py").write_text("raise RuntimeError('torch was imported')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "torch", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(devices, "DRIVER_FILES", [tmp_path / "driver"])
    assert describe_device("auto") == "cpu"
    (tmp_path / "driver").touch()
    with pytest.raises(RuntimeError, match="torch was imported"):
        describe_device("auto")


def test_without_torch_auto_is_the_cpu(machine, monkeypatch):
    machine(GOOD)
    monkeypatch.setitem(sys.modules, "torch", None)
    assert describe_device("auto") == describe_device("cpu") == "cpu"
    with pytest.raises(InputError, match="needs torch"):
        describe_device("cuda")


@pytest.mark.parametrize(
    ("minor", "advice"),
    [
        (12, 'In the checkout, run: pip install ".[models]"'),
        (13, "The `models` extra needs Python 3.11 or 3.12, and this is Python 3.13."),
    ],
)
def test_the_models_extra_is_suggested_only_where_it_installs(minor, advice):
    code = (
        "import importlib, sys; from reproduce.models import weights\n"
        f"sys.version_info = (3, {minor}, 0); print(importlib.reload(weights).INSTALL)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == advice
