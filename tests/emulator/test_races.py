"""On random accesses, a race is reported exactly when a comparison of all pairs finds one."""

import itertools

import numpy as np
import pytest

from opusgen.harness import KernelFault
from tests.support.emulated import module

STEPS, WORKGROUPS, WAVES = 8, 3, 3


def random_script(rng):
    """[step, workgroup, wave] of (barrier, writes, size, start). Workgroups are alike, but for a few accesses."""
    script = np.zeros((STEPS, WORKGROUPS, WAVES, 4), np.int32)
    script[..., 0] = rng.random((STEPS, 1, 1)) < 0.6
    script[..., 1] = rng.random((STEPS, 1, rng.choice([1, WAVES]))) < 0.4
    script[..., 2] = rng.choice([1, 4, 16], (STEPS, 1, rng.choice([1, WAVES])), p=[0.5, 0.4, 0.1])
    script[..., 3] = rng.integers(0, 7000, (STEPS, 1, WAVES))
    for _ in range(rng.integers(3)):
        script[rng.integers(STEPS), rng.integers(WORKGROUPS), rng.integers(WAVES), 3] = rng.integers(7000)
    script[..., 3] &= -script[..., 2]
    return script


def racing_workgroups(script):
    epoch, racing = script[:, 0, 0, 0].cumsum(), set()
    for (step, wave), (later, other) in itertools.combinations(np.ndindex(STEPS, WAVES), 2):
        if wave != other and epoch[step] == epoch[later]:
            (_, writes, size, start), (_, writes2, size2, start2) = script[step, :, wave].T, script[later, :, other].T
            clash = (writes | writes2) & (start < start2 + 64 * size2) & (start2 < start + 64 * size)
            racing |= set(np.flatnonzero(clash).tolist())
    return racing


def test_random_accesses():
    kernel, rng, verdicts = module("reports", "gfx950").kernel("scripted"), np.random.default_rng(11), []
    for _ in range(150):
        script = random_script(rng)
        racing = racing_workgroups(script)
        try:
            kernel.launch(WORKGROUPS, 64 * WAVES, [script, np.int32(STEPS)])
        except KernelFault as fault:
            assert (fault.kind, fault.workgroup[0] in racing) == ("lds-race", True), script
        else:
            assert not racing, script
        verdicts.append(len(racing))
    assert {0, 1, WORKGROUPS} <= set(verdicts)


def races_in_global_memory(script):
    """Each access against each: [step, workgroup, wave] are the last three axes of one side, the first of the other."""
    _, writes, size, start = np.moveaxis(script, -1, 0)
    step, workgroup, wave = np.indices(writes.shape)
    epoch = script[:, 0, 0, 0].cumsum()[step]
    overlap = np.less.outer(start, start + 64 * size) & np.greater.outer(start + 64 * size, start)
    apart = np.not_equal.outer(workgroup, workgroup) | (np.not_equal.outer(wave, wave) & np.equal.outer(epoch, epoch))
    return (overlap & apart & np.logical_or.outer(writes, writes)).any()


@pytest.mark.parametrize(("spread", "least_found"), [(1, 0.95), (1 << 10, 0.8)], ids=["small", "past the shadow"])
def test_in_global_memory_each_report_is_a_race_and_most_races_are_reported(spread, least_found):
    kernel, rng = module("reports", "gfx950").kernel("scripted_in_global"), np.random.default_rng(12)
    verdicts = []
    for _ in range(80):
        script = random_script(rng)
        script[..., 3] += 8192 * spread * np.arange(WORKGROUPS)[:, None]
        if rng.random() < 0.3:  # one wave strays into the next workgroup's part
            script[rng.integers(STEPS), 0, rng.integers(WAVES), 3] += 8192 * spread
        try:
            kernel.launch(WORKGROUPS, 64 * WAVES, [script, np.int32(STEPS), np.zeros(3 * 8192 * spread, np.uint8)])
        except KernelFault as fault:
            assert (fault.kind, races_in_global_memory(script)) == ("global-race", True), script
            verdicts.append("found")
        else:
            verdicts.append("missed" if races_in_global_memory(script) else "clean")
    found, missed, clean = map(verdicts.count, ("found", "missed", "clean"))
    assert clean > 10 and found > max(10, least_found * (found + missed))
