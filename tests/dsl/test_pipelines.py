"""Fetches that stay in flight: what they compute, what waits for them, and what a wrong count does."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from opusgen import dsl
from opusgen.harness import KernelFault
from tests.cxx.tile.support import MATRIX_ARCHS, archs
from tests.support.host import STRICT


@dsl.kernel
def add_blocks(
    x: dsl.Matrix[dsl.i32],
    y: dsl.Matrix[dsl.i32],
    out: dsl.Matrix[dsl.i32],
    *,
    stages=4,
    excess=0,
    gathers=True,
    waves=2,
):
    """A group has a gathered tile and a small plain one, which take different routes on gfx1250."""
    large, small = (
        dsl.shared(dsl.i32, 16, 32, count=stages),
        dsl.shared(dsl.i32, 4, 32, count=stages, arrangement="swizzled"),
    )
    total, backwards = dsl.var(dsl.fill((1, 32), 0)), 15 - dsl.row_index((16, 1))

    def fetch(i):
        return dsl.fetch(large[i % stages], x.at(16 * i, 0).at(backwards if gathers else 0, 0)), dsl.fetch(
            small[i % stages], y.at(4 * i, 0)
        )

    for i in range(stages - 1):
        dsl.land(*fetch(i), in_flight=stages - 2 + excess)
    dsl.barrier()
    for i in dsl.range((x.rows + 15) // 16):
        newest = fetch(i + stages - 1)
        for lds in large, small:
            total += (dsl.load(lds[i % stages], dsl.spread(*lds.shape, run=2)).sum(axis=0) * (i + 1)).retile(
                total.layout
            )
        dsl.land(*newest, in_flight=stages - 2 + excess)
        dsl.barrier()

    # A stage is free for other use once all has landed.
    dsl.land()
    dsl.barrier()
    dsl.store(large[(i := (x.rows + 15) // 16) % stages].part(1, 32), total)
    dsl.barrier()
    dsl.store(out, dsl.load(large[i % stages].part(1, 32)))


def launch_blocks(built, turns, x_columns=32, y_columns=32, **options):
    rng, out = np.random.default_rng(turns), np.zeros(32, np.int32)
    x, y = (
        rng.integers(0, 99, (turns, rows, columns), np.int32) for rows, columns in ((16, x_columns), (4, y_columns))
    )
    result = built.launch(1, [x.reshape(-1, x_columns), y.reshape(-1, y_columns), out], **options)
    assert_array_equal(
        out, sum(np.pad(np.arange(1, turns + 1) @ each.sum(axis=1), (0, 32 - each.shape[2])) for each in (x, y))
    )
    return result


def executed_in_loop(built, short, long):
    """The text of each instruction that the longer launch executes more often."""
    before, after = (result.statistics.instructions_by_address for result in (short, long))
    return [each.text for each in built.binary.instructions if after.get(each.address, 0) > before.get(each.address, 0)]


@archs("gfx950", "gfx1250", among=("gfx908", *MATRIX_ARCHS))
@pytest.mark.parametrize("stages", [4, *(pytest.param(n, marks=pytest.mark.exhaustive) for n in (2, 3, 7, 24))])
def test_a_pipeline_of_any_depth(arch, stages):
    """A width of 30 cuts a run, so that fetch takes the rare path while the other stays in flight."""
    built = add_blocks.using(stages=stages).build(arch, flags=STRICT)
    for turns, x_columns, y_columns in (1, 32, 32), (stages + 3, 32, 32), (stages + 3, 30, 32), (stages + 3, 32, 30):
        launch_blocks(built, turns, x_columns, y_columns)


@pytest.mark.parametrize("arch, drains", [("gfx950", ["vmcnt(0)"]), ("gfx1250", ["tensorcnt 0x0", "asynccnt 0x0"])])
def test_neither_a_barrier_nor_a_reduction_drains(arch, drains):
    built = add_blocks.using(stages=4).build(arch, flags=STRICT)
    loop = executed_in_loop(built, *(launch_blocks(built, turns, statistics=True) for turns in (2, 3)))
    assert sum("s_barrier" in text for text in loop) > 2
    assert [text for text in loop if any(drain in text for drain in drains)] == []


@archs("gfx950", "gfx1250", among=("gfx90a", "gfx942"))
def test_a_count_that_is_too_high_is_a_fault(arch):
    """Before gfx950 a gather passes through registers, and the wait for it would finish the earlier groups."""
    kernel = add_blocks.using(excess=1, gathers=arch in ("gfx950", "gfx1250"))
    with pytest.raises(KernelFault, match="missing-wait"):
        launch_blocks(kernel.build(arch), 6)


@dsl.kernel
def scaled_gemm(
    a: dsl.Matrix[dsl.fp16], b: dsl.Matrix[dsl.fp16], scales: dsl.Matrix[dsl.fp16], c: dsl.Matrix[dsl.fp32], *, waves=2
):
    """Bounded loads stand between the fetch and its land, and the product needs one of them."""
    product, lds = dsl.Product(dsl.fp16, 32, 16, 64), dsl.shared(dsl.fp16, 32, 64, count=2)
    total = product.zeros()
    dsl.land(dsl.fetch(lds[0], a))
    dsl.barrier()
    for i in dsl.range(a.columns // 64):
        ahead = dsl.fetch(lds[(i + 1) % 2], a.at(0, 64 * i + 64))
        scale = dsl.load(scales.at(0, i), product.c.per_row, dsl.fp32)
        right, part = dsl.load(b.at(0, 64 * i).T, product.b), product.zeros()
        product.mma(part, dsl.load(lds[i % 2], product.a), right)
        total += part * scale
        dsl.land(ahead)
        dsl.barrier()
    dsl.store(c, total)


def test_a_bounded_load_does_not_drain_the_fetch_before_it():
    built, results = scaled_gemm.build("gfx950", flags=STRICT), []
    for turns in 2, 3:
        rng, c = np.random.default_rng(turns), np.zeros((32, 16), np.float32)
        a, b, scales = (rng.integers(-4, 5, shape) for shape in [(32, 64 * turns), (16, 64 * turns), (32, turns)])
        results.append(built.launch(1, [*(each.astype(np.float16) for each in (a, b, scales)), c], statistics=True))
        assert_array_equal(c, a * scales.repeat(64, axis=1) @ b.T)
    # Only the land's own wait is left, which is also the barrier's.
    loop = executed_in_loop(built, *results)
    (drain,) = (i for i, text in enumerate(loop) if "vmcnt(0)" in text)
    assert loop[drain + 1] == "s_barrier"
