"""Random expressions mean in a kernel what they mean in NumPy: precedence, signs, rounding and types."""

import operator
import random

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from opusgen import dsl
from tests.support.host import STRICT

BINARY = [operator.add, operator.sub, operator.mul, operator.and_, operator.or_, operator.xor]
COMPARISONS = [operator.lt, operator.le, operator.eq, operator.ne, operator.gt, operator.ge]
COUNT = 24


def expression(rng, library, leaves, depth):
    """The same seed gives the same tree, of traced values or of arrays. None can overflow."""

    def operand():
        return expression(rng, library, leaves, depth - 1)

    def condition():
        return rng.choice(COMPARISONS)(operand(), operand() + rng.randint(1, 3))

    if depth == 0:
        return rng.choice(leaves)
    return rng.choice(
        [
            lambda: rng.choice(BINARY)(operand(), operand()),
            lambda: rng.choice(BINARY[:3])(operand(), operand()),
            lambda: rng.choice(BINARY[:3])(rng.randint(-3, 3), operand()),
            lambda: rng.choice(BINARY[:3])(operand(), rng.randint(-1, 1)),
            lambda: rng.choice([operator.floordiv, operator.mod])(operand(), rng.choice([-4, -3, 1, 2, 5])),
            lambda: rng.choice([operator.floordiv, operator.mod])(operand(), operand() * 2 + 1),
            lambda: rng.choice([operator.neg, operator.invert, abs])(operand()),
            lambda: operand() >> rng.randint(0, 2),
            lambda: rng.choice([library.minimum, library.maximum])(operand(), operand()),
            lambda: library.where(rng.choice(BINARY[3:])(condition(), ~condition()), operand(), operand()),
        ]
    )()


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.exhaustive) for seed in range(1, 12))])
def test_random_expressions(seed):
    def tree(index, library, *leaves):
        return expression(random.Random(f"{seed} {index}"), library, leaves, 3)

    @dsl.kernel
    def kernel(x: dsl.Matrix[dsl.i32], numbers: dsl.Matrix[dsl.i32], tiles: dsl.Matrix[dsl.i32]):
        lane, layout = dsl.thread_id(), dsl.spread(1, 64, run=1)
        for index in range(COUNT):
            numbers[index, lane] = tree(index, dsl, x[0, lane], x[1, lane], lane % 7)
        rows = dsl.load(x, layout), dsl.load(x.at(1, 0), layout), dsl.column_index(layout) % 7
        for index in range(COUNT):
            dsl.store(tiles.at(index, 0), tree(index, dsl, *rows))

    x = np.random.default_rng(seed).integers(-9, 10, (2, 64), np.int32)
    numbers, tiles = np.zeros((2, COUNT, 64), np.int32)
    flags = [*STRICT, "-Wno-tautological-compare"]
    kernel.build("gfx942", flags=flags).launch(1, [x, numbers, tiles])
    expected = [tree(index, np, *x, np.arange(64) % 7) for index in range(COUNT)]
    assert_array_equal(numbers, expected)
    assert_array_equal(tiles, expected)
