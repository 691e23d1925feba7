"""Priorities, scheduling barriers and interleaving shape the machine code, and change no result."""

import itertools
import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from opusgen import dsl
from tests.cxx.tile.support import archs
from tests.support.host import STRICT

HINTS = {
    "barrier": lambda: None,
    "interleaved": lambda: dsl.interleave(4, lds_read=1, matrix=4),
    "grouped": lambda: [dsl.schedule_group(kind, count) for kind, count in (("matrix", 8), ("lds", 4), ("matrix", 8))],
}


@dsl.kernel
def two_steps(a: dsl.Matrix[dsl.fp16], c: dsl.Matrix[dsl.fp32], *, hint="barrier"):
    product, lds = dsl.Product(dsl.fp16, 64, 64, 32), dsl.shared(dsl.fp16, 64, 64)
    dsl.land(dsl.fetch(lds, a))
    dsl.barrier()
    total, first, second = product.zeros(), lds.part(64, 32, 0, 0), lds.part(64, 32, 0, 1)
    left, right = dsl.load(first, product.a), dsl.load(first.T, product.b)
    dsl.finish_lds_loads()
    dsl.priority(2)
    product.mma(total, left, right)
    if hint == "barrier":
        dsl.schedule_barrier("salu", "valu")
    later = dsl.load(second, product.a)
    HINTS[hint]()
    dsl.schedule_barrier()
    dsl.priority(0)
    product.mma(total, later, right)
    dsl.store(c, total)


def checked_assembly(arch, hint):
    built = two_steps.using(hint=hint).build(arch, flags=STRICT)
    a, c = np.random.default_rng(0).integers(0, 5, (64, 64)), np.zeros((64, 64), np.float32)
    built.launch(1, [a.astype(np.float16), c])
    assert_array_equal(c, (a[:, :32] + a[:, 32:]) @ a[:, :32].T)
    return built.binary.assembly


@pytest.mark.parametrize("hint, order", [("barrier", "16m 4d"), ("interleaved", "1d 4m " * 4), ("grouped", "8m 4d 8m")])
def test_instructions_come_in_the_order_asked_for(hint, order):
    between = checked_assembly("gfx950", hint).split("s_setprio 2")[1].split("s_setprio 0")[0]
    kinds = (name.removeprefix("v_")[0] for name in re.findall("v_mfma|ds_read", between))
    assert [f"{len(list(run))}{kind}" for kind, run in itertools.groupby(kinds)] == order.split()


@archs()
def test_every_arch_takes_the_hints(arch):
    assert "s_setprio 2" in checked_assembly(arch, "interleaved")


def test_a_result_without_a_name_stays_ahead_of_a_barrier():
    @dsl.kernel
    def kernel(x: dsl.Matrix[dsl.fp32]):
        tiles = [dsl.exp2(dsl.fill((8, 8), 1.0))]
        dsl.schedule_barrier()
        dsl.store(x, tiles[0])

    source = kernel.emit("gfx942")
    assert source.index("tiles::exp2") < source.index("sched::barrier")


@pytest.mark.parametrize(
    "mistake, message",
    [
        (lambda: dsl.priority(4), "from 0 to 3, not 4"),
        (lambda: dsl.priority(dsl.wave_id()), "must be a Python int"),
        (lambda: dsl.schedule_barrier("matrx"), "did you mean 'matrix'"),
        (lambda: dsl.schedule_group((), 1), "unknown kind of instruction"),
        (lambda: dsl.schedule_group("lds", 0), "the count must be"),
        (lambda: dsl.interleave(2), "a count for each kind"),
        (lambda: dsl.interleave(2, mfma=1), "unknown kind of instruction 'mfma'"),
    ],
)
def test_mistakes(mistake, message):
    @dsl.kernel
    def kernel():
        mistake()

    with pytest.raises(dsl.KernelError, match=message):
        kernel.emit("gfx942")
