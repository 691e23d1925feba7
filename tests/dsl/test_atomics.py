"""Atomics that give what memory held, and those on 16-bit numbers."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from opusgen import dsl
from opusgen.dsl import Batch, Matrix, Pointer, fp32, i32
from opusgen.harness import KernelFault
from tests.cxx.tile.support import archs, wave_size
from tests.dsl.support import run
from tests.support.host import STRICT

T = dsl.TypeParameter("dtype", dsl.bf16)
LAYOUTS = {
    "runs": lambda: dsl.spread(16, 16),
    "neighbours in other lanes": lambda: dsl.spread(16, 16).T,
    "one each": lambda: dsl.spread(8, 4, run=1),
}
OPERATIONS = {"add": np.add, "max": np.maximum, "min": np.minimum, "exchange": lambda _, new: new}


@dsl.kernel
def update(x: Batch[fp32], memory: Matrix[T], column: i32, old: Batch[fp32], *, how, layout, in_lds=False, waves=2):
    tile, atomic = dsl.load(x[dsl.block_id()], LAYOUTS[layout]()), getattr(dsl, f"atomic_{how}")
    if in_lds:
        lds = dsl.shared(memory.dtype, *tile.shape)
        dsl.store(lds, dsl.load(memory.at(0, column), tile.shape))
        dsl.barrier()
    before = atomic(lds if in_lds else memory.at(0, column), tile)
    # Threads that repeat an element must have its old value too, or this would not be zero.
    dsl.assert_(before.retile(tile.shape).sum() == before.sum())
    dsl.store(old[dsl.block_id()], before)
    if in_lds:
        dsl.barrier()
        dsl.store(memory.at(0, column), dsl.load(lds))


def check(arch, dtype, **constants):
    """Each workgroup must have seen what the others left, in some order."""
    built, rng = update.using(dtype=dtype, **constants).build(arch, flags=STRICT), np.random.default_rng(0)
    shape, workgroups = (8, 4) if constants["layout"] == "one each" else (16, 16), 1 if "in_lds" in constants else 2
    for width, column in (32, 16), (14, 0), (13, 0), (32, 3), (6, -2):
        x = rng.integers(1, 20, (workgroups, *shape)).astype(np.float32)
        memory = rng.integers(1, 20, (7, width)).astype(dtype.numpy(arch))
        expected, old = np.pad(memory.astype(np.float32), 16), np.ones_like(x)
        result = built.launch(workgroups, [x, memory, column, old], statistics=True)
        window = expected[16:, 16 + column :][: shape[0], : shape[1]]
        inside, operation = window > 0, OPERATIONS[constants["how"]]
        first = (old[0] == window) & (old[-1] == operation(window, x[0])) | (workgroups == 1)
        for turn in range(workgroups):
            speaker = np.where(first, turn, 1 - turn)[None]
            assert_array_equal(np.take_along_axis(old, speaker, 0)[0], window * inside)
            window[:] = operation(window, np.take_along_axis(x, speaker, 0)[0]) * inside
        assert_array_equal(memory.astype(np.float32), expected[16:-16, 16:-16])
        if column == 16:
            executed = result.statistics.instructions_by_address
            aligned = {each.mnemonic for each in built.binary.instructions if each.address in executed}
    return aligned


@archs("gfx942")
def test_bf16_sums_take_the_archs_own_instruction(arch):
    executed = check(arch, dsl.bf16, how="add", layout="neighbours in other lanes")
    assert any("pk_add_bf16" in name for name in executed) == (arch not in ("gfx90a", "gfx1100"))


@archs("gfx1201")
def test_old_values_reach_every_thread(arch):
    check(arch, dsl.fp16, how="max", layout="one each")
    check(arch, i32, how="add", layout="one each", in_lds=True)


@pytest.mark.exhaustive
@pytest.mark.parametrize("seed", range(42))
def test_any_type_layout_and_memory(seed):
    rng = np.random.default_rng(seed)
    dtype = [dsl.bf16, dsl.fp16, dsl.i16, fp32, dsl.u32, dsl.i64, dsl.fp64][seed % 7]
    arch = ["gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201", "gfx1250"][seed % 6]
    constants = {"how": rng.choice(["add", "add", *OPERATIONS]), "layout": rng.choice(list(LAYOUTS))}
    check(arch, dtype, **constants, **({"in_lds": True} if rng.random() < 0.3 else {}))


@archs("gfx950")
def test_each_thread_takes_a_slot(arch):
    @dsl.kernel
    def kernel(experts: Matrix[i32], counts: Matrix[i32], slots: Matrix[i32], total: Pointer[dsl.bf16], *, waves=2):
        token = dsl.thread_id()
        lds = dsl.shared(i32, 1, 8)
        dsl.store(lds, dsl.fill((1, 8), 0))
        dsl.barrier()
        slots[0, token] = dsl.atomic_add(counts[0, experts[0, token]], 1)
        slots[1, token] = dsl.atomic_add(lds[0, experts[0, token]], 1)
        dsl.atomic_add(total[token % 2], 0.5)

    threads = 2 * wave_size(arch)
    experts = np.random.default_rng(0).integers(0, 8, threads, np.int32)
    counts, slots, total = np.zeros(7, np.int32), np.ones((2, threads), np.int32), np.ones(2, dsl.bf16.numpy(arch))
    run(kernel, experts, counts, slots, total, arch=arch)
    assert_array_equal(counts, np.bincount(experts)[:7])
    for expert in range(7):
        assert_array_equal(np.sort(slots[:, experts == expert]), [np.arange(counts[expert])] * 2)
    assert not slots[0, experts == 7].any()
    assert_array_equal(total.astype(float), 1 + threads / 4)


def test_an_atomic_may_not_change_the_bytes_past_an_array():
    @dsl.kernel
    def kernel(x: Pointer[dsl.fp16], i: i32):
        dsl.atomic_add(x[i], dsl.lane_id())

    x = np.zeros(3, np.float16)
    run(kernel, x, 2)
    assert_array_equal(x, [0, 0, sum(range(64))])
    with pytest.raises(KernelFault, match="out-of-bounds"):
        run(kernel, x, 3)


@archs("gfx942")
def test_the_last_workgroup_sums_what_the_others_stored(arch):
    @dsl.kernel
    def kernel(x: Matrix[fp32], parts: Matrix[fp32], arrived: Matrix[i32], out: Matrix[fp32], *, waves=2, fenced=True):
        fence = dsl.fence if fenced else dsl.barrier
        dsl.store(parts.at(dsl.block_id(), 0), 2 * dsl.load(x.at(dsl.block_id(), 0), (1, 1024)))
        fence()
        with dsl.if_(dsl.atomic_add(arrived.at(0, 0), 1) == dsl.grid_size() - 1):
            fence()
            dsl.store(out, dsl.load(parts, (4, 1024)).sum(axis=0))

    x = np.arange(3000, dtype=np.float32).reshape(3, 1000)
    arrived, out = np.zeros(1, np.int32), np.zeros(1000, np.float32)
    run(kernel, x, x * 0, arrived, out, arch=arch, grid=3)
    assert_array_equal(out, 2 * x.sum(axis=0))
    assert arrived[0] == 3
    with pytest.raises(KernelFault, match=r"missing-fence|global-race"):
        run(kernel.using(fenced=False), x, x * 0, arrived * 0, out, arch=arch, grid=3)


@pytest.mark.parametrize(
    "body, message",
    [
        (lambda x, _: dsl.atomic_add(x[0, 0], dsl.load(x, (4, 4)).sum()), "every thread would make this same update"),
        (lambda x, _: dsl.atomic_add(x.at(0, x[0, dsl.lane_id()]), 1), "threads differ"),
        (lambda x, _: dsl.atomic_add(x, dsl.var(dsl.wave_id())), "threads differ"),
        (lambda x, _: dsl.atomic_add(x[0, dsl.lane_id()], dsl.fill((4, 4), 1)), "an element takes a number"),
        (lambda x, _: dsl.atomic_add(x[0, 0] + 1, 1), "updates memory or an element"),
        (lambda x, _: dsl.atomic_add(dsl.shared(i32, 4, 4), 1), "only with an element"),
        (lambda _, narrow: dsl.atomic_max(narrow, 1), "16, 32 or 64 bits"),
    ],
)
def test_refusals(body, message):
    @dsl.kernel
    def kernel(x: Matrix[i32], narrow: Matrix[dsl.i8]):
        body(x, narrow)

    with pytest.raises(dsl.KernelError, match=message):
        kernel.emit("gfx942")
