"""Finding a network in a checkpoint. libraries/ loads the four real architectures through it."""

import pytest

from reproduce.errors import UnavailableError
from reproduce.models.libraries.checkpoints import network_state

STATE = {"audio.norm.weight": 1, "audio.conv_module.bias": 2, "text.weight": 3}
OTHER = dict.fromkeys(STATE, 0)


def under(prefix, state=STATE):
    return {prefix + key: value for key, value in state.items()}


def found(checkpoint):
    return network_state(checkpoint, "audio.norm.weight", "mine.pt")


@pytest.mark.parametrize(
    "checkpoint",
    [
        STATE,
        under("model."),
        under("module._orig_mod.clap.model."),
        {key.replace("audio.", "audio._orig_mod."): value for key, value in STATE.items()},
        {key.replace("text.", "text.module._orig_mod."): value for key, value in STATE.items()},
        {"epoch": 3, "state_dict": under("net."), "optimizer": {"state": {0: {"step": 1}}}},
        {"run": {"weights": under("module.")}},
        {"ema": OTHER, "model": STATE},
    ],
)
def test_the_network_is_found_in_any_wrapper(checkpoint, caplog):
    assert found(checkpoint) == STATE
    assert not caplog.text


def test_a_wrappers_own_tensors_are_named_and_left_out(caplog):
    assert found(under("model.") | {"head.weight": 4}) == STATE
    assert "1 tensor(s) outside 'model.' are not run (head.weight)" in caplog.text


@pytest.mark.parametrize(
    "checkpoint",
    [under("student.") | under("teacher.", OTHER), {"student": STATE, "teacher": OTHER}],
)
def test_two_networks_are_not_guessed_between(checkpoint):
    with pytest.raises(UnavailableError, match=r"2 networks, with student.* and teacher"):
        found(checkpoint)


def test_a_name_that_only_ends_alike_is_no_network():
    assert found(under("other_")) == {}
