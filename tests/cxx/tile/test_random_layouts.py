"""Every operation reads only a layout's bits, so it must be right for any layout."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.cxx.tile.support import MATRIX_ARCHS, RandomLayout, build, matrix, padded_block, wave_size

TYPES = {"int": np.int32, "short": np.int16, "signed char": np.int8, "long long": np.int64}

CASE = """
namespace case_{index} {{
using T = {type}; using A = {a}; using B = {b};
constexpr int R = {rows}, C = {columns}, PR = {part_rows}, PC = {part_columns};
KERNEL __launch_bounds__({threads}) run_{index}(G<const T> in, int row, int column, int i, int j, T* slots, G<T> copy,
                                 G<long long> sums, G<long long> peaks, G<T> part, G<T> patched, G<long long> more) {{
    auto a = tiles::load<A>(in.at(row, column));
    const auto b = tiles::retile<B>(a);
    for (int slot = 0; slot < b.slots; ++slot)
        if (tiles::geometry<B>::holds(slot)) slots[thread_id_x() * b.slots + slot] = b.values[slot];
    __shared__ tiles::shared<T, C, R, {arrangement}> lds;
    tiles::store(lds.transposed(), b);
    sync_threads();
    tiles::store(copy.transposed(), tiles::load<tiles::transposed<A>>(lds));
    tiles::store(sums, tiles::row_sum(a));
    tiles::store(peaks, tiles::column_max(b));
    tiles::store(more, tiles::row_cumsum(a + 1) + tiles::row_min(a + 200) + tiles::row_argmax(a - 200));
    const auto slice = tiles::slice<PR, PC>(a, i, j);
    tiles::store(part, slice + tiles::load<tiles::sliced<A, PR, PC>>(lds.transposed().part<PR, PC>(i, j)) / 2);
    tiles::set_slice<PR, PC>(a, R / PR - 1 - i, 0, slice + 1);
    tiles::store(patched, a);
}}
}}
"""


def make_case(rng, index, lanes, any_size):
    rows, columns = (1 << int(bits) for bits in rng.permutation([rng.integers(1, 6), rng.integers(3, 6)]))
    if any_size:
        rows, columns = (int(rng.integers(size // 2, size)) + 1 for size in (rows, columns))
    waves = int(rng.choice([1, 2, 4]))
    a = RandomLayout(rng, rows, columns, waves * lanes)
    stay = a.threads[lanes.bit_length() - 1 :] if index % 3 else None
    return {
        "index": index,
        "type": list(TYPES)[index % len(TYPES)],
        "a": a,
        "b": RandomLayout(rng, rows, columns, waves * lanes, stay),
        "rows": rows,
        "columns": columns,
        "part_rows": rows >> int(rng.integers(0, 2)),
        "part_columns": max(columns >> int(rng.integers(0, 4)), 1),
        "threads": waves * lanes,
        "arrangement": rng.choice(["tiles::swizzled<>", "tiles::swizzled<32>", "tiles::padded<>", "tiles::padded<0>"]),
    }


def check(module, case, rng):
    dtype, rows, columns = TYPES[case["type"]], case["rows"], case["columns"]
    high, wide = case["part_rows"], case["part_columns"]
    source = rng.integers(-80, 80, (rows + 2, columns + int(rng.choice([0, 3, 8])))).astype(dtype)
    for row, column in (0, 0), rng.integers(-3, 6, 2):
        i, j = rng.integers(rows // high), rng.integers(columns // wide)
        tile = padded_block(source, row, column, rows, columns)
        slots = np.zeros_like(case["b"].held(tile))
        copy, patched, part = np.zeros_like(tile), np.zeros_like(tile), np.zeros((high, wide), dtype)
        sums, peaks = np.zeros((rows, 1), np.int64), np.zeros((1, columns), np.int64)
        more = np.zeros((rows, columns), np.int64)
        outputs = map(matrix, (copy, sums, peaks, part, patched, more))
        arguments = [matrix(source), *map(np.int32, (row, column, i, j)), slots, *outputs]
        module.kernel(f"run_{case['index']}").launch(1, case["threads"], arguments)

        assert_array_equal(slots, case["b"].held(tile))
        assert_array_equal(copy, tile)
        assert_array_equal(sums, tile.sum(axis=1, keepdims=True))
        assert_array_equal(peaks, tile.max(axis=0, keepdims=True))
        least, best = tile.min(axis=1, keepdims=True).astype(int), tile.argmax(axis=1, keepdims=True)
        assert_array_equal(more, (tile + 1).cumsum(axis=1) + least + 200 + best)
        block = tile[i * high :, j * wide :][:high, :wide]
        assert_array_equal(part, block + np.trunc(block / 2))
        tile[(rows // high - 1 - i) * high :][:high, :wide] = block + 1
        assert_array_equal(patched, tile)


QUICK = [("gfx950", 0, None, True), ("gfx1100", 1, None, False)]
SLOW = [(arch, 10 * i + seed, None) for i, arch in enumerate(("gfx908", *MATRIX_ARCHS), 1) for seed in range(2)]
SLOW += [("gfx1100", 2, 64), ("gfx1201", 3, 64)]


@pytest.mark.parametrize(
    "arch, seed, lanes, any_size",
    [*QUICK, *(pytest.param(*c, any_size, marks=pytest.mark.exhaustive) for c in SLOW for any_size in (False, True))],
)
def test_operations_in_random_layouts(arch, seed, lanes, any_size):
    rng = np.random.default_rng(seed)
    cases = [make_case(rng, index, lanes or wave_size(arch), any_size) for index in range(4)]
    module = build("".join(CASE.format(**case) for case in cases), arch, wave_size=lanes)
    for case in cases:
        check(module, case, rng)
