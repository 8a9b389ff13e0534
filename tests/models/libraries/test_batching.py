"""Workers and stacking, on a network that does nothing."""

import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from reproduce.models.libraries.runtime import BatchedEncoder, FastPath
from tests.models.libraries.parity import cores

PATIENCE_S = 60  # reached only if a test fails


class Stub(BatchedEncoder):
    max_workers = 4

    def __init__(self, prepare=int, device="cpu", forward=torch.tensor):
        super().__init__(None, device)
        self._prepare, self._forward = prepare, forward


def embed(prepare, items, device="cpu", forward=torch.tensor):
    return Stub(prepare, device, forward).embed_audio(items)


@pytest.mark.parametrize(
    ("count", "workers", "threads"), [(1, 1, 1), (2, 2, 1), (4, 4, 1), (6, 3, 2), (64, 4, 16)]
)
def test_the_cores_are_shared_among_a_bounded_number_of_workers(count, workers, threads):
    meeting = threading.Barrier(workers, timeout=PATIENCE_S)

    def prepare(item):
        meeting.wait()
        return [item, torch.get_num_threads(), torch.is_grad_enabled()]

    with cores(count):
        assert Stub().batch_size == workers
        rows = embed(prepare, range(workers))
        lone = embed(lambda _: [torch.get_num_threads()], [0])
        with ThreadPoolExecutor(1) as later:
            assert torch.get_num_threads() == later.submit(torch.get_num_threads).result() == count
    assert rows.tolist() == [[item, threads, False] for item in range(workers)]
    assert lone.tolist() == [[threads]]


def test_either_torchs_threads_or_the_number_of_workers_limits_a_batch(monkeypatch):
    with cores(1):
        monkeypatch.setenv("REPRODUCE_WORKERS", "4")
        assert Stub().batch_size == 1
    with cores(4):
        monkeypatch.setenv("REPRODUCE_WORKERS", "1")
        assert Stub().batch_size == 1


@pytest.mark.parametrize(("device", "clips_per_pass"), [("cpu", 1), ("cuda:0", 3), ("mps", 3)])
def test_only_a_gpu_gets_one_pass(device, clips_per_pass):
    with cores(2):
        rows = embed(int, range(3), device, lambda xs: torch.tensor([[x, len(xs)] for x in xs]))
    assert rows.tolist() == [[item, clips_per_pass] for item in range(3)]


@pytest.mark.parametrize("fault", [MemoryError, KeyboardInterrupt])
def test_an_error_or_ctrl_c_stops_the_workers_and_leaves_the_encoder_usable(fault, request):
    busy, finished = threading.Event(), []
    # A shell's background job starts with Ctrl-C ignored.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, handler))

    def prepare(item):
        if item == 0:
            busy.wait(PATIENCE_S)
            if fault is MemoryError:
                raise MemoryError
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        for _ in range(100 * PATIENCE_S):
            torch.ones(1)
            threading.Event().wait(0.01)
            busy.set()
        finished.append(item)

    with cores(2):
        with pytest.raises(fault):
            embed(prepare, range(2))
        assert (finished, torch.get_num_threads()) == ([], 2)
        np.testing.assert_array_equal(embed(lambda item: [item], range(2)), [[0], [1]])


def test_a_fast_path_is_checked_once_and_not_blamed_for_a_lack_of_memory():
    faults, checks = [MemoryError()], []

    def fast(x):
        if faults:
            raise faults.pop()
        return x

    path = FastPath(fast, lambda x: checks.append(x) or x)
    with pytest.raises(MemoryError):
        path(torch.ones(1))
    with cores(4):
        embed(lambda item: path(torch.ones(1)), range(4), forward=torch.stack)
    assert (path.agrees, len(checks)) == (True, 2)
