"""mfma, wmma, their adaptors and tiled mmas, run against NumPy."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from tests.cxx.matrix.gemm import (
    MODEL,
    SAMPLED_TARGETS,
    TARGETS,
    Gemm,
    assert_products,
    build_gemms,
    exhaustive,
    family_of,
)
from tests.support.kernels import REFERENCE, build_kernels, mnemonics
from tests.support.paths import needs_shared

HALF = ("fp16", "fp16", "fp32")


def dense_gemms(arch, wave, every_pair):
    """One for each dense row of the catalog, whatever opus.hpp's own table holds."""
    found = []
    for row in MODEL.matrix.on(MODEL.arch(arch), wave):
        if row.blocks == 1 and not row.sparse and row.c.type == row.d.type and not row.a.mantissa:
            pairs = list(itertools.product(row.a.dtypes, row.b.dtypes))
            for a, b in pairs if every_pair else pairs[1::4] or pairs:
                found.append(Gemm((a, b, row.c.dtypes[0]), (row.m, row.n, row.k), family=row.family))
    return list(dict.fromkeys(found))


def swap(gemm):
    m, n, k = gemm.shape
    return replace(gemm, shape=(n, m, k), swapped=True)


@pytest.mark.parametrize(("arch", "wave"), TARGETS)
def test_every_dense_shape_and_type(arch, wave):
    gemms = dense_gemms(arch, wave, every_pair=False)
    assert_products([swap(g) if i % 2 else g for i, g in enumerate(gemms)], arch, wave_size=wave)


@pytest.mark.exhaustive
@pytest.mark.parametrize("swapped", [False, True])
@pytest.mark.parametrize(("arch", "wave"), TARGETS)
def test_every_pair_of_types_tiled_and_stepped(arch, wave, swapped):
    gemms = [
        replace(g, shape=(*g.shape[:2], 2 * g.shape[2]), expand=(1, 2, 1), waves=(2, 1))
        for g in dense_gemms(arch, wave, every_pair=True)
    ]
    assert_products([swap(g) if swapped else g for g in gemms], arch, wave_size=wave)


@pytest.mark.parametrize(("arch", "wave"), SAMPLED_TARGETS)
def test_tiles_and_steps_of_k(arch, wave):
    base = Gemm(HALF, (16, 16, 32), (2, 3, 2), (2, 2), family=family_of(arch))
    steps = "c = mma.step_k(1_I, a, b, c); return mma.step_k(0_I, a, b, c);"
    gemms = [
        base,
        swap(base),
        replace(swap(base), call=steps),
        replace(base, call="return c + mma(a, b);"),
        replace(swap(base), call="return c + mma.step_k(0_I, a, b) + mma.step_k(1_I, a, b);"),
        replace(swap(base), shape=(16, 16, 96), expand=(1, 2, 2), waves=(1, 1)),
        replace(swap(base), call="return mma(cast<float>(a), cast<bf16_t>(cast<float>(b)), c);"),
    ]
    if base.family == "mfma":
        gemms += [replace(base, shape=(32, 32, 24), expand=(2, 2, 1), waves=(1, 2))]
    assert_products(gemms, arch, wave_size=wave)


def test_stacked_rows_in_a_tile():
    gemm = Gemm(("fp4", "fp4", "fp32"), (32, 16, 128), (2, 2, 2), family="wmma")
    assert_products([gemm, swap(gemm), replace(gemm, shape=(32, 16, 256), expand=(1, 1, 1))], "gfx1250")


@pytest.mark.parametrize("arch", ["gfx942", "gfx1100", "gfx1250"])
def test_array_container(arch):
    base = Gemm(HALF, (16, 16, 32), (2, 2, 2), (1, 2), True, family=family_of(arch))
    check = "static_assert(is_array_v<typename decltype(mma)::vtype_c>); "
    steps = check + "return mma.step_k(0_I, a, b, mma.step_k(1_I, a, b, c));"
    assert_products([base, replace(base, call=steps)], arch, flags=["-DOPUS_TILE_CONTAINER=1"])


@pytest.mark.parametrize("arch", ["gfx942", "gfx1201", *exhaustive("gfx950", "gfx1100", "gfx1250")])
def test_each_compiler(arch, cxx):
    family = family_of(arch)
    gemms = [Gemm((t, t, "fp32"), (16, 16, 32), (2, 1, 1), swapped=True, family=family) for t in ("fp16", "bf16")]
    assert_products(gemms, arch, cxx=cxx)


@needs_shared
@pytest.mark.parametrize("arch", ["gfx950", *exhaustive("gfx942", "gfx1201", "gfx1250")])
def test_the_same_kernels_run_on_the_reference(arch):
    base = Gemm(HALF, (16, 16, 32), (2, 2, 2), (2, 1), True, family=family_of(arch))
    gemms = [base, replace(base, types=("bf16", "bf16", "fp32"), expand=(2, 1, 1), swapped=False)]
    assert_products(gemms, arch, include=REFERENCE)


LAYOUT_DUMP = """
template <typename L> __device__ void dump(const L& u, int*& out) {
    const auto offsets = layout_to_offsets<1>(u);
    for (int i = 0; i < offsets.size(); ++i) out[i * 64] = offsets[i];
    out += offsets.size() * 64;
}
template <typename T, int M, int K, typename Adaptor> __device__ void layouts(int lane, int*& out) {
    auto mma = make_tiled_mma(MAKE<T, T, float>(seq<M, M, K>{}, Adaptor{}), seq<2, 1, 1>{}, seq<2, 2, 1>{});
    dump(partition_layout_a(mma, make_tuple(1000, 1_I), make_tuple(1, lane % M, 0, lane / M)), out);
    dump(partition_layout_b_packed(mma, make_tuple(1, lane % M, 0, lane / M)), out);
    dump(partition_layout_c(mma, make_tuple(1000, 3), make_tuple(1, lane % 2, 1, lane / M)), out);
}
"""


@needs_shared
@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("arch", "shapes"),
    [
        (
            "gfx950",
            [
                "float, 32, 2",
                "fp16_t, 16, 16",
                "bf16_t, 32, 16",
                "fp8_t, 16, 32",
                "fp8_t, 32, 64",
                "fp4_t, 16, 128",
                "fp4_t, 32, 64",
            ],
        ),
        ("gfx1201", ["fp16_t, 16, 16", "bf16_t, 16, 32", "fp8_t, 16, 16"]),
        ("gfx1250", ["float, 16, 4", "fp16_t, 16, 32", "fp8_t, 16, 128", "fp4_t, 16, 128"]),
    ],
)
def test_layouts_keep_the_references_order_of_k(arch, shapes):
    """A product cannot see the order, but kernels that fill one operand by hand depend on it."""
    family = family_of(arch)
    calls = [f"layouts<{s}, {family}_adaptor{suffix}>(lane, out);" for s in shapes for suffix in ("", "_swap_ab")]
    source = f"#define MAKE make_{family}\n{LAYOUT_DUMP}"
    source += f"KERNEL k(int* out) {{ int lane = __builtin_amdgcn_workitem_id_x(); out += lane; {' '.join(calls)} }}"
    results = []
    for options in ({}, {"include": REFERENCE}):
        kernel = build_kernels(source, arch, **options).kernel("k")
        results.append(np.zeros(1 << 17, np.int32))
        kernel.launch(1, kernel.wave_size, [results[-1]])
    assert results[0].any()
    np.testing.assert_array_equal(*results)


@pytest.mark.parametrize(
    ("arch", "expected"),
    [
        ("gfx908", "v_mfma_f32_16x16x8bf16"),
        ("gfx90a", "v_mfma_f32_16x16x16bf16_1k"),
        ("gfx950", "v_mfma_f32_16x16x32_bf16"),
    ],
)
def test_steps_take_the_widest_instruction(arch, expected):
    (kernel,) = build_gemms([Gemm(("bf16", "bf16", "fp32"), (16, 16, 64))], arch)
    assert {name for name in mnemonics(kernel) if "mfma" in name} == {expected}


def test_an_adaptor_of_ones_own_is_tiled_and_called():
    prelude = """
    template <typename Op> struct doubling : Op {
        static constexpr int grpm_a = 16, grpn_b = 16, grpn_c = 16, pack_a = 4, pack_b = 4, pack_c = 1;
        OPUS_D static constexpr auto shape_a() { return make_tuple(16_I, 4_I, 4_I); }
        OPUS_D static constexpr auto shape_b() { return shape_a(); }
        OPUS_D static constexpr auto shape_c() { return make_tuple(4_I, 4_I, 16_I); }
        OPUS_D static constexpr auto dim_a() { return tuple<tuple<p_dim>, tuple<p_dim, y_dim>>{}; }
        OPUS_D static constexpr auto dim_b() { return dim_a(); }
        OPUS_D static constexpr auto dim_c() { return tuple<tuple<p_dim, y_dim>, tuple<p_dim>>{}; }
        OPUS_ADAPTOR_LAYOUT_API_DEFINE
        template <typename V, typename C> OPUS_D C operator()(V a, V b, C c) { return Op{}(a, b, Op{}(a, b, c)); }
    };
    struct doubler { template <typename Op> OPUS_D auto operator()(Op&&) { return doubling<Op>{}; } };
    #define mfma_adaptor doubler
    """
    gemm = Gemm(HALF, (16, 16, 16), (2, 2, 2))
    a, b, c, d = gemm.run(*build_gemms([gemm], "gfx942", prelude), "gfx942")
    np.testing.assert_array_equal(d, 2 * a @ b.T + c)


def test_a_tile_follows_the_shapes_that_a_derived_adaptor_overrides():
    source = """
    using Plain = decltype(make_mfma<fp16_t, fp16_t, float>(seq<16, 16, 16>{}));
    struct halved : Plain {
        OPUS_D static constexpr auto shape_c() { return make_tuple(4_I, 4_I, 2_I, 8_I); }
        OPUS_D static constexpr auto dim_c() { return tuple<tuple<p_dim, y_dim>, tuple<p_dim, p_dim>>{}; }
    };
    KERNEL k(int* out) {
        auto mma = make_tiled_mma(halved{}, seq<3, 5, 1>{}, make_tuple(6_I, 7_I, 1_I));
        static_for<8>([&](auto i) { out[i] = get<i.value>(mma.shape_c()); });
        static_for<3>([&](auto i) { out[8 + i] = get<i.value>(mma.y_shape_c()); });
        static_for<4>([&](auto i) { out[11 + i] = get<i.value>(mma.tile_shape_c()); });
    }"""
    out = np.zeros(15, np.int32)
    build_kernels(source, "gfx942").kernel("k").launch(1, 1, [out])
    assert out.tolist() == [3, 6, 4, 4, 5, 7, 2, 8, 3, 4, 5, 3, 6, 5, 7]
