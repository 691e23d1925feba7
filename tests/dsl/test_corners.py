"""Operands at which C++'s operators would part from NumPy's, and padding of every kind."""

import copy
import itertools
import math
import operator

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from opusgen import dsl
from opusgen.dsl import Batch, Matrix, i32, i64, u32
from opusgen.harness import KernelFault
from tests.dsl.support import run, slow

FUNCTIONS = [
    lambda _, a, b: a // b,
    lambda _, a, b: a % b,
    lambda library, a, b: library.where(b != 0, a // b, 77),
    lambda library, a, b: library.maximum(a, b),
    lambda library, a, b: library.minimum(a, b),
    lambda library, a, b: library.where(a < b, a, b),
]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    "left, right",
    [(i32, i32), slow(u32, i32), slow(i64, i64), slow(u32, u32)],
)
def test_integers_at_their_limits(left, right):
    shifts = [lambda _, a, b, shift=shift: shift(a, b) for shift in (operator.lshift, operator.rshift)]
    functions = FUNCTIONS + shifts * (left == right)

    @dsl.kernel
    def kernel(a: Matrix[left], b: Matrix[right], out: Matrix[i64]):
        for row, function in enumerate(functions):
            dsl.store(out.at(row, 0), function(dsl, *(dsl.load(x, dsl.spread(1, 128, run=2)) for x in (a, b))))

    pairs = np.array(list(itertools.product([0, 1, -1, 7, -7, 31, 32, 64, 2**31 - 1, -(2**31), -(2**63)], repeat=2)))
    a, b = (pairs[:, i].astype(dtype.numpy("gfx942")) for i, dtype in enumerate((left, right)))
    out = np.zeros((len(functions), len(a)), np.int64)
    run(kernel, a, b, out)
    assert_array_equal(out, [function(np, a, b) for function in functions])


def test_indices_of_64_bits_do_not_wrap():
    @dsl.kernel
    def kernel(x: Matrix[i32], ids: Matrix[i64], seed: dsl.u64, n: i32, out: Matrix[i32]):
        out[0, dsl.lane_id()] = x[0, ids[0, dsl.lane_id()]]
        out[1, 0], out[1, 1] = x[0, seed % n], (~n.to(u32) * 0xD2511F53) >> 40

    x, ids, out = np.int32([5, 6, 7]), np.int64([2, 2**32 + 1, 1 - 2**32, 0]), np.zeros((2, 4), np.int32)
    run(kernel, x, ids, 2**63 + 2, 3, out)
    assert_array_equal(out, [[7, 0, 0, 5], [x[(2**63 + 2) % 3], (2**32 - 4) * 0xD2511F53 >> 40, 0, 0]])
    with pytest.raises(KernelFault, match="beside a u64 must not be negative"):
        run(kernel, x, ids, 1, -3, out)


def test_a_copy_of_a_variable_is_its_own():
    @dsl.kernel
    def kernel(out: Matrix[i32]):
        total = dsl.var(1)
        shallow, (deep,) = copy.copy(total), copy.deepcopy([total])
        total += 1
        deep += 5
        out[0, 0], out[0, 1], out[0, 2] = total, shallow, deep

    out = np.zeros(3, np.int32)
    run(kernel, out)
    assert_array_equal(out, [2, 1, 6])


SLOW_PADS = [(dsl.fp8, -math.inf), (dsl.bf16, math.nan), (dsl.u8, 300), (i64, -(2**63)), (dsl.fp64, 1e-300)]


@pytest.mark.parametrize("dtype, pad", [(u32, -1), *(slow(*each) for each in SLOW_PADS)])
def test_padding_keeps_its_value_on_every_side(dtype, pad):
    @dsl.kernel
    def kernel(x: Batch[dtype], out: Batch[dsl.fp64]):
        for i, place in enumerate([x[0].at(-1, -2), x[1].T.at(2, 1), x[:, 1].at(-3, 3), x[2]]):
            dsl.store(out[i], dsl.load(place, (8, 8), pad=pad))

    x, out = np.arange(30).reshape(2, 3, 5) % 9, np.zeros((4, 8, 8))
    run(kernel, x.astype(dtype.numpy("gfx942")), out)
    blocks = [(x[0], -1, -2), (x[1].T, 2, 1), (x[:, 1], -3, 3), (x[0, :0], 0, 0)]
    for got, (matrix, row, column) in zip(out, blocks, strict=True):
        assert_array_equal(
            got, np.pad(matrix.astype(float), 16, constant_values=pad)[16 + row :, 16 + column :][:8, :8]
        )
