"""On random accesses, a race is reported exactly when a comparison of all pairs finds one."""

import itertools

import numpy as np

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
