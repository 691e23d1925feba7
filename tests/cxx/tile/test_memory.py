"""Loads, stores, fetches and atomics, at every kind of edge."""

import functools

import numpy as np
import pytest
from ml_dtypes import bfloat16
from numpy.testing import assert_array_equal

from opusgen.harness import KernelFault
from tests.cxx.tile.support import UNTOUCHED, archs, build, matrix, padded_block, wave_size
from tests.support.kernels import mnemonics

SOURCE = """
constexpr int THREADS = 2 * get_warp_size();
using L = tiles::spread<32, 64, 2>;
#define TWO_WAVES KERNEL __launch_bounds__(THREADS)

TWO_WAVES read(G<const short> from, int row, int column, G<float> to) {
    tiles::prefetch<32, 128, 2>(from.at(row, column));
    tiles::store(to, tiles::load<L, float>(from.at(row, column)));
}
TWO_WAVES write(G<short> to, int row, int column, G<const int> from) {
    tiles::store(to.at(row, column), tiles::load<L>(from));
}
template <typename Arrangement, typename Window> __device__ void through(Window from, G<float> to) {
    __shared__ tiles::shared<short, 32, 64, Arrangement> lds;
    tiles::land(tiles::fetch<2>(lds, from));
    sync_threads();
    tiles::store(to, tiles::load<L>(lds));
}
TWO_WAVES fetch_swizzled(G<const short> from, int row, int column, G<float> to) {
    through<tiles::swizzled<>>(from.at(row, column), to);
}
TWO_WAVES fetch_padded(G<const short> from, int row, int column, G<float> to) {
    through<tiles::padded<>>(from.at(row, column), to);
}
TWO_WAVES fetch_fast(G<const short> from, int row, int column, G<float> to) {
    through<tiles::conflict_free<>>(from.fast_at(row, column), to);
}
TWO_WAVES read_operand(G<const short> from, int row, int column, G<float> to) {
    using B = tiles::product<fp16_t, fp16_t, float, 32, 64, 32, 1, 2>::b;
    tiles::store(to, tiles::load<B>(from.at(row, column)));
}

// The second wave repeats the first, and must not count twice.
using Repeated = tiles::spread<4, 8, 2, 1>;
TWO_WAVES update(G<const float> from, int row, G<float> sums, G<int> peaks, G<float> lows, G<bf16_t> plain) {
    const auto x = tiles::load<Repeated>(from.at(4 * block_id_x(), 0));
    tiles::atomic_add(sums.at(row, 0), x);
    tiles::atomic_max(peaks.transposed(), x);
    tiles::atomic_min(lows, x);
    tiles::accumulate(plain.at(4 * block_id_x(), 0), x);
}
TWO_WAVES update_lds(G<const float> from, G<float> sums, G<float> peaks) {
    using Own = tiles::spread<16, 16>;
    using Both = tiles::spread<16, 16, 2>;
    __shared__ tiles::shared<float, 16, 16> lds[2];
    for (auto& each : lds) tiles::store(each, tiles::fill<float, Both>(1));
    sync_threads();
    const auto x = tiles::load<Own>(from.at(16 * waveid_in_workgroup(), 0));
    tiles::atomic_add(lds[0].transposed(), x);
    tiles::atomic_max(lds[1], x);
    sync_threads();
    tiles::accumulate(lds[0], tiles::row_index<Both>());
    sync_threads();
    tiles::store(sums, tiles::load<Both>(lds[0]));
    tiles::store(peaks, tiles::load<Both>(lds[1]));
}
"""

# rows, columns, stride, elements before the first, and the tile's row and column
VIEWS = {
    "inside": (40, 80, 80, 0, 3, 8),
    "short": (19, 64, 64, 0, 0, 0),
    "narrow": (32, 40, 72, 0, 0, 0),
    "cut run": (32, 37, 72, 0, 0, 0),
    "odd stride": (33, 65, 65, 0, 1, 0),
    "odd start": (32, 64, 72, 1, 0, 0),
    "odd column": (32, 72, 72, 0, 0, 3),
    "before": (32, 64, 64, 0, -5, -8),
    "below": (32, 64, 64, 0, 40, 0),
    "right": (32, 64, 64, 0, 0, 128),
    "one element": (1, 1, 1, 0, 0, 0),
}
on_archs = archs("gfx950", "gfx1250")


@functools.cache
def kernels(arch):
    return build(SOURCE, arch)


def run(arch, name, *arguments, grid=1, **options):
    sized = [np.int32(each) if isinstance(each, int) else each for each in arguments]
    return kernels(arch).kernel(name).launch(grid, 2 * wave_size(arch), sized, **options)


def numbers(*shape, dtype=np.int16):
    return np.random.default_rng(shape).integers(-50, 50, shape).astype(dtype)


@on_archs
@pytest.mark.parametrize("kernel", ["read", "fetch_swizzled", "fetch_padded", "read_operand"])
def test_reads_give_zeros_outside(arch, kernel):
    for name, (rows, columns, stride, skip, row, column) in VIEWS.items():
        source, seen = numbers(rows, stride), np.ones((32, 64), np.float32)
        data, *sizes = matrix(source, columns, skip)
        run(
            arch,
            kernel,
            (data[: (rows - 1) * stride + columns].copy() if not skip else data, *sizes),
            row,
            column,
            matrix(seen),
        )
        assert_array_equal(seen, padded_block(source[:, skip : skip + columns], row, column, 32, 64), name)


@on_archs
def test_writes_stay_inside(arch):
    tile = numbers(32, 64, dtype=np.int32)
    for name, (rows, columns, stride, skip, row, column) in VIEWS.items():
        target = np.full((rows, stride), UNTOUCHED, np.int16)
        run(arch, "write", matrix(target, columns, skip), row, column, matrix(tile))
        expected = np.full_like(target, UNTOUCHED)
        expected[:, skip : skip + columns] += padded_block(tile - UNTOUCHED, -row, -column, rows, columns)
        assert_array_equal(target, expected, name)


@on_archs
def test_a_stride_of_zero_repeats_a_row(arch):
    source, seen = numbers(64), np.ones((32, 64), np.float32)
    run(arch, "read", (source, *map(np.int32, (20, 64, 0))), 0, 0, matrix(seen))
    assert_array_equal(seen, padded_block(np.tile(source, (20, 1)), 0, 0, 32, 64))


@on_archs
def test_a_stride_beyond_a_buffers_reach_does_not_wrap(arch):
    source, seen = numbers(64), np.ones((32, 64), np.float32)
    run(arch, "read", (source, *map(np.int32, (1, 64, 1 << 30))), 0, 0, matrix(seen))
    assert_array_equal(seen, padded_block(source[None], 0, 0, 32, 64))


@on_archs
def test_a_fast_window_still_bounds_its_rows(arch):
    source, seen = numbers(21, 136), np.ones((32, 64), np.float32)
    run(arch, "fetch_fast", matrix(source), 2, 66, matrix(seen))
    assert_array_equal(seen, padded_block(source, 2, 66, 32, 64))


@archs("gfx942")
def test_the_checked_build_traps_a_misused_fast_window(arch):
    body = """KERNEL run(G<const short> from, int column, G<short> to) {
        tiles::store(to, tiles::load<tiles::spread<8, 64>>(from.fast_at(0, column)));
    }"""
    kernel, source = build(body, arch, ["-DOPUS_CHECKED=1"]).kernel("run"), numbers(8, 72)
    copy = np.zeros((8, 64), np.int16)
    kernel.launch(1, wave_size(arch), [matrix(source), np.int32(8), matrix(copy)])
    assert_array_equal(copy, source[:, 8:])
    for column in 1, 16:
        with pytest.raises(KernelFault, match="trap"):
            kernel.launch(1, wave_size(arch), [matrix(source), np.int32(column), matrix(copy)])


@on_archs
def test_a_workgroup_may_have_any_shape(arch):
    source, seen = numbers(32, 64), np.ones((32, 64), np.float32)
    arguments = [matrix(source), np.int32(0), np.int32(0), matrix(seen)]
    kernels(arch).kernel("fetch_swizzled").launch(1, (8, 4, wave_size(arch) // 16), arguments)
    assert_array_equal(seen, source)


@pytest.mark.parametrize(
    "arch, kernel, wanted",
    [
        ("gfx950", "read", "buffer_load_dwordx4"),
        ("gfx950", "fetch_swizzled", " lds"),
        ("gfx1250", "fetch_swizzled", "global_load_async_to_lds_b128"),
        ("gfx1250", "fetch_padded", "tensor_load_to_lds"),
        ("gfx1250", "read_operand", "global_load_tr16_b128"),
        ("gfx1250", "read", "global_prefetch_b8"),
    ],
)
def test_an_aligned_tile_takes_the_archs_own_instruction(arch, kernel, wanted):
    arguments = matrix(numbers(32, 64)), 0, 0, matrix(np.ones((32, 64), np.float32))
    executed = run(arch, kernel, *arguments, statistics=True).statistics.instructions_by_address
    texts = [each.text for each in kernels(arch).kernel(kernel).instructions if each.address in executed]
    assert any(wanted in text for text in texts)
    assert not any("ushort" in text or "load_u16" in text for text in texts)


@on_archs
@pytest.mark.parametrize("row", [0, -1])
def test_updates_of_global_memory(arch, row):
    blocks = numbers(3, 4, 8, dtype=np.float32)
    sums, peaks, lows = np.ones((3, 7), np.float32), np.zeros((7, 4), np.int32), np.zeros((4, 8), np.float32)
    plain = np.ones((12, 8), bfloat16)
    run(arch, "update", matrix(blocks.reshape(12, 8)), row, *map(matrix, (sums, peaks, lows, plain)), grid=3)
    assert_array_equal(sums, 1 + blocks.sum(axis=0)[-row:][:3, :7])
    assert_array_equal(peaks, blocks.max(axis=0, initial=0).T[:7])
    assert_array_equal(lows, blocks.min(axis=0, initial=0))
    assert_array_equal(plain.astype(np.float32), 1 + blocks.reshape(12, 8))
    assert any(name.startswith("buffer_atomic_add_f32") for name in mnemonics(kernels(arch).kernel("update")))


@on_archs
def test_updates_of_lds(arch):
    halves = numbers(2, 16, 16, dtype=np.float32)
    sums, peaks = np.zeros((2, 16, 16), np.float32)
    run(arch, "update_lds", matrix(halves.reshape(32, 16)), matrix(sums), matrix(peaks))
    assert_array_equal(sums, 1 + halves.sum(axis=0).T + np.arange(16)[:, None])
    assert_array_equal(peaks, halves.max(axis=0, initial=1))
