"""Tiles of any extents, and of narrow elements, touch their own part of memory and no more."""

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from opusgen import dsl
from tests.cxx.tile.support import MATRIX_ARCHS, UNTOUCHED, archs, padded_block
from tests.dsl.support import run

T = dsl.TypeParameter("dtype", dsl.i16)


@dsl.kernel
def move(
    x: dsl.Matrix[T],
    rows: dsl.Matrix[dsl.i32],
    out: dsl.Batch[T],
    sums: dsl.Matrix[dsl.i32],
    row: dsl.i32,
    column: dsl.i32,
    *,
    shape=(48, 80),
    waves=4,
):
    (height, width), layout = shape, dsl.spread(*shape)
    lds, indices = dsl.shared(x.dtype, 2 * height, width), dsl.load(rows, (height, 1))
    upper, lower = lds.part(*shape, 0), lds.part(*shape, 1)
    dsl.land(dsl.fetch(lower, x.at(row, column)), dsl.fetch(upper, x.at(indices, column)))
    dsl.barrier()
    tile = dsl.load(lower, layout)
    dsl.assert_(tile != -1, "a spare slot was read")
    dsl.store(out[0], tile)
    dsl.store(out[1], dsl.load(upper, layout))
    dsl.store(out[2].at(indices, 0), tile)
    dsl.store(out[3], dsl.load(x.at(indices, column), layout))
    dsl.atomic_add(sums, tile)


def cases():
    rng = np.random.default_rng(0)
    yield "gfx950", "i16", (48, 80), 4
    yield pytest.param("gfx1250", "i16", (16, 96), 2, marks=pytest.mark.exhaustive)
    for arch in MATRIX_ARCHS:
        for dtype in "i8", "i16", "i32":
            shape = (int(rng.integers(3, 50)), int(rng.choice([7, 20, 48, 64, 80, 96, 100])))
            yield pytest.param(arch, dtype, shape, int(rng.choice([1, 2, 4])), marks=pytest.mark.exhaustive)


@pytest.mark.parametrize("arch, dtype, shape, waves", list(cases()), ids=str)
def test_fetches_gathers_scatters_and_atomics(arch, dtype, shape, waves):
    (height, width), rng = shape, np.random.default_rng(shape)
    kernel, numpy = move.using(dtype=dtype, shape=shape, waves=waves), dsl.NumberType(dtype).numpy(arch)
    for columns, row, column in (256, 2, 16), (width + 16, 80 - height // 2, 32), (width + 1, -1, 3):
        x, rows = rng.integers(0, 90, (80, columns)).astype(numpy), rng.permutation(64).astype(np.int32)[:, None]
        out, sums = np.full((4, 64, 128), UNTOUCHED, numpy), np.full((64, 128), UNTOUCHED, np.int32)
        expected, totals, chosen = out.copy(), sums.copy(), rows[:height, 0]
        run(kernel, x, rows, out, sums, row, column, arch=arch)
        tile = padded_block(x, row, column, *shape)
        expected[0, :height, :width] = expected[2, chosen, :width] = tile
        expected[1::2, :height, :width] = padded_block(x[chosen], 0, column, *shape)
        totals[:height, :width] += tile
        assert_array_equal(out, expected)
        assert_array_equal(sums, totals)


@dsl.kernel
def quantise(x: dsl.Matrix[dsl.fp32], packed: dsl.Batch[T], back: dsl.Matrix[dsl.fp32], *, run=8, waves=2):
    layout, lds = dsl.spread(12, 96, run=run), dsl.shared(packed.dtype, 12, 192)
    dsl.store(packed[1].at(0, 4), dsl.load(x, layout))
    dsl.store(lds.part(12, 96, 0, 1), dsl.load(x, layout))
    dsl.barrier()
    dsl.store(back, dsl.load(packed[1].at(0, 4), layout) + dsl.load(lds.part(12, 96, 0, 1), layout))


NARROW = [
    ("fp6", ml_dtypes.float6_e2m3fn, 32),
    pytest.param("bf6", ml_dtypes.float6_e3m2fn, 4, marks=pytest.mark.exhaustive),
    pytest.param("i4", ml_dtypes.int4, 8, marks=pytest.mark.exhaustive),
]


@pytest.mark.parametrize("name, numpy, length", NARROW)
@archs("gfx950")
def test_narrow_tiles_are_stored_and_loaded(arch, name, numpy, length):
    x, dtype = np.random.default_rng(0).uniform(-7, 7, (12, 96)).astype(np.float32), dsl.NumberType(name)
    rounded = x.astype(numpy).astype(np.float32)
    for columns in 128, 84:
        packed, back = dtype.pack(np.ones((2, 14, columns))), np.zeros_like(x)
        run(quantise.using(dtype=name, run=length), x, packed, back, arch=arch)
        expected = np.ones((2, 14, columns))
        expected[1, :12, 4:100] = rounded[:, : columns - 4]
        assert_array_equal(dtype.unpack(packed).astype(float), expected)
        assert_array_equal(back, rounded * np.where(np.arange(96) < columns - 4, 2, 1))
