"""Subscripts of a tile mean what NumPy's do, but for keeping both dimensions."""

import numpy as np
import pytest
from numpy import s_
from numpy.testing import assert_array_equal

from opusgen import dsl
from opusgen.dsl import Batch, Matrix, i32
from tests.dsl.support import run, slow

SUBSCRIPTS = s_[:, ::2], s_[:, 1::2], s_[1::2, ::2], s_[-4:, :2], s_[-1, :], s_[:, 9:16:2], s_[4:6, 3]
SLOW = [
    ("gfx1201", (8, 16), 1, 4),
    ("gfx950", (12, 96), 8, 2),
    ("gfx1100", (8, 24), 1, 1),
    ("gfx1250", (16, 128), 2, 8),
]


@pytest.mark.parametrize(
    "arch, shape, length, waves",
    [("gfx942", (8, 16), 2, 2), *(slow(*each) for each in SLOW)],
)
def test_slices(arch, shape, length, waves):
    @dsl.kernel
    def kernel(x: Matrix[i32], out: Batch[i32], *, waves=waves):
        tile = dsl.var(dsl.load(x, dsl.spread(*shape, run=length)))
        swapped = [dsl.alternate(tile[:, 1::2], tile[:, ::2]), dsl.alternate(tile[1::2, :], tile[::2, :], axis=0)]
        results = [tile[each] for each in SUBSCRIPTS] + swapped + [(tile % 50 == 0).any(1), (tile % 50).all(0)]
        tile[:4, -8:] = tile[-1, -2]
        for i, each in enumerate([*results, tile]):
            dsl.store(out[i], each)

    x = np.arange(np.prod(shape), dtype=np.int32).reshape(shape)
    expected = [x[each] if isinstance(each[1], slice) else x[each][:, None] for each in SUBSCRIPTS]
    expected += [x[:, np.arange(shape[1]) ^ 1], x[np.arange(shape[0]) ^ 1]]
    expected += [(x % 50 == 0).any(1, keepdims=True), (x % 50).all(0), x.copy()]
    expected[-1][:4, -8:] = x[-1, -2]
    out = np.full((len(expected), *shape), -1, np.int32)
    run(kernel, x, out, arch=arch)
    for got, wanted in zip(out, map(np.atleast_2d, expected), strict=True):
        margins = [(0, full - size) for full, size in zip(shape, wanted.shape, strict=True)]
        assert_array_equal(got, np.pad(wanted.astype(int), margins, constant_values=-1))


def test_a_tile_that_several_waves_repeat_can_be_updated_in_place():
    @dsl.kernel
    def kernel(x: Matrix[dsl.fp32], *, waves=4):
        for _ in dsl.range(2):
            dsl.store(x, dsl.sigmoid(dsl.clip(dsl.load(x, (1, 8)), -100, 3)))

    x = np.float32([-np.inf, -200, -20, -1, 0, 2, 50, np.inf])
    expected = x.astype(float)
    for _ in range(2):
        expected = 1 / (1 + np.exp(-expected.clip(-100, 3)))
    run(kernel, x)
    np.testing.assert_allclose(x, expected, rtol=1e-6)
