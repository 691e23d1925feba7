"""The wait counters agree with a plain queue for each wave, however the waves part and meet."""

import random

import numpy as np
import pytest

from opusgen.emulator.access import Stream
from opusgen.emulator.checks.counters import Counters
from opusgen.emulator.decode.target import Counter

WAVES, MOST = 5, 7


@pytest.mark.parametrize("seed", range(20))
def test_against_a_queue_for_each_wave(seed):
    rng = random.Random(seed)
    counters = Counters({Stream.LOAD: Counter("vmcnt", MOST)}, WAVES, has_agprs=False)
    queues = [[] for _ in range(WAVES)]
    for time in range(1, 150):
        running = sorted(rng.sample(range(WAVES), rng.choice([1, 3, WAVES, WAVES])))
        counters.select(np.array(running))
        allowed = MOST if rng.random() < 0.75 else rng.randrange(MOST)
        if allowed == MOST:
            counters.issue(Stream.LOAD, 1 << time, 0, time)
        else:
            counters.wait(Stream.LOAD, allowed)
        for wave in running:
            queue = queues[wave] + [time] * (allowed == MOST)
            queues[wave] = queue[max(len(queue) - allowed, 0) :]
        assert counters.busy == sum({1 << load for wave in running for load in queues[wave]})
        assert counters.completed(Stream.LOAD, time).tolist() == [queue[0] - 1 if queue else time for queue in queues]
