"""Each construct of the kernel language, run in the emulator against Python or NumPy."""

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from opusgen import dsl
from opusgen.dsl import Matrix, Pointer, fp32, i32
from opusgen.errors import OpusgenError
from opusgen.harness import KernelFault
from tests.cxx.tile.support import archs
from tests.dsl.support import run
from tests.support.cli import write


def test_branches_and_loops():
    @dsl.kernel
    def kernel(out: Matrix[i32], limit: i32, *, waves=2):
        start = dsl.block_id() * 128 + dsl.thread_id() + 1
        with dsl.if_(start > limit):
            dsl.return_()
        n, steps = dsl.var(start), dsl.var(0)
        with dsl.while_(lambda: n != 1):
            steps += 1
            with dsl.if_(n % 2 == 0):
                n //= 2
            with dsl.else_():
                n.set(3 * n + 1)
        total = dsl.var(0)
        for i in dsl.range(start, 0, -3, unroll=2):
            with dsl.if_(i % 5 == 0):
                dsl.continue_()
            with dsl.if_(total > 500):
                dsl.break_()
            total += i
        place = dsl.grid_size() * 1000 + dsl.wave_id() * 100 + dsl.lane_id()
        for column, value in enumerate([steps, total, place]):
            out[start - 1, column] = value

    def expected(start):
        n, steps, total = start, 0, 0
        while n != 1:
            n, steps = 3 * n + 1 if n % 2 else n // 2, steps + 1
        for i in range(start, 0, -3):
            total += i if i % 5 and total <= 500 else 0
        return steps, total, 2000 + (start - 1) // 64 % 2 * 100 + (start - 1) % 64

    out = np.full((256, 3), -1, np.int32)
    run(kernel, out, 200, grid=2)
    assert_array_equal(out, [*map(expected, range(1, 201)), *[(-1, -1, -1)] * 56])


@pytest.mark.parametrize("bounds", [(9, -4, -3), (-4, 9, 3), (9, 0, 1), (0, 9, -1)])
def test_a_traced_step_may_have_either_sign(bounds):
    @dsl.kernel
    def kernel(out: Matrix[i32], start: i32, stop: i32, step: i32):
        total = dsl.var(0)
        for i in dsl.range(start, stop, step):
            total.set(total * 10 + i % 7)
        out[0, dsl.thread_id()] = total

    out = np.zeros(1, np.int32)
    run(kernel, out, *bounds)
    assert out[0] == int("0" + "".join(str(i % 7) for i in range(*bounds)))


def test_signed_and_unsigned_compare_by_value():
    @dsl.kernel
    def kernel(x: Matrix[dsl.u32], out: Matrix[i32], n: i32):
        dsl.store(out, (dsl.load(x, (1, 64)) > n) + 2 * (x[0, 1] == -1) + 4 * (n < x[0, 0]))

    out = np.zeros(2, np.int32)
    run(kernel, np.array([0, 2**32 - 1], np.uint32), out, -1)
    assert out.tolist() == [5, 5]


def test_padding_leaves_the_extremes_of_a_ragged_edge_alone():
    @dsl.kernel
    def kernel(x: Matrix[dsl.bf16], y: Matrix[i32], out: dsl.Batch[fp32], *, waves=2):
        dsl.store(out[0], dsl.load(x, (8, 64), pad=-np.inf).max(axis=1).T)
        dsl.store(out[1], dsl.load(x.T.at(3, -2), (64, 8), pad=-np.inf).max(axis=0))
        dsl.store(out[2], dsl.load(y.at(0, 1), (8, 64), pad=2**31 - 1).min(axis=1).T)

    x, out = np.random.default_rng(0).integers(-99, 0, (5, 37)), np.zeros((3, 1, 5), np.float32)
    run(kernel, x.astype(ml_dtypes.bfloat16), -x.astype(np.int32), out)
    assert_array_equal(out[:, 0], [x.max(axis=1), [-np.inf, -np.inf, *x[:3, 3:].max(axis=1)], -x[:, 1:].max(axis=1)])


def test_reads_keep_their_place_among_writes():
    @dsl.kernel
    def kernel(cells: Pointer[i32], out: Pointer[i32]):
        with dsl.if_(dsl.thread_id() == 0):
            x, turns = dsl.var(cells[0]), dsl.var(0)
            earlier = [x + 0, x * 2, cells[1] + 1, x.to(i32)]  # held by no Python variable
            x.set(x + 100)
            cells[1] = 50
            for i, value in enumerate(earlier):
                out[i] = value
            for _ in dsl.range(cells[2] + x - 100):
                x -= 1
                cells[2] = 0
                turns += 1
            (out + 4)[0] = turns

            def goes_on():
                turns.set(turns + 1)
                return turns < 20

            with dsl.while_(goes_on):
                out[5] = turns

    out = np.zeros(6, np.int32)
    run(kernel, np.array([3, 7, 4], np.int32), out)
    assert out.tolist() == [3, 6, 8, 3, 7, 19]


@archs("gfx1201")
def test_tile_operations(arch):
    @dsl.kernel
    def kernel(x: Matrix[dsl.bf16], out: dsl.Batch[fp32], pick: i32, *, waves=2):
        tile = dsl.load(x, (16, 64))
        positive = abs(tile) + 1
        patched = dsl.var(tile, fp32)
        patched.set_part(4, 64, pick, 0, tile.part(4, 64, 0, 0).max(axis=0))
        patched[15, pick] = tile[pick, 63]
        results = [
            dsl.where((tile > 0) & ~(dsl.row_index(tile.layout) >= dsl.column_index(tile.layout)), tile, -1),
            tile - tile.min(axis=0) * (tile > 1).sum(axis=1),
            tile.sum(axis=0).broadcast(tile.layout),
            tile.T.retile((64, 16)).T,
            patched,
            tile.to(i32) // 3 + tile.to(i32) % -3 + tile.to(i32) / 2,
            (tile * 200).to(dsl.fp8, saturate=True) + 0.5,
            dsl.exp(dsl.log(positive)) + dsl.sqrt(positive) * dsl.log2(positive),
        ]
        for i, result in enumerate(results):
            dsl.store(out[i], result)

    x, out = np.random.default_rng(0).integers(-9, 10, (16, 64)), np.zeros((8, 16, 64), np.float32)
    run(kernel, x.astype(ml_dtypes.bfloat16), out, 2, arch=arch)
    patched, positive, fp8 = x.copy(), abs(x) + 1, dsl.fp8.numpy(arch)
    patched[8:12], patched[15, 2] = x[:4].max(axis=0), x[2, 63]
    largest = float(ml_dtypes.finfo(fp8).max)
    exact = [
        np.where((x > 0) & (np.arange(16)[:, None] < np.arange(64)), x, -1),
        x - x.min(axis=0) * (x > 1).sum(axis=1, keepdims=True),
        np.tile(x.sum(axis=0), (16, 1)),
        x,
        patched,
        x // 3 + x % -3 + x / 2,
        np.clip(200.0 * x, -largest, largest).astype(fp8).astype(float) + 0.5,
    ]
    assert_array_equal(out[:7], exact)
    assert_allclose(out[7], positive + np.sqrt(positive) * np.log2(positive), rtol=1e-5)


def test_lds_views_and_updates():
    @dsl.kernel
    def kernel(data: Pointer[fp32], out: Matrix[fp32], peaks: Matrix[i32], *, waves=2):
        source = data.matrix(20, 32)
        lds = dsl.shared(fp32, 32, 32, arrangement="padded")
        dsl.prefetch(source, (32, 32))
        dsl.land(dsl.fetch(lds, source))
        dsl.barrier()
        with dsl.if_(dsl.thread_id() == 0):
            lds.T[1, 2] = lds[0, 1] + source.T[3, 4] + source[25, 0]
        dsl.barrier()
        own = dsl.load(lds.T.part(32, 16, 0, dsl.wave_id()), dsl.spread(32, 16, waves=1))
        dsl.atomic_add(out, own)
        dsl.atomic_max(peaks.T, own)

    data = np.random.default_rng(1).integers(-9, 10, (20, 32)).astype(np.float32)
    out, peaks = np.zeros((32, 16), np.float32), np.zeros((16, 32), np.int32)
    run(kernel, data, out, peaks)
    whole = np.pad(data, ((0, 12), (0, 0)))
    whole[2, 1] = data[0, 1] + data[4, 3]
    assert_array_equal(out, (whole[:16] + whole[16:]).T)
    assert_array_equal(peaks, np.maximum(whole[:16], whole[16:]).clip(0))


def test_scaled_product_of_packed_values():
    @dsl.kernel
    def kernel(a: Matrix[dsl.fp4], scales: Matrix[dsl.e8m0], out: Matrix[fp32]):
        product = dsl.Product(dsl.fp4, 16, 16, 128, scale_block=32)
        total = product.zeros()
        operands = dsl.load(a, product.a), dsl.load(a.T, product.b)
        product.mma(total, *operands, dsl.load(scales, product.scale_a), dsl.load(scales.T, product.scale_b))
        dsl.store(out, total)

    rng = np.random.default_rng(2)
    a, scales, out = rng.integers(-4, 5, (16, 128)), 2.0 ** rng.integers(-2, 3, (16, 4)), np.zeros((16, 16), np.float32)
    codes = a.astype(ml_dtypes.float4_e2m1fn).view(np.uint8)
    run(kernel, codes[:, ::2] | codes[:, 1::2] << 4, scales.astype(ml_dtypes.float8_e8m0fnu), out, arch="gfx950")
    scaled = a * scales.repeat(32, axis=1)
    assert_array_equal(out, scaled @ scaled.T)


def test_raw_cxx():
    @dsl.kernel
    def kernel(out: Pointer[i32], tile_out: Matrix[fp32], n: i32):
        dsl.assume(n > 0)
        dsl.cxx_preamble("__device__ int twice(int x) { return 2 * x; }")
        counter = dsl.var(n)
        dsl.cxx(
            """
            for (int turn = 0; turn < 3; ++turn) {
                $counter += $step * $step;  // {costs} $$1
            }
            """,
            counter=counter,
            step=counter + 1,
        )
        dsl.cxx("$out[0] = $value;", out=out, value=dsl.cxx_value("twice($x) - $y", i32, x=counter, y=-1))
        layout = dsl.spread(8, 8)
        squared = "tiles::map([](int i) { return $type(i * i); }, tiles::row_index<$layout>())"
        dsl.store(tile_out, dsl.cxx_value(squared, fp32, layout, type=fp32, layout=layout))

    out, tile = np.zeros(1, np.int32), np.zeros((8, 8), np.float32)
    run(kernel, out, tile, 2)
    assert out[0] == 2 * (2 + 3 * 9) + 1
    assert_array_equal(tile.T, np.tile(np.arange(8) ** 2, (8, 1)))


def test_a_broken_promise_is_a_fault():
    @dsl.kernel
    def kernel(out: Pointer[i32], n: i32):
        dsl.assume(n > 0)
        out[dsl.thread_id()] = n // 2

    with pytest.raises(KernelFault, match="assume: the condition must hold"):
        run(kernel, np.zeros(64, np.int32), -3)


def test_a_stage_that_does_not_exist_is_a_fault():
    @dsl.kernel
    def kernel(x: Matrix[fp32], n: i32):
        dsl.store(dsl.shared(fp32, 8, 64, count=2)[n], dsl.load(x, (8, 64)))

    run(kernel, np.zeros(4, np.float32), 1)
    with pytest.raises(KernelFault, match="a stage must lie within its array"):
        run(kernel, np.zeros(4, np.float32), 2)


def test_a_kernel_sees_the_overlays_that_it_is_built_with(tmp_path):
    @dsl.kernel
    def kernel(out: Matrix[i32]):
        out[0, dsl.thread_id()] = dsl.target("gfx950").lds_banks + dsl.has_product("gfx942", dsl.fp8)

    overlay = write(tmp_path / "t.yaml", "format: 1\narchs: {gfx950: {lds_banks: 8}, gfx942: {remove: mfma_fp8}}")
    out = np.zeros(1, np.int32)
    kernel.build("gfx942", specs=overlay).launch(1, [out])
    assert out[0] == 8


T = dsl.TypeParameter("dtype", fp32)


@dsl.kernel
def scale(x: Matrix[T], out: Matrix[T], by: fp32):
    dsl.store(out, dsl.load(x, (8, 32)) * by)


def test_a_launch_takes_types_and_strides_from_the_arrays():
    source, target = np.arange(400, dtype=np.float16).reshape(10, 40), np.zeros((12, 50), np.float16)
    scale.launch(1, [source[1::2, 3:23], target[2:7, 10:30], 2], arch="gfx942")
    assert_array_equal(target[2:7, 10:30], 2 * source[1::2, 3:23])
    assert np.count_nonzero(target) == 100
    scale.launch(1, [source[:0], target, 2], arch="gfx942")
    assert not target.any()


@pytest.mark.parametrize(
    "arguments, message",
    [
        ([np.zeros((4, 4), "f")], "takes a list of 3 arguments: x, out, by"),
        ([np.zeros((4, 4), "f"), np.zeros((4, 4)), 1], "'out' holds fp32, which on gfx942 is an array of float32, not"),
        ([np.zeros((4, 4), "f").T, np.zeros((4, 4), "f"), 1], "'x' must have contiguous rows"),
        ([np.zeros((4, 4), "f")[::-1], np.zeros((4, 4), "f"), 1], "'x' must have contiguous rows in rising order"),
        ([np.zeros((2, 2, 2), "f"), np.zeros((4, 4), "f"), 1], "has 1 or 2 dimensions, not 3"),
        ([np.zeros((4, 4), "f"), [1.0], 1], "not list"),
        ([np.zeros((4, 4), "f"), np.zeros((4, 4), "f"), "1"], "'by' is a fp32, not str"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(OpusgenError, match=message):
        scale.launch(1, arguments, arch="gfx942")
