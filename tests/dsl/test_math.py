"""Functions of each element, against NumPy and Python in fp64. `pytest -m exhaustive -s` prints their errors."""

import functools
import itertools
import math

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from opusgen import dsl
from opusgen.dsl import Batch, Matrix, fp32
from opusgen.harness import KernelFault
from tests.cxx.tile.support import archs
from tests.dsl.support import run, slow
from tests.support.host import STRICT

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

# Each function's counterpart, and the error in units in the last place that docs/api-tile.md allows it.
REFERENCES = {
    "sin": (lambda x, _: np.sin(x), 2),
    "cos": (lambda x, _: np.cos(x), 2),
    "tanh": (lambda x, _: np.tanh(x), 2),
    "erf": (lambda x, _: np.vectorize(math.erf)(x), 2),
    "pow": (np.power, 3),
    "floor": (lambda x, _: np.floor(x), 0),
    "ceil": (lambda x, _: np.ceil(x), 0),
    "trunc": (lambda x, _: np.trunc(x), 0),
    "round": (lambda x, _: np.round(x), 0),
}
SPECIAL = [0, 1e-45, 1e-39, 1e-20, 0.49999997, 0.5, 0.625, 0.92, 1, 1.5, 2, 2.5, 3, 4, 45, 2**20, 2**20 + 0.125]
SPECIAL += [2**23 + 1, 2**24 + 2, 3.4028235e38, math.inf, math.nan]
# The floats that lie nearest to a multiple of pi/2.
NEARLY_RIGHT_ANGLES = [16367173 * 2.0**72, 10741887 * 2.0**11, 16573937 * 2.0**-16, 9882596 * 2.0**-21]


@dsl.kernel
def functions(x: Matrix[fp32], y: Matrix[fp32], of_tiles: Batch[fp32], of_numbers: Batch[fp32]):
    row, column = dsl.block_id() * 4, dsl.lane_id()
    tiles = [dsl.load(each.at(row, 0), (4, 64)) for each in (x, y)]
    for i, name in enumerate(REFERENCES):
        function = pow if name == "pow" else lambda a, _, name=name: getattr(dsl, name)(a)
        dsl.store(of_tiles[i].at(row, 0), function(*tiles))
        of_numbers[i][row, column] = function(x[row, column], y[row, column])


@functools.cache
def built(arch):
    return functions.build(arch, flags=STRICT)


def errors(arch, x, y):
    """The largest error of each function. Zeros, infinities and NaNs must be the same, sign and all."""
    x, y = (np.resize(np.float32(each), (-(-len(x) // 256) * 4, 64)) for each in (x, y))
    of_tiles, of_numbers = np.zeros((2, len(REFERENCES), *x.shape), np.float32)
    built(arch).launch(len(x) // 4, [x, y, of_tiles, of_numbers], check=False)
    assert_array_equal(of_numbers[:, ::4, :32], of_tiles[:, ::4, :32])
    found = {}
    for (name, (reference, _)), got in zip(REFERENCES.items(), of_tiles, strict=True):
        exact = reference(x.astype(float), y.astype(float))
        assert_array_equal(np.isnan(got), np.isnan(exact), name)
        assert_array_equal(np.signbit(got)[~np.isnan(got)], np.signbit(exact)[~np.isnan(got)], name)
        assert not got[exact == 0].any(), name
        got, exact = (np.clip(each.astype(float), -(2.0**128), 2.0**128) for each in (got, exact))
        place = np.ldexp(1.0, np.clip(np.frexp(np.maximum(abs(exact), 2.0**-126))[1], None, 128) - 24)
        found[name] = np.nanmax(abs(got - exact) / place)
    return found


def samples(count, seed):
    """Any bits, ordinary sizes, angles near the axes, and powers that reach across the whole range."""
    rng = np.random.default_rng(seed)
    any_bits = rng.integers(0, 2**32, count, np.uint32).view(np.float32)
    near_axes = np.round(2 ** rng.uniform(0, 21, count)) * np.pi / 2
    x = np.float32([any_bits, rng.normal(size=count), rng.uniform(-5, 5, count), near_axes]).ravel()
    y = rng.uniform(-152, 130, len(x)) / np.log2(abs(x))
    return x, np.where(rng.random(len(x)) < np.where(x < 0, 0.9, 0.1), np.round(y), y)


def assert_accurate(found):
    assert {name: error for name, error in found.items() if error > REFERENCES[name][1]} == {}


@archs("gfx942")
def test_accuracy(arch):
    special = [sign * value for value in map(float, SPECIAL + NEARLY_RIGHT_ANGLES) for sign in (1, -1)]
    assert_accurate(errors(arch, *zip(*itertools.product(special, special), strict=True)))
    assert_accurate(errors(arch, *samples(2048, 0)))


@pytest.mark.exhaustive
def test_accuracy_on_sixteen_million_arguments():
    runs = [errors("gfx950", *samples(1 << 18, seed)) for seed in range(16)]
    worst = {name: round(float(max(found[name] for found in runs)), 2) for name in REFERENCES}
    print(worst)
    assert_accurate(worst)


def apply(function, x, result, dtype):
    @dsl.kernel
    def kernel(x: Matrix[dtype], out: Batch[result]):
        for i, value in enumerate(function(dsl.load(x, (1, 16)))):
            dsl.store(out[i], value)
        for i, value in enumerate(function(x[0, dsl.lane_id()])):
            out[i][1, dsl.lane_id()] = value

    out = np.zeros((16, 2, len(x)), result.numpy("gfx942"))
    run(kernel, x, out)
    assert_array_equal(out[:, 0], out[:, 1])
    return out[:, 0]


@pytest.mark.parametrize("dtype", [dsl.i32, slow(dsl.fp64), slow(dsl.bf16)])
def test_pythons_own_functions_mean_the_same(dtype):
    def function(x):
        powers = [x**0, x**1, x**2, x**3.0, x**5, (x + 8) ** -1, (x + 8) ** -2.0]
        whole = [math.floor(x), math.ceil(x), math.trunc(x), round(x), +x]
        return powers + whole + ([] if dtype.is_float else [2 ** abs(x), (-3) ** abs(x), *divmod(x, -3)])

    x = np.array([-7, -2.5, -1.5, -1, -0.5, 0, 0.5, 1, 1.75, 2.5, 3.5, 6]).astype(dtype.numpy("gfx942"))
    expected = np.transpose([function(each) for each in x.astype(float if dtype.is_float else int).tolist()])
    got = apply(function, x, dsl.fp64, dtype)[: len(expected)]
    np.testing.assert_allclose(got, expected, rtol=1e-15 if dtype == dsl.fp64 else 3e-7)


def test_powers_of_integers_wrap_and_are_never_negative():
    x = np.arange(14, dtype=np.int64) * 5
    assert_array_equal(apply(lambda x: [(x - 7) ** x], x, dsl.i64, dsl.i64)[0], (x - 7) ** x)
    with pytest.raises(KernelFault, match="an integer has no negative power"):
        apply(lambda x: [2**x], x - 1, dsl.i64, dsl.i64)


@pytest.mark.parametrize("dtype, other", [slow(fp32, dsl.u32), (dsl.bf16, dsl.fp16), slow(dsl.i8, dsl.fp8)])
def test_bitcast(dtype, other):
    x = np.array([0, 1, -1, 3, 100, -77]).astype(dtype.numpy("gfx942"))
    expected = x.view(other.numpy("gfx942")).astype(float)
    assert_array_equal(apply(lambda x: [x.bitcast(other)], x, dsl.fp64, dtype)[0], expected)
