"""Nothing is lost to a narrow type: not the upper lanes of a mask, nor the carries of a sum."""

import numpy as np
import pytest

from opusgen.harness import CompileError
from tests.support.targets import Target

WAVE64, WAVE32 = Target("gfx942", 64), Target("gfx1201", 32)
HEAD = "KERNEL k(unsigned long long* out, unsigned n) { auto mask = wave::ballot(lane_id() % 3 == 2);\n"

NARROWING = [
    "unsigned low = mask; *out = low;",
    "int low = mask; *out = low;",
    "*out = wave::rank(n);",
    "*out = wave::rank(0xffffffff);",
    "*out = mask == 0xffffffff;",
    "*out = mask & (1u << n);",
    "*out = ((1 << n) - 1) & mask;",
    "mask &= ~1u;",
    "n |= mask;",
    "wave::lane_mask some = n; *out = some;",
]


def test_a_mask_meets_no_32_bit_integer_in_a_wave_of_64(cxx):
    source = HEAD + "".join(f"{{ {statement} }}\n" for statement in NARROWING) + "}"
    with pytest.raises(CompileError) as caught:
        WAVE64.build(source, cxx=cxx)
    assert sum("lanes" in message for message in caught.value.messages) >= len(NARROWING)
    for statement in NARROWING:
        assert f"{{ {statement} }}" in caught.value.diagnostics
    WAVE32.build(source, cxx=cxx)


@pytest.mark.parametrize("target", [WAVE64, WAVE32], ids=str)
def test_a_mask_works_as_an_integer(target):
    mask, ones = sum(1 << lane for lane in range(2, target.lanes, 3)), 2**64 - 1
    expected = {
        "mask": mask,
        "~mask": ones ^ mask,
        "mask & (mask - 1)": mask - 4,
        "mask & -mask": 4,
        "mask | 1ull << n": mask | 1 << 40,
        "(mask ^ ~0ull) == ~mask": 1,
        "mask << 1 >> n": (mask << 1 & ones) >> 40,
        "n + (mask & 4)": 44,
        "unsigned(mask)": mask & 0xFFFFFFFF,
        "(mask != 0) + !mask + (mask && n) + (mask > 3)": 3,
        "__builtin_popcountll(mask)": target.lanes // 3,
        "wave::uniform(mask)": mask,
        "[&] { unsigned long wide = ~0ul; wide &= mask; return wide; }()": mask,
        "[&] { int turns = 0; for (auto left = mask; left; left &= left - 1) ++turns; return turns; }()": target.lanes
        // 3,
    }
    body = "".join(f"out[{index}] = {text};\n" for index, text in enumerate(expected))
    out = np.zeros(len(expected), np.uint64)
    target.build(f"{HEAD}{body}}}").kernel("k").launch(1, target.lanes, [out, np.uint32(40)])
    assert dict(zip(expected, out.tolist(), strict=True)) == expected


SUMS = """
#include <opus/tile.hpp>
template <typename T> __device__ void sums(const int* in, int* out) {
    const T x = T(in[thread_id_x()]);
    const auto row = tiles::tile<T, tiles::spread<1, get_warp_size(), 1, 1>>{{x}};
    const int all[] = {wave::reduce_sum(x), wave::inclusive_scan(x), wave::exclusive_scan(x, 1000),
                       workgroup::reduce_sum(x), wave::reduce<2>(x, multiplies{}),
                       tiles::reduce_rows(row, plus{}).values[0]};
    for (int i = 0; i < 6; ++i) out[128 * i + thread_id_x()] = all[i];
}
KERNEL bool_(const int* in, int* out) { sums<bool>(in, out); }
KERNEL int8(const int* in, int* out) { sums<i8_t>(in, out); }
KERNEL uint8(const int* in, int* out) { sums<u8_t>(in, out); }
KERNEL int16(const int* in, int* out) { sums<i16_t>(in, out); }"""


@pytest.mark.parametrize("target", [WAVE64, WAVE32], ids=str)
@pytest.mark.parametrize("name", ["bool_", "int8", "uint8", "int16"])
def test_narrow_integers_add_up_without_wrapping(target, name):
    drawn = np.random.default_rng(0).integers(0, 3 if name == "bool_" else 2**15, 128)
    x, out = drawn.astype(getattr(np, name)).astype(np.int32), np.zeros((6, 128), np.int32)
    target.build(SUMS).kernel(name).launch(1, 128, [x, out])
    waves = x.reshape(-1, target.lanes)
    totals, running = waves.sum(1).repeat(target.lanes), waves.cumsum(1).ravel()
    expected = [totals, running, 1000 + running - x, [x.sum()] * 128, (x[::2] * x[1::2]).repeat(2), totals]
    np.testing.assert_array_equal(out, expected)
