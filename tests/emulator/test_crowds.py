"""Work that crowds at one word costs no more than it must, and the short cuts for runs of bytes hide no fault."""

import gc

import numpy as np
import pytest

from opusgen.harness import KernelFault
from tests.support.emulated import module

each_arch = pytest.mark.parametrize("arch", ["gfx908", "gfx1201"])


def executed(result):
    return sum(result.statistics.instructions.values())


@each_arch
@pytest.mark.parametrize("words", [1, 3])
def test_each_retried_swap_wins_once_at_a_cost_that_the_crowd_does_not_raise(arch, words):
    kernel, each_thread = module("crowds", arch).kernel("count_by_swapping"), []
    for threads in (256, 2048):
        counts = np.zeros(words + threads, np.int32)
        each_thread.append(executed(kernel.launch(threads // 256, 256, [counts, np.int32(words)], statistics=True)))
        each_thread[-1] /= threads
        for word in range(words):
            tickets = counts[words + word :: words]
            assert sorted(tickets) == list(range(len(tickets))) and counts[word] == len(tickets)
    assert each_thread[1] < 2 * each_thread[0]


@each_arch
def test_a_lock_is_passed_on_at_a_cost_that_the_crowd_does_not_raise(arch):
    kernel, each_wave = module("crowds", arch).kernel("count_under_a_lock"), []
    for waves in (12, 96):
        lock, count = np.zeros(1, np.int32), np.zeros(1, np.int32)
        each_wave.append(executed(kernel.launch(waves, kernel.wave_size, [lock, count], statistics=True)) / waves)
        assert (lock[0], count[0]) == (0, waves)
    assert each_wave[1] < 2 * each_wave[0]


@each_arch
def test_a_lock_that_nobody_frees_is_a_runaway_however_many_want_it(arch):
    with pytest.raises(KernelFault, match="runaway-loop"):
        module("crowds", arch).kernel("count_under_a_lock").launch(
            16, 256, [np.ones(1, np.int32), np.zeros(1, np.int32)]
        )


@each_arch
@pytest.mark.parametrize("seed", range(12))
def test_runs_race_exactly_where_they_overlap(arch, seed):
    kernel, random = module("crowds", arch).kernel("runs"), np.random.default_rng(seed)
    lanes, waves = kernel.wave_size, int(random.choice([4, 80]))
    starts = np.repeat(2 * lanes * random.permutation(waves)[:, None] + lanes, 2, axis=1).astype(np.int32)
    distance = int(random.choice([-1, 1])) * (lanes - seed % 2)
    starts[0, [[0, 1], [1]][seed // 2 % 2]] = starts[-1, 0] + distance
    data, out = np.zeros((2 * waves + 2) * lanes, np.int32), np.zeros(waves * lanes, np.int32)
    result = kernel.launch(waves // 4, 4 * lanes, [data, out, starts], keep_going=True)
    assert {fault.kind for fault in result.faults} == ({"global-race"} if abs(distance) < lanes else set())
    if not result.faults:
        assert out[lanes:].tolist() == list(range(lanes + 1, len(out) + 1))


@pytest.mark.parametrize(("word", "was_stored"), [(128, True), (192, False), (128 * 20 + 63, True), (128 * 37, False)])
def test_every_store_past_the_end_of_lds_is_remembered(word, was_stored):
    args = [np.zeros(64, np.int32), np.int32(37), np.int32(word)]
    result = module("crowds", "gfx908").kernel("lost_stores").launch(1, 64, args, keep_going=True)
    assert [fault.kind for fault in result.faults] == ["out-of-bounds"] * was_stored


def test_a_launch_leaves_no_batch_for_the_collector_to_free():
    kernel, garbage = module("crowds", "gfx908").kernel("lost_stores"), []
    for workgroups in (1, 1024, 4096):
        gc.collect()
        gc.disable()
        try:
            kernel.launch(workgroups, 64, [np.zeros(64, np.int32), np.int32(2), np.int32(128)], keep_going=True)
        finally:
            garbage.append(gc.collect())
            gc.enable()
    assert garbage[2] <= garbage[1]
