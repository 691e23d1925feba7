"""Shuffles and votes against index arithmetic in NumPy."""

import numpy as np
import pytest

from opusgen.harness import KernelFault
from tests.support.kernels import assert_refused, mnemonics
from tests.support.targets import TARGETS, Target, on_every_target

WIDTHS = (1, 2, 4, 8, 16, 32, 64)
MASKS = (*range(18), 23, 31, 32, 33, 48, 63)


def shift_source(lane, shift, width):
    return np.where((lane + shift) // width == lane // width, lane + shift, lane)


def fixed_patterns(lanes):
    """Each call, with the lane that every lane reads."""
    lane = np.arange(lanes)
    patterns = {f"shuffle_xor<{mask}>(x)": lane ^ mask for mask in MASKS if mask < lanes}
    for width in (width for width in WIDTHS if width <= lanes):
        for n in sorted({0, 1, 3, width // 2, width - 1, width}):
            patterns[f"shuffle<{n}, {width}>(x)"] = lane - lane % width + n % width
            patterns[f"shuffle_up<{n}, {width}>(x)"] = shift_source(lane, -n, width)
            patterns[f"shuffle_down(x, {n}_I, {width}_I)"] = shift_source(lane, n, width)
    return patterns


def permlanes(lanes):
    """The patterns that some arch serves with a permlane."""
    calls = ("shuffle<3, 8>(x)", "shuffle_xor<16>(x)", "shuffle_xor<23>(x)", "shuffle_xor<32>(x)")
    return {call: sources for call, sources in fixed_patterns(lanes).items() if call in calls}


def source(lanes):
    stores = "".join(f"*out = wave::{call}; out += {lanes};\n" for call in fixed_patterns(lanes))
    branches = "".join(
        f"{{ const int y = wave::{call}; if (wanted[lane_id()]) *out = y; out += {lanes}; }}\n"
        for call in permlanes(lanes)
    )
    return f"""
    KERNEL fixed(const int* in, const int* active, int* out) {{
        const int x = in[lane_id()];
        out += lane_id();
        if (active[lane_id()]) {{ {stores} }}
    }}
    KERNEL used_by_few(const int* in, volatile int* wanted, int* out) {{
        const int x = in[lane_id()];
        out += lane_id();
        {branches}
    }}
    KERNEL chosen(const int* in, const int* active, const int* amounts, int width, int* out) {{
        const int lane = lane_id(), x = in[lane], n = amounts[lane];
        if (!active[lane]) return;
        out[lane] = wave::shuffle(x, n, width);
        out[lane + {lanes}] = wave::shuffle_xor(x, n, width);
        out[lane + 2 * {lanes}] = wave::shuffle_up(x, n, width);
        out[lane + 3 * {lanes}] = wave::shuffle_down(x, n, width);
    }}
    template <int Bytes> struct blob {{
        __device__ explicit blob(int);  // no default constructor
        unsigned char bytes[Bytes];
    }};
    template <typename T> __device__ void move_all(const void* from, void* to) {{
        const T *in = static_cast<const T*>(from), x = in[lane_id()];
        T* out = static_cast<T*>(to) + lane_id();
        out[0] = wave::shuffle_xor<{lanes // 2}>(x);
        out[{lanes}] = wave::shuffle(x, {lanes - 1} - lane_id());
        out[2 * {lanes}] = wave::uniform(x);
        out[3 * {lanes}] = wave::write_lane(x, wave::read_lane(x, {lanes - 2}), 5);
    }}
    {"".join(f"KERNEL bytes{n}(void* i, void* o) {{ move_all<{name}>(i, o); }}" for n, name in TYPES.items())}
    KERNEL votes(const int* active, const int* says, unsigned long long* out) {{
        const bool yes = says[lane_id()];
        if (!active[lane_id()]) return;
        out += 9 * lane_id();
        out[0] = wave::ballot(yes), out[1] = wave::active_lanes(), out[2] = wave::any(yes), out[3] = wave::all(yes);
        out[4] = wave::count(yes), out[5] = wave::rank(wave::ballot(yes)), out[6] = wave::elect();
        out[7] = wave::uniform(lane_id()), out[8] = warp_all(yes);
    }}"""


TYPES = {1: "signed char", 2: "_Float16", 7: "blob<7>", 8: "double", 16: "vector_t<float, 4>"}


def activity(rng, lanes):
    """All lanes, then a random few. Some of those read an inactive lane, so their launches go unchecked."""
    return [np.ones(lanes, np.int32), *(rng.random((2, lanes)) < 0.6).astype(np.int32)]


def assert_read(found, values, sources, active, what):
    defined = (active & active[sources]).astype(bool)
    np.testing.assert_array_equal(found[defined], values[sources][defined], err_msg=what)


def check_fixed_patterns(target, cxx=None):
    rng, patterns = np.random.default_rng(1), fixed_patterns(target.lanes)
    values = rng.integers(1, 2**31, target.lanes, np.int32)
    module = target.build(source(target.lanes), cxx=cxx)
    for active in activity(rng, target.lanes):
        out = np.zeros((len(patterns), target.lanes), np.int32)
        module.kernel("fixed").launch(1, target.lanes, [values, active, out], check=active.all())
        for found, (call, sources) in zip(out, patterns.items(), strict=True):
            assert_read(found, values, sources, active, call)

    # A shuffle must not follow its result into a branch.
    wanted, sources = activity(rng, target.lanes)[1], np.array(list(permlanes(target.lanes).values()))
    out = np.zeros(sources.shape, np.int32)
    module.kernel("used_by_few").launch(1, target.lanes, [values, wanted, out])
    np.testing.assert_array_equal(out, wanted * values[sources])


@on_every_target
def test_fixed_patterns(target):
    check_fixed_patterns(target)


@pytest.mark.exhaustive
@on_every_target
def test_fixed_patterns_under_each_compiler(target, cxx):
    check_fixed_patterns(target, cxx)


@on_every_target
def test_patterns_chosen_at_run_time(target):
    rng, lanes, lane = np.random.default_rng(2), target.lanes, np.arange(target.lanes)
    values = rng.integers(1, 2**31, lanes, np.int32)
    kernel = target.build(source(lanes)).kernel("chosen")
    for width in (width for width in WIDTHS if width <= lanes):
        for active in activity(rng, lanes):
            n, out = rng.integers(0, width + 2, lanes, np.int32), np.zeros((4, lanes), np.int32)
            kernel.launch(1, lanes, [values, active, n, np.int32(width), out], check=active.all())
            expected = {
                "shuffle": lane - lane % width + n % width,
                "shuffle_xor": np.where(n < width, lane ^ n, lane),
                "shuffle_up": shift_source(lane, -n, width),
                "shuffle_down": shift_source(lane, n, width),
            }
            for found, (name, sources) in zip(out, expected.items(), strict=True):
                assert_read(found, values, sources, active, f"{name}, width {width}")


@on_every_target
def test_values_of_any_size(target):
    lanes, lane = target.lanes, np.arange(target.lanes)
    sources = np.array([lane ^ lanes // 2, lane[::-1], 0 * lane, np.where(lane == 5, lanes - 2, lane)])
    for size in TYPES:
        values = np.random.default_rng(size).integers(0, 256, (lanes, size), np.uint8)
        out = np.zeros((4, lanes, size), np.uint8)
        target.build(source(lanes)).kernel(f"bytes{size}").launch(1, lanes, [values, out])
        np.testing.assert_array_equal(out, values[sources], err_msg=TYPES[size])


@on_every_target
def test_votes_count_active_lanes_only(target):
    rng, lanes = np.random.default_rng(3), target.lanes
    for active in activity(rng, lanes):
        for says in (rng.integers(0, 2, lanes, np.int32), active, 1 - active):
            out = np.zeros((lanes, 9), np.uint64)
            target.build(source(lanes)).kernel("votes").launch(1, lanes, [active, says, out])
            voters = np.flatnonzero(active).tolist()
            ayes = [lane for lane in voters if says[lane]]
            masks = [sum(1 << lane for lane in group) for group in (ayes, voters)]
            for lane in voters:
                rank, first, agreed = sum(aye < lane for aye in ayes), voters[0], ayes == voters
                assert out[lane].tolist() == [*masks, bool(ayes), agreed, len(ayes), rank, lane == first, first, agreed]


@pytest.mark.parametrize(
    ("target", "call", "instruction"),
    [
        (Target("gfx942", 64), "shuffle_xor<8>", "v_mov_b32_dpp"),
        (Target("gfx942", 64), "shuffle_xor<16>", "ds_swizzle_b32"),
        (Target("gfx942", 64), "shuffle_xor<32>", "ds_bpermute_b32"),
        (Target("gfx950", 64), "shuffle_xor<32>", "v_permlane32_swap_b32"),
        (Target("gfx1100", 64), "shuffle_xor<32>", "v_permlane64_b32"),
        (Target("gfx1201", 32), "shuffle_xor<16>", "v_permlanex16_b32"),
    ],
    ids=str,
)
def test_the_cheapest_instruction_is_chosen(target, call, instruction):
    kernel = target.build(f"KERNEL k(int* p) {{ p[lane_id()] = wave::{call}(p[lane_id()]); }}").kernel("k")
    crossing = [name for name in mnemonics(kernel) if name.startswith(("ds_", "v_permlane")) or name.endswith("_dpp")]
    assert [name.removesuffix("_e32") for name in crossing] == [instruction]


@pytest.mark.parametrize(
    "call", ["shuffle_xor<32>(1)", "shuffle<0, 64>(1)", "shuffle_up<1, 12>(1)", "reduce_sum<64>(1)"]
)
def test_a_pattern_that_does_not_fit_the_wave_is_refused(call):
    assert_refused(f"#include <opus/wave.hpp>\nKERNEL k() {{ wave::{call}; }}", "gfx1201", "wave size on gfx1201")


def test_the_checked_build_traps_on_a_lane_that_differs():
    body = "KERNEL k(int* p) { p[lane_id()] = wave::read_lane(lane_id(), p[lane_id()]); }"
    kernel = TARGETS[0].build(body, "-DOPUS_CHECKED=1").kernel("k")
    kernel.launch(1, 64, [np.full(64, 7, np.int32)])
    with pytest.raises(KernelFault, match="trap"):
        kernel.launch(1, 64, [np.arange(64, dtype=np.int32)])
