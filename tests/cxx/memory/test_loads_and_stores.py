"""gmem and smem in the emulator, against NumPy indexing."""

import functools
import itertools
import random

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from opusgen.harness import KernelFault
from tests.support.kernels import assert_refused, build_kernels

TYPES = {"u8_t": np.uint8, "i16_t": np.int16, "int": np.int32, "i64_t": np.int64}
WIDTHS = [("u8_t", n) for n in (1, 3, 7, 12, 21)] + [("i16_t", 3), ("i16_t", 32), ("int", 3), ("int", 5), ("i64_t", 3)]
LANES, UNTOUCHED = 32, 101

WIDTH_KERNEL = """KERNEL copy_{t}_{n}(const {t}* in, {t}* out, unsigned in_bytes, unsigned out_bytes) {{
    __shared__ __align__(16) {t} lds[32 * {n}];
    const int t = thread_id_x();
    make_smem(lds).store<{n}>(make_gmem(in, in_bytes).load<{n}>(t * {n}), (31 - t) * {n});
    sync_threads();
    make_gmem(out, out_bytes).store<{n}>(make_smem(lds).load<{n}>((31 - t) * {n}), t * {n});
}}
"""


@pytest.mark.parametrize("level", ["-O3", pytest.param("-O0", marks=pytest.mark.exhaustive)])
def test_any_width_moves_just_its_bytes_and_stays_in_bounds(arch, level):
    module = build_kernels("".join(WIDTH_KERNEL.format(t=t, n=n) for t, n in WIDTHS), arch, flags=[level])
    for name, length in WIDTHS:
        data = np.random.default_rng(length).integers(1, 100, (LANES, length)).astype(TYPES[name])
        out, row = np.full_like(data, UNTOUCHED), data[0].nbytes
        module.kernel(f"copy_{name}_{length}").launch(1, LANES, [data, out, np.uint32(20 * row), np.uint32(28 * row)])
        assert_array_equal(
            out, np.vstack([data[:20], 0 * data[20:28], 0 * data[28:] + UNTOUCHED]), f"{name} x {length}"
        )


class TileCase:
    """A random layout of (rows, thread, columns), read under one predicate and written under another."""

    def __init__(self, seed):
        rng = random.Random(seed)
        self.name, self.scalar = f"tile_{seed}", rng.choice(["u8_t", "i16_t", "int"])
        self.lanes_per_element = rng.choice([1, 1, 2])
        self.vec = rng.choice([1, 2, 3, 4])
        self.rows, self.columns = rng.randint(1, 3), self.vec * rng.randint(1, 3)
        self.step = rng.choice([1, 1, 1, 2])
        self.step_text = rng.choice([f"{self.step}_I", "step"])
        self.caching = rng.choice([-1, 0, 1, self.vec, self.columns])
        self.memory = rng.choice(["gmem", "smem"])
        self.pitch = self.columns * self.step + rng.randint(0, 2)
        self.size = self.rows * LANES * self.pitch

    def source(self):
        element = f"vector_t<{self.scalar}, 2>" if self.lanes_per_element == 2 else self.scalar
        through_lds = """for (int i = t; i < size; i += 32) lds[i] = in[i];
            sync_threads();
            auto from = make_smem(lds);"""
        return f"""KERNEL {self.name}(const {element}* in, {element}* out, int pitch, int step,
                int read_to, int write_to) {{
            constexpr int size = {self.size};
            [[maybe_unused]] __shared__ {element} lds[size];
            const int t = thread_id_x();
            const auto shape = make_tuple({self.rows}_I, 32_I, {self.columns}_I);
            const auto strides = make_tuple(32 * pitch, pitch, {self.step_text});
            const auto u = make_layout<{self.caching}>(shape, strides, make_tuple(_, t, _));
            const auto rank = make_layout<{self.caching}>(shape, make_tuple(1_I, 1_I, 3_I), make_tuple(_, t, _));
            {through_lds if self.memory == "smem" else "auto from = make_gmem(in);"}
            const auto tile = load_if<{self.vec}>(from, [&](auto... y) {{ return rank(y...) < read_to; }}, u);
            store_if<{self.vec}>(make_gmem(out), [&](auto... y) {{ return rank(y...) < write_to; }}, tile, u);
        }}
        """

    def check(self, module, read_to=19, write_to=29):
        data = np.random.default_rng(0).integers(1, 100, (self.size, self.lanes_per_element)).astype(TYPES[self.scalar])
        out, expected = np.full_like(data, UNTOUCHED), np.full_like(data, UNTOUCHED)
        for row, lane, column in itertools.product(range(self.rows), range(LANES), range(self.columns)):
            rank = row + lane + 3 * (column - column % self.vec)
            at = (row * LANES + lane) * self.pitch + column * self.step
            if rank < write_to:
                expected[at] = data[at] * (rank < read_to)
        module.kernel(self.name).launch(1, LANES, [data, out, *np.int32([self.pitch, self.step, read_to, write_to])])
        assert_array_equal(out, expected, self.source())


@pytest.mark.parametrize(("arch", "first"), [("gfx942", 0), ("gfx1201", 16), ("gfx1250", 32)])
def test_predicated_layout_access_matches_a_model(arch, first, cxx):
    cases = [TileCase(seed) for seed in range(first, first + 16)]
    module = build_kernels("".join(case.source() for case in cases), arch, cxx=cxx)
    for case in cases:
        case.check(module)


ODDS_AND_ENDS = """
KERNEL nibbles(const fp4_t* in, fp4_t* out) {
    make_gmem(out).store<8>(make_gmem(in).load<8>(8), 0);
    const auto row = make_layout(make_tuple(16_I), make_tuple(1_I), make_tuple(_));
    make_gmem(out).store<16>(make_gmem(in).load<8>(row + 2), 4);
}
KERNEL far(const float* in, float* out, int at) { *out = make_gmem(in, 16).load(at)[0]; }
KERNEL converting(const float* in, fp8_t* out) {
    const auto row = make_layout(make_tuple(4_I), make_tuple(1_I), make_tuple(_));
    make_gmem(out).store<4>(make_gmem(in).load<4>(row), row);
}
KERNEL swizzled(const int* in, int* out) {
    auto u = make_layout<2>(make_tuple(4_I, 2_I), make_tuple(2_I, 1_I), make_tuple(_, _));
    const auto straight = u;
    for (int i = 0; i < u.num_issues; ++i) u.offsets[i] ^= 4;
    make_gmem(out).store<2>(make_gmem(in).load<2>(u), straight);
}
template <typename T> struct reversed_lds {
    template <index_t vec> __device__ int load(int at) { return values[7 - at]; }
    const T* values;
};
template <typename T> struct opus::is_smem<reversed_lds<T>> : true_type {};
KERNEL own_memory(const int* in, int* out) {
    reversed_lds<int> memory{in};
    out[thread_id_x()] = load<1>(memory, thread_id_x());
}
"""


@functools.cache
def odds_and_ends(*flags):
    return build_kernels(ODDS_AND_ENDS, "gfx950", flags=list(flags))


def test_offsets_into_fp4_count_bytes():
    data, out = np.arange(16, dtype=np.uint8), np.zeros(12, np.uint8)
    odds_and_ends().kernel("nibbles").launch(1, 1, [data, out])
    assert_array_equal(out, [*range(8, 12), *range(2, 10)])


def test_the_checked_build_traps_at_4_gib_and_lets_a_negative_offset_read_zero():
    kernel, out = odds_and_ends("-DOPUS_CHECKED=1").kernel("far"), np.ones(1, np.float32)
    kernel.launch(1, 1, [np.ones(4, np.float32), out, np.int32(-1)])
    assert out[0] == 0
    with pytest.raises(KernelFault, match="trap"):
        kernel.launch(1, 1, [np.ones(4, np.float32), out, np.int32(1 << 30)])


def test_a_tile_of_another_type_is_cast_not_truncated():
    out = np.zeros(4, np.uint8)
    odds_and_ends().kernel("converting").launch(1, 1, [np.float32([1, 2, -1, 448]), out])
    assert_array_equal(out, [0x38, 0x40, 0xB8, 0x7E])


@pytest.mark.parametrize("container", [0, 1])
@pytest.mark.parametrize(("name", "threads", "flip"), [("swizzled", 1, 4), ("own_memory", 8, 7)])
def test_users_own_offsets_and_memories_are_honoured(name, threads, flip, container):
    out = np.zeros(8, np.int32)
    source = ODDS_AND_ENDS[ODDS_AND_ENDS.index("KERNEL swizzled") :]
    module = build_kernels(source, "gfx950", flags=[f"-DOPUS_TILE_CONTAINER={container}"])
    module.kernel(name).launch(1, threads, [np.arange(8, dtype=np.int32), out])
    assert_array_equal(out, np.arange(8) ^ flip)


ROW = "make_layout(make_tuple(8_I), make_tuple(2_I), make_tuple(_))"


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("make_gmem(p).store<4>(i32x2_t{}, 0)", "size must be vec times"),
        ("make_smem(p).store<2>(fp32x2_t{}, 0)", "cast it first"),
        (f"make_smem(p).store<1>(i32x4_t{{}}, {ROW})", "fewer elements than the layout"),
        ("make_gmem((fp4_t*)p).store<3>(vector_t<fp4_t, 3>{}, 0)", "within a byte"),
        (f"make_gmem(p).async_load<2>(p, {ROW}, {ROW})", "need stride 1"),
        ("make_gmem((fp16_t*)p).atomic_add(fp16_t(1), 0)", "atomic_add on gfx942 .* in pairs"),
        ("make_smem((bf16_t*)p).tr_load<4>(0)", "tr_load: gfx942 lacks it; it needs ds_read_tr .gfx950"),
    ],
)
def test_what_cannot_be_done_is_one_error(statement, message):
    assert len(assert_refused(f"KERNEL k(int* p) {{ {statement}; }}", "gfx942", message).splitlines()) == 1


def test_a_macro_turns_a_refusal_into_a_trap():
    source = "KERNEL k(bf16x4_t* out) { __shared__ bf16_t lds[256]; *out = make_smem(lds).tr_load<4>(0); }"
    kernel = build_kernels(source, "gfx942", flags=["-DOPUS_TRAP_UNSUPPORTED=1"]).kernel("k")
    with pytest.raises(KernelFault, match="trap"):
        kernel.launch(1, 64, [np.zeros(4, np.uint16)])
