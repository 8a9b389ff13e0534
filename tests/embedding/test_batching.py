"""Batches, threads and kept clips: none of them may change a vector."""

import subprocess
import sys
import threading
from dataclasses import replace

import numpy as np
import pytest

import reproduce
from reproduce.embedding import batching
from reproduce.embedding.clip import Clip
from reproduce.embedding.embedder import Embedder
from reproduce.errors import InputError, UnavailableError
from reproduce.io.audio import Audio
from reproduce.io.threads import locked_lru_cache, prefetch_map
from reproduce.models.own import own_model
from tests.helpers import Toy

LENGTHS = [8000] * 5 + [9000] + [8000] * 4
TRIES = 3  # of the first clip, to see that a user's encoder repeats itself


class Counting(Toy):
    def __init__(self, **attributes):
        super().__init__()
        vars(self).update(attributes)
        self.calls = []

    def embed_audio(self, clips):
        assert threading.current_thread() is threading.main_thread()
        self.calls.append([len(clip) for clip in clips])
        return super().embed_audio(clips)


@pytest.fixture
def renders():
    return []


@pytest.fixture
def clips(renders):
    def render(seed, frames):
        renders.append(seed)
        return Audio(np.random.default_rng(seed).normal(0, 0.1, (2, frames)).astype("f4"), 16_000)

    return [Clip(str(n), lambda n=n, k=k: render(n, k)) for n, k in enumerate(LENGTHS)]


@pytest.fixture
def embed(clips, cache):
    def embed(encoder, protocol="controlled", clips=clips):
        embedder = Embedder(own_model(encoder, "toy"), cache, 0, keep_for=protocol)
        return np.array(list(embedder.audio(clips, protocol, "").values()))

    return embed


def test_a_batch_has_one_length_and_needs_a_declared_size(embed):
    single, batched = Counting(), Counting(batch_size=3)
    np.testing.assert_array_equal(embed(batched), embed(single))
    assert single.calls[TRIES:] == [[frames] for frames in LENGTHS]
    assert batched.calls[TRIES:] == [[8000] * 3, [8000] * 2, [9000], [8000] * 3, [8000]]


@pytest.mark.parametrize("size", [None, 2, 7])
def test_windows_count_towards_the_batch(embed, size):
    toy = Counting(batch_size=size, window_s=0.2)  # three windows a clip
    np.testing.assert_array_equal(embed(toy), embed(Counting(window_s=0.2, batch_size=3)))
    assert max(map(len, toy.calls)) == {None: 1, 2: 2, 7: 6}[size]


@pytest.mark.parametrize("protocol", ["paper", "controlled"])
def test_an_encoder_that_draws_random_numbers_gets_the_draws_of_single_calls(embed, protocol):
    class Cropping(Counting):
        def embed_audio(self, clips):
            return super().embed_audio([clip[np.random.randint(999) :] for clip in clips])

    batched = embed(Cropping(batch_size=4), protocol)
    np.testing.assert_array_equal(batched, embed(Cropping(), protocol))


@pytest.mark.parametrize(
    "error",
    [
        MemoryError(),
        RuntimeError("CUDA out of memory."),
        RuntimeError("DefaultCPUAllocator: can't allocate memory"),
    ],
)
def test_the_batch_is_halved_when_memory_runs_out(embed, error):
    class Small(Counting):
        def embed_audio(self, clips):
            vectors = super().embed_audio(clips)
            clips[0][:] = 0  # which the next try must not see
            if len(clips) > self.room:
                raise error
            return vectors

    toy = Small(batch_size=4, room=1)
    np.testing.assert_array_equal(embed(toy), embed(Counting()))
    assert [len(call) for call in toy.calls[TRIES:]] == [4, 2, *[1] * 10]
    with pytest.raises(UnavailableError, match=type(error).__name__):
        embed(Small(batch_size=4, room=0))


@pytest.mark.parametrize("size", [0, -1, 2.5, "8"])
def test_a_bad_batch_size_is_named(size):
    with pytest.raises(InputError, match="batch_size"):
        own_model(Counting(batch_size=size), "toy")


def test_the_next_weights_need_no_rendering_and_another_rate_does(embed, renders):
    first = embed(Counting())
    np.testing.assert_array_equal(embed(Counting()), first)
    assert len(renders) == len(LENGTHS)
    embed(Counting(sample_rate=8000))
    embed(Counting(), "paper")
    assert len(renders) == 3 * len(LENGTHS)


def test_no_more_is_kept_than_the_limit_and_what_is_kept_is_used(embed, renders, monkeypatch):
    monkeypatch.setenv("REPRODUCE_WORKERS", "1")
    monkeypatch.setattr(batching, "MAX_KEPT_BYTES", 4 * 8000 * 3)
    embed(Counting(), "paper")  # this makes way
    for _ in range(2):
        renders.clear()
        embed(Counting())
    assert renders == list(range(3, len(LENGTHS)))


def test_a_job_that_fits_leaves_the_clips_of_another(embed, renders):
    for protocol in ("paper", "controlled", "paper"):
        renders.clear()
        embed(Counting(), protocol)
    assert renders == []


def test_a_users_effect_runs_on_the_callers_thread_and_is_never_kept(embed, clips):
    threads = []

    def render():
        threads.append(threading.current_thread())
        return clips[len(threads)].render()

    own = [replace(clips[0], render=render, revision=None)]
    assert (embed(Counting(), clips=own) != embed(Counting(), clips=own)).any()
    assert threads == [threading.main_thread()] * 2


def test_an_interrupt_keeps_finished_batches_and_leaves_no_thread_or_claim(embed, cache):
    class Interrupted(Counting):
        fingerprint = "1"

        def embed_audio(self, clips):
            if len(self.calls) == self.stop_at:
                raise KeyboardInterrupt
            return super().embed_audio(clips)

    threads = threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        embed(Interrupted(batch_size=2, stop_at=TRIES + 2))
    assert (threading.active_count(), list(cache.rglob("*.lock"))) == (threads, [])
    assert len(list(cache.rglob("*.npz"))) == 3  # the first clip goes alone


@pytest.mark.quick
def test_scores_are_the_same_on_any_number_of_workers(monkeypatch):
    found = []
    for workers in "15":
        monkeypatch.setenv("REPRODUCE_WORKERS", workers)
        batching.KEPT.clear()
        choices = {"words": ["warm", "echo"], "protocols": ["paper", "controlled"]}
        found.append(reproduce.evaluate(Toy(), strengths=[0.5, 1], **choices)["trajectories"])
    assert found[0].equals(found[1])
    monkeypatch.setenv("REPRODUCE_WORKERS", "none")
    with pytest.raises(InputError, match="REPRODUCE_WORKERS"):
        reproduce.evaluate(Toy())


@pytest.mark.parametrize(("size", "most"), [(1, 5), (2.5, 2), (60, 1)])
def test_the_queue_is_bounded_and_in_order(monkeypatch, size, most):
    monkeypatch.setenv("REPRODUCE_WORKERS", "2")
    read = []
    items = (read.append(n) or n for n in range(20))
    stream = prefetch_map(str, items, spare=1, size=lambda item: size)
    leads = [(len(read) - 1 - item, result) for item, result in stream]
    assert [result for _, result in leads] == list(map(str, range(20)))
    assert max(lead for lead, _ in leads) == most


def test_threads_share_a_result_that_is_under_way(monkeypatch):
    monkeypatch.setenv("REPRODUCE_WORKERS", "4")
    calls = []
    slow = locked_lru_cache(lambda key: calls.append(key) or threading.Event().wait(0.05), size=1)
    list(prefetch_map(slow, ["a"] * 4))
    assert calls == ["a"]


def test_batches_that_round_differently_do_not_cost_a_repeated_run_its_cache(embed):
    class HalfPrecision(Counting):
        fingerprint, batch_size = "1", 4

        def embed_audio(self, clips):
            return np.add(super().embed_audio(clips), np.eye(8)[0] * len(clips) / 100)

    first, toy = embed(HalfPrecision()), HalfPrecision()
    np.testing.assert_array_equal(embed(toy), first)
    assert toy.calls == [[8000]]


def test_an_adapter_that_takes_unequal_lengths_gets_full_batches(clips):
    toy = Counting(batch_size=5, takes_unequal_lengths=True)
    Embedder(toy.model(fingerprint=None), None, 0).audio(clips, "paper", "")
    assert toy.calls == [LENGTHS[:5], LENGTHS[5:]]


def test_work_goes_on_after_the_main_thread_has_ended():
    code = (
        "import threading; from reproduce.io.threads import prefetch_map\n"
        "def late(): threading.main_thread().join(); print(list(prefetch_map(str, [1, 2])))\n"
        "threading.Thread(target=late).start()"
    )
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b"[(1, '1'), (2, '2')]"
