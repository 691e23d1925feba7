"""Shuffled scales and weights: the host, the header's index, loads and stores all agree with the published orders."""

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from opusgen import dsl
from opusgen.errors import OpusgenError
from tests.cxx.tile.support import archs, build, matrix, wave_size
from tests.dsl.support import run

# By order: a group's rows and bytes, and the place in it of a row's byte, as aiter lays them out.
GROUPS = {
    "mfma": (32, 8, lambda r, c: c % 4 * 64 + r % 16 * 4 + c // 4 * 2 + r // 16),
    "wmma": (32, 4, lambda r, c: r * 4 + c),
    "weights": (16, 16, lambda r, c: r * 16 + c),
}


def shuffled(array, order):
    (height, width, place), (rows, columns) = GROUPS[order], array.view(np.uint8).shape
    out = np.zeros((-(-rows // height), -(-columns // width) * width * height), np.uint8)
    for (row, column), byte in np.ndenumerate(array.view(np.uint8)):
        out[row // height, column // width * width * height + place(row % height, column % width)] = byte
    return out.view(array.dtype)


def random_bytes(*shape):
    return np.random.default_rng(shape).integers(1, 120, shape, np.uint8)


@pytest.mark.parametrize("shape", [(32, 8), (70, 22), (1, 2)])
def test_the_host_shuffles_each_matrix_of_a_batch(shape):
    batch = random_bytes(2, *shape)
    for order in "mfma", "wmma":
        assert_array_equal(dsl.shuffle_scales(batch, order), [shuffled(each, order) for each in batch])
    for weights in batch, batch.view(np.int16):
        assert_array_equal(dsl.shuffle_weights(weights), [shuffled(each, "weights") for each in weights])


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: dsl.shuffle_scales(np.ones((32, 8), np.float32)), "one-byte scales"),
        (lambda: dsl.shuffle_scales(random_bytes(32, 8), "mfa"), "did you mean 'mfma'"),
        (lambda: dsl.shuffle_weights([1, 2]), "takes a NumPy array"),
        (lambda: dsl.fp6.pack(np.ones((2, 6))), "do not fill whole bytes"),
        (lambda: dsl.i4.pack([8, 0]), "cannot hold"),
    ],
)
def test_the_host_refuses(call, message):
    with pytest.raises(OpusgenError, match=message):
        call()


ROUND_TRIP = """
KERNEL __launch_bounds__(128) {order}(G<const u8_t> in, G<u8_t> stored, u8_t* placed, G<u8_t> back, G<u8_t> block) {{
    constexpr auto order = tiles::shuffle_order::{order};
    using L = tiles::spread<96, 16, 2, 2>;
    tiles::store_shuffled<order>(stored, tiles::load<L>(in));
    if (thread_id_x() == 0) {{
        for (int i = 0; i < 96 * 16; ++i) placed[tiles::shuffled_index<u8_t>(i / 16, i % 16, 16, order)] = in.data[i];
    }}
    sync_threads();
    tiles::store(back.transposed(), tiles::load_shuffled<tiles::transposed<L>, order>(stored.transposed()));
    tiles::store(block, tiles::load_shuffled<tiles::spread<8, 2, 2>, order>(stored, 1, 1));
}}
"""


@archs("gfx942")
def test_the_header_stores_and_loads_each_order(arch):
    module, source = build("".join(ROUND_TRIP.format(order=order) for order in GROUPS), arch), random_bytes(96, 16)
    for order in GROUPS:
        expected = shuffled(source, order)
        stored, placed, back, block = map(np.zeros_like, (expected, expected, source, source[:8, :2]))
        arguments = [matrix(source), matrix(stored), placed, matrix(back), matrix(block)]
        module.kernel(order).launch(1, 2 * wave_size(arch), arguments)
        assert_array_equal([stored, placed], [expected, expected])
        assert_array_equal(back, source)
        assert_array_equal(block, source[8:16, 2:4])


W = dsl.TypeParameter("dtype", dsl.bf16)


@dsl.kernel
def with_shuffled_weights(a: dsl.Matrix[dsl.bf16], b: dsl.Matrix[W], c: dsl.Matrix[dsl.fp32], *, waves=2):
    product = dsl.Product((a.dtype, b.dtype), 16, 96, 64, waves=(1, 2))
    total = product.zeros()
    for k in dsl.range(0, a.columns, 64):
        right = dsl.load_shuffled(b.at(0, k * 16).T, product.b, order="weights")
        product.mma(total, dsl.load(a.at(0, k), product.a), right)
    dsl.store(c, total)


@pytest.mark.parametrize("dtype", ["i4", pytest.param("bf16", marks=pytest.mark.exhaustive)])
@archs("gfx950")
def test_a_product_takes_shuffled_weights(arch, dtype):
    a, b = (np.random.default_rng(rows).integers(-8, 8, (rows, 150)) for rows in (10, 90))
    weights = dsl.i4.pack(b) if dtype == "i4" else b.astype(ml_dtypes.bfloat16)
    c, kernel = np.zeros((10, 90), np.float32), with_shuffled_weights.using(dtype=dtype)
    run(kernel, a.astype(ml_dtypes.bfloat16), dsl.shuffle_weights(weights), c, arch=arch)
    assert_array_equal(c, a @ b.T)
