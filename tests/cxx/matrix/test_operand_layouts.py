"""What the offsets of an operand's layout count, and the order of its coordinates."""

import numpy as np
import pytest

from opusgen.harness import KernelFault
from tests.cxx.matrix.gemm import MODEL
from tests.support.kernels import REFERENCE, assert_refused, build_kernels
from tests.support.paths import needs_shared

MATRIX = "#include <opus/matrix.hpp>\n"
ROWS, K = 32, 256


def operand(dtype, adaptor="matrix::by_value_adaptor", k=128):
    return f"""
    auto mma = make_tiled_mma<{dtype}, {dtype}, {"int" if "int" in dtype else "float"}>(
        seq<2, 1, {K // k}>{{}}, seq<1, 1, 1>{{}}, seq<16, 16, {k}>{{}}, {adaptor}{{}});
    const int lane = thread_id_x();
    const auto place = make_tuple(0_I, lane % 16, 0_I, lane / 16);
    constexpr int vec = mma.pack_a;
    auto u = partition_layout_a(mma, make_tuple(pitch, 1_I), place);
    auto from = make_gmem(in), to = make_gmem(out);"""


# Each moves the second of two tiles that lie side by side to the place of the first.
MOVES = [
    f"store<vec>(to, load<vec>(from, u + {K}), u);",
    f"store<vec / 2>(to, load<vec / 2>(from, u + {K}_I), u);",
    f"u += {K}; auto tile = load<vec>(from, u); u += -{K}; store<vec>(to, tile, u);",
    f"store<vec>(make_gmem(out - sizeof_bits_v<T>), load<vec>(from, u, {K}), u, 8);",
    f"""auto cached = partition_layout_a<vec>(mma, make_tuple(pitch, 1_I), place);
        auto inside = [&](auto... y) {{ return cached(y...) < {ROWS} * pitch; }};
        store_if<vec>(to, inside, load_if<vec>(from, inside, cached + {K // 2}, {K // 2}), cached);""",
    f"""__shared__ char lds[{ROWS * K}];
        auto staged = make_smem(reinterpret_cast<decltype(out)>(lds));
        const auto shape = make_tuple(2_I, 16_I, {K}_I);
        const auto row = make_tuple(_, lane % 16, _);
        const auto rows = matrix::by_value<T>(make_layout(shape, make_tuple(16 * pitch, pitch, 1_I), row));
        const auto packed = matrix::by_value<T>(make_layout_packed(shape, row));
        if (lane < 16) store<32>(staged, load<32>(from, rows + {K}), packed);
        sync_threads();
        store<vec>(to, load<vec>(staged, partition_layout_a_packed(mma, place)), u);""",
    f"""__shared__ char lds[{ROWS * K}];
        constexpr int wave = mma.warp_size, issues = {ROWS * K} / wave / vec;
        const auto shape = make_tuple(number<issues>{{}}, number<wave>{{}}, number<vec>{{}});
        const auto in_turn = matrix::by_value<T>(make_layout_packed(shape, make_tuple(_, lane, _)));
        async_load<vec>(from, lds, u, in_turn, {K});
        s_waitcnt_vmcnt(0_I);
        sync_threads();
        store<vec>(to, load<vec>(make_smem(reinterpret_cast<decltype(out)>(lds)), in_turn), u);""",
]


def source(dtype, bodies, **options):
    head = f"using T = {dtype};\n" + MATRIX
    kernels = (
        f"KERNEL k{i}(const T* in, T* out, int pitch) {{ {operand(dtype, **options)} {b} }}\n"
        for i, b in enumerate(bodies)
    )
    return head + "".join(kernels)


@pytest.mark.parametrize(
    ("arch", "name", "options"),
    [
        ("gfx950", "fp4", {}),
        ("gfx1250", "fp6", {"adaptor": "wmma_adaptor_swap_ab"}),
        ("gfx1201", "i4", {"adaptor": "wmma_adaptor", "k": 32}),
    ],
)
def test_every_access_through_a_layout_of_values(arch, name, options):
    dtype = MODEL.dtypes[name]
    module = build_kernels(source(dtype.cxx, MOVES, **options), arch)
    row_bytes = K * dtype.bits // 8
    given = np.random.default_rng(0).integers(1, 256, (ROWS, 2, row_bytes), np.uint8)
    for i, move in enumerate(MOVES):
        out, kernel = np.zeros_like(given), module.kernel(f"k{i}")
        kernel.launch(1, kernel.wave_size, [given, out, np.int32(2 * K)])
        np.testing.assert_array_equal(out[:, 0], given[:, 1], move)
        assert not out[:, 1].any()


def test_a_transposing_read_through_a_layout_of_values():
    kernel = build_kernels(
        MATRIX
        + """KERNEL k(const fp4_t* in, fp4_t* out) {
        __shared__ char lds[1024];
        const int lane = thread_id_x();
        auto staged = make_smem(reinterpret_cast<fp4_t*>(lds));
        staged.store<32>(make_gmem(in).load<32>(16 * lane), 16 * lane);
        sync_threads();
        const auto u = make_layout_packed(make_tuple(2_I, 64_I, 16_I), make_tuple(_, lane, _));
        const auto bytes = make_layout(make_tuple(2_I, 64_I, 16_I), make_tuple(512_I, 8_I, 1_I), u.coord());
        make_gmem(out).store<32>(staged.tr_load<16>(matrix::by_value<fp4_t>(u)), 16 * lane);
        make_gmem(out).store<32>(staged.tr_load<16>(bytes), 1024 + 16 * lane);
    }""",
        "gfx950",
    ).kernel("k")
    out = np.zeros((2, 1024), np.uint8)
    kernel.launch(1, 64, [np.random.default_rng(0).integers(1, 256, 1024, np.uint8), out])
    assert out.any()
    np.testing.assert_array_equal(*out)


@pytest.mark.parametrize(
    ("body", "adaptor", "pattern"),
    [
        ("load<vec>(from, u);", "mfma_adaptor", "by_value_adaptor"),
        ("store<vec>(make_smem(out), vector_t<T, 128>{}, u + 64_I);", "mfma_adaptor", "by_value_adaptor"),
        ("make_gmem((const u8_t*)in).load<16>(u);", "matrix::by_value_adaptor", "memory of their type"),
        ("load<1>(from, u);", "matrix::by_value_adaptor", "whole bytes"),
    ],
)
def test_a_memory_that_counts_in_another_unit_is_refused(body, adaptor, pattern):
    assert_refused(source("fp4_t", [body], adaptor=adaptor), "gfx950", pattern)


def test_an_issue_that_starts_within_a_byte_is_a_fault():
    kernel = build_kernels(source("fp4_t", MOVES[:1]), "gfx950").kernel("k0")
    data = np.zeros(ROWS * K * 2, np.uint8)
    kernel.launch(1, 64, [data, data.copy(), np.int32(2 * K + 2)])
    with pytest.raises(KernelFault, match="whole byte"):
        kernel.launch(1, 64, [data, data.copy(), np.int32(2 * K + 1)])


# C is 64 x 96: two tiles of 32 x 32 down, and three across.
C_TILE = """
    auto mma = make_tiled_mma<fp16_t, fp16_t, float>(seq<2, 3, 1>{}, seq<1, 1, 1>{}, seq<32, 32, 8>{});
    const int lane = thread_id_x();
    const auto place = make_tuple(0_I, lane / 32, 0_I, lane % 32);"""


@pytest.mark.parametrize("include", [None, pytest.param(REFERENCE, marks=needs_shared)], ids=["ours", "reference"])
def test_the_coordinates_of_c_follow_its_shape(include):
    source = f"""KERNEL k(int* out) {{ {C_TILE}
        const auto plain = partition_layout_c<-1>(mma, make_tuple(96, 1_I), place);
        const auto linear = partition_layout_c(mma, make_tuple(96, 1_I), place) + 5;
        const auto cached = partition_layout_c<1>(mma, make_tuple(96, 1_I), place) + 7_I;
        using Linear = remove_cvref_t<decltype(linear)>;
        static_assert(__is_same(decltype(layout_to_issue_space<Linear>()), decltype(mma.y_shape_c())));
        out += lane * 96;
        for (int i = 0; i < 96; ++i) {{
            const int down = i / 48, run = i / 12 % 4, row = i / 3 % 4, across = i % 3;
            out[i] = plain(down, run, row, across);
            out[i + 64 * 96] = linear(make_tuple(down, run, row, across)) - 5;
            out[i + 2 * 64 * 96] = cached(down, run, row, across) - 7;
        }}
        out[3 * 64 * 96] = linear.stride<2>() + get<5>(linear.shape()) + linear.coord<7>();
    }}"""
    out = np.zeros((4, 64, 2, 4, 4, 3), np.int32)
    build_kernels(source, "gfx942", **{"include": include} if include else {}).kernel("k").launch(1, 64, [out])
    lane, down, run, row, across = np.indices(out.shape[1:])
    for offsets in out[:3]:
        np.testing.assert_array_equal(
            offsets, (32 * down + 8 * run + 4 * (lane // 32) + row) * 96 + 32 * across + lane % 32
        )
    np.testing.assert_array_equal(out[3].reshape(64, -1)[:, 0], 8 * 96 + 3 + np.arange(64) % 32)


@pytest.mark.parametrize(("vec", "cached"), [(1, 0), (2, 0), (2, 2), (4, 1)])
def test_a_predicate_on_c_gets_the_same_order(vec, cached):
    source = f"""KERNEL k(int* out) {{ {C_TILE}
        const auto u = partition_layout_c<{cached}>(mma, make_tuple(1_I, 64), place) + 1_I;
        const auto u_m = partition_layout_c<{cached}>(mma, make_tuple(1_I, 0_I), place);
        vector_t<int, 96> slots;
        for (int i = 0; i < 96; ++i) slots[i] = i;
        auto wanted = [&](auto down, auto run, auto row, auto across) {{
            return across != 1 && u_m(down, run, row, across) < 44;
        }};
        make_gmem(out).store_if<{vec}>(wanted, slots, u);
    }}"""
    out = np.full(1 + 96 * 64, -1, np.int32)
    build_kernels(source, "gfx942").kernel("k").launch(1, 64, [out])
    n, m = np.indices((96, 64))
    slot = (m // 32 * 3 + n // 32) * 16 + m % 32 // 8 * 4 + m % 4
    np.testing.assert_array_equal(out[1:].reshape(96, 64), np.where((n // 32 != 1) & (m < 44), slot, -1))


def test_the_coordinates_of_swap_ab_without_it_are_a_fault():
    source = f"""KERNEL k(float* out) {{ {C_TILE}
        make_gmem(out).store<1>(1.0f, partition_layout_c_packed(mma, make_tuple(0_I, lane % 32, 0_I, lane / 32)));
    }}"""
    with pytest.raises(KernelFault, match="grpn_c"):
        build_kernels(source, "gfx942").kernel("k").launch(1, 64, [np.zeros(1 << 16, np.float32)])
