"""Rows that a tile of indices names: loads, fetches and stores, against NumPy's own indexing."""

import functools

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.cxx.tile.support import MATRIX_ARCHS, UNTOUCHED, archs, build, matrix, wave_size

on_archs = archs("gfx950", "gfx1250", among=("gfx908", *MATRIX_ARCHS))

KERNELS = """
using L = tiles::spread<32, 64, 2>;
using Index = long long;
__device__ auto rows(G<const Index> listed) { return tiles::load<tiles::spread<1, 32, 2, 1>>(listed); }

KERNEL read(G<const short> from, G<const Index> listed, int column, G<short> to) {
    tiles::store(to, tiles::load<L>(from.at(rows(listed), column)));
}
KERNEL read_fast(G<const short> from, G<const Index> listed, int column, G<short> to) {
    const auto place = from.fast_at(rows(listed), column).transposed();
    tiles::store(to.transposed(), tiles::load<tiles::transposed<L>>(place));
}
template <typename Arrangement, typename Place> __device__ void through_lds(Place place, G<short> to) {
    __shared__ tiles::shared<short, 32, 64, Arrangement> lds;
    tiles::land(tiles::fetch<2>(lds, place));
    tiles::barrier();
    tiles::store(to, tiles::load<L>(lds));
}
KERNEL fetch_swizzled(G<const short> from, G<const Index> listed, int column, G<short> to) {
    through_lds<tiles::swizzled<>>(from.at(rows(listed), column), to);
}
KERNEL fetch_padded(G<const short> from, G<const Index> listed, int column, G<short> to) {
    through_lds<tiles::padded<>>(from.at(rows(listed), column), to);
}
KERNEL fetch_fast(G<const short> from, G<const Index> listed, int column, G<short> to) {
    through_lds<tiles::conflict_free<>>(from.fast_at(rows(listed), column), to);
}
KERNEL write(G<short> to, G<const Index> listed, int column, G<const short> from) {
    tiles::store(to.at(rows(listed), column), tiles::load<L>(from));
}
#if OPUS_WAVE_SIZE == 64
using by_wave = tiles::layout<tiles::threads<copy0, copy0, copy0, copy0, copy0, copy0, m0>, tiles::slots<>>;
#else
using by_wave = tiles::layout<tiles::threads<copy0, copy0, copy0, copy0, copy0, m0>, tiles::slots<>>;
#endif
// The second wave repeats the tile, but has indices that the first needs.
KERNEL add_small(G<short> to, G<const Index> listed, int column, G<const short> from) {
    const auto indices = tiles::load<by_wave>(listed.transposed());
    tiles::prefetch<2, 4, 2>(to.at(indices, column));
    tiles::accumulate(to.at(indices, column).transposed(), tiles::load<tiles::spread<4, 2, 2>>(from));
}
"""

HEIGHT = 50
FAR = [-1, -2, -(2**31), 2**31 - 1, 2**31, 2**32, 2**32 + 3, -(2**32) + 3, 2**62, HEIGHT]
LISTS = {
    "shuffled": np.random.default_rng(0).permutation(HEIGHT)[:32],
    "padded at the end": np.r_[3:30, [-1] * 5],
    "outside anywhere": np.random.default_rng(1).permutation(np.r_[FAR, 28:HEIGHT]),
}
# The matrix's columns, its stride, how many elements it starts past an aligned address, and the tile's first column.
ALIGNED = [(128, 136, 0, 64), (70, 70, 2, 6)]
RAGGED = [
    (40, 48, 0, 0),
    (61, 64, 0, 0),
    (64, 67, 0, 0),
    (64, 66, 1, 0),
    (64, 64, 0, -8),
    (64, 64, 0, 3),
    (8, 8, 0, 64),
]


@functools.cache
def kernels(arch):
    return build(KERNELS, arch)


def run(arch, name, place, listed, column, other, **options):
    arguments = [place, matrix(np.int64([listed])), np.int32(column), matrix(other)]
    return kernels(arch).kernel(name).launch(1, 2 * wave_size(arch), arguments, **options)


def lists_for(*view):
    """The order of the rows matters only to tensor DMA, which one aligned view covers."""
    return [(name, listed) for name, listed in LISTS.items() if view == ALIGNED[0] or name == "outside anywhere"]


def cells(listed, column, columns):
    """The places in the tile that lie within the matrix, and those places in the matrix."""
    i, j = np.nonzero(np.outer((listed >= 0) & (listed < HEIGHT), np.isin(column + np.arange(64), np.arange(columns))))
    return (i, j), (listed[i], column + j)


@on_archs
@pytest.mark.parametrize("kernel", ["read", "read_fast", "fetch_swizzled", "fetch_padded", "fetch_fast"])
def test_a_gather_gives_zeros_outside(arch, kernel):
    for columns, stride, skip, column in ALIGNED + RAGGED * ("fast" not in kernel):
        source = np.random.default_rng(stride).integers(1, 999, (HEIGHT + 1, stride), np.int16)
        data, _, *sizes = matrix(source, columns, skip)
        rows = data[: HEIGHT * stride].reshape(HEIGHT, stride)
        for name, listed in lists_for(columns, stride, skip, column):
            seen, expected = np.ones((32, 64), np.int16), np.zeros((32, 64), np.int16)
            run(arch, kernel, (data, np.int32(HEIGHT), *sizes), listed, column, seen)
            in_tile, in_matrix = cells(listed, column, columns)
            expected[in_tile] = rows[in_matrix]
            assert_array_equal(seen, expected, name)


@on_archs
def test_a_scatter_stays_inside(arch):
    tile = np.arange(100, 100 + 32 * 64, dtype=np.int16).reshape(32, 64)
    for columns, stride, skip, column in ALIGNED + RAGGED:
        for name, listed in lists_for(columns, stride, skip, column):
            target = np.full((HEIGHT + 1, stride), UNTOUCHED, np.int16)
            expected = target.copy()
            data, _, *sizes = matrix(target, columns, skip)
            run(arch, "write", (data, np.int32(HEIGHT), *sizes), listed, column, tile)
            in_tile, in_matrix = cells(listed, column, columns)
            expected.ravel()[skip:][: HEIGHT * stride].reshape(HEIGHT, stride)[in_matrix] = tile[in_tile]
            assert_array_equal(target, expected, name)


@on_archs
def test_a_wave_that_adds_nothing_still_gives_its_indices(arch):
    sums, addend = np.ones((HEIGHT, 8), np.int16), np.arange(8, dtype=np.int16).reshape(4, 2)
    expected = sums.copy()
    expected[[9, 4], 2:6] += addend.T
    run(arch, "add_small", matrix(sums), [9, 4], 2, addend)
    assert_array_equal(sums, expected)


@pytest.mark.parametrize(
    "arch, kernel, wanted",
    [
        ("gfx950", "read", "global_load_dwordx4"),
        ("gfx950", "fetch_swizzled", "global_load_lds_dwordx4"),
        ("gfx1250", "fetch_swizzled", "global_load_async_to_lds_b128"),
        ("gfx1250", "fetch_padded", "tensor_load_to_lds"),
    ],
)
def test_aligned_rows_take_the_archs_own_instruction(arch, kernel, wanted):
    source, seen = np.ones((HEIGHT, 64), np.int16), np.ones((32, 64), np.int16)
    result = run(arch, kernel, matrix(source), LISTS["padded at the end"], 0, seen, statistics=True)
    executed = result.statistics.instructions_by_address
    texts = [each.text for each in kernels(arch).kernel(kernel).instructions if each.address in executed]
    assert any(wanted in text for text in texts)
    assert not any("ushort" in text or "load_u16" in text for text in texts)
