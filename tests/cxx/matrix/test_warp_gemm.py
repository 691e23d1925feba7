"""The C++ selector: it picks what `opusgen select` picks, and its operands' maps give NumPy's product."""

import itertools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from opusgen.conformance.matrix_data import draw, encode, sparsify
from opusgen.harness import KernelFault, build
from opusgen.model.matrix.selector import Request, select
from tests.cxx.matrix.gemm import MODEL, SAMPLED_TARGETS, TARGETS
from tests.support.kernels import build_kernels

EXAMPLE = Path(__file__).parents[3] / "examples" / "warp_gemm.hip"
HALF = ("fp16", "fp16", "fp32")

PRELUDE = """#include <opus/matrix.hpp>
using namespace opus::matrix;
template <typename G, int block>
__device__ void run(const typename G::a::value_type* a, const typename G::b::value_type* b, typename G::c::dtype* c,
                    const unsigned char* sa, const unsigned char* sb) {
    const int lane = __builtin_amdgcn_workitem_id_x();
    const auto read_a = [&](int, int m, int k) { return a[m * G::k + k]; };
    const auto vb = G::b::gather(lane, [&](int, int k, int n) { return b[n * G::k + k]; });
    auto vc = G::c::gather(lane, [&](int, int m, int n) { return c[m * G::n + n]; });
    if constexpr (G::instruction::sparse) {
        const auto packed = pack_2_of_4<G>(lane, read_a);
        vc = G{}(packed.a, vb, vc, packed.index);
    } else if constexpr (block) {
        vc = G{}(G::a::gather(lane, read_a), vb, vc,
                 G::scale_a::gather(lane, [&](int, int m, int k) { return sa[m * G::k / block + k]; }),
                 G::scale_b::gather(lane, [&](int, int k, int n) { return sb[n * G::k / block + k]; }));
    } else {
        vc = G{}(G::a::gather(lane, read_a), vb, vc);
    }
    G::c::scatter(lane, vc, [&](int, int m, int n, auto x) { c[m * G::n + n] = x; });
}
"""


def cxx_type(name):
    return MODEL.dtypes[name].cxx if name in MODEL.dtypes else f"{name}_t"


@dataclass(frozen=True)
class Warp:
    types: tuple[str, str, str]
    shape: tuple[int, int, int]
    options: str = "0"

    @property
    def block(self):
        return next((block for block in (16, 32) if f"scale_{block}" in self.options), 0)

    def source(self, name):
        arguments = ", ".join([*map(cxx_type, self.types), *map(str, self.shape), self.options])
        return f"""using G_{name} = warp_gemm<{arguments}>;
        KERNEL {name}(G_{name}::a::value_type* a, G_{name}::b::value_type* b, G_{name}::c::dtype* c,
                      u8_t* sa, u8_t* sb) {{
            run<G_{name}, {self.block}>(a, b, c, sa, sb);
        }}\n"""

    def check(self, kernel, arch):
        rng = np.random.default_rng(self.shape)
        type_a, type_b, type_c = (MODEL.dtypes[t].on(MODEL.arch(arch)) for t in self.types)
        m, n, k = self.shape
        a, b = draw(rng, type_a, (m, k), type_c.bits < 32), draw(rng, type_b, (n, k), type_c.bits < 32)
        if "sparse" in self.options:
            a = a * (sparsify(rng, np.ones_like(a)).dense != 0)  # leaves -0 behind, as pruning does
        c = rng.integers(-8, 9, (m, n))
        d = c.astype(type_c.numpy)
        powers = [rng.integers(-2, 3, (rows, k // (self.block or k))) * bool(self.block) for rows in (m, n)]
        scales = [(p + 127).astype(np.uint8) for p in powers]
        kernel.launch(1, kernel.wave_size, [encode(a, type_a), encode(b, type_b), d, *scales])
        a, b = (x * np.repeat(2.0**p, self.block or k, 1) for x, p in zip((a, b), powers, strict=True))
        np.testing.assert_array_equal(d.astype(np.float64), a @ b.T + c, str(self))


def assert_products(warps, arch, **options):
    module = build_kernels(PRELUDE + "".join(w.source(f"k{i}") for i, w in enumerate(warps)), arch, **options)
    for i, warp in enumerate(warps):
        warp.check(module.kernel(f"k{i}"), arch)


@pytest.mark.parametrize(("arch", "wave"), TARGETS)
def test_one_source_runs_on_every_arch(arch, wave):
    rng = np.random.default_rng(1)
    a, b = (rng.integers(-4, 5, (rows, 96)).astype(np.float16) for rows in (32, 48))
    c = np.zeros((32, 48), np.float32)
    kernel = build(EXAMPLE, arch, wave_size=wave).kernel("warp_gemm")
    kernel.launch((3, 2), wave, [a, b, c, np.int32(48), np.int32(96)])
    np.testing.assert_array_equal(c, a.astype(np.float32) @ b.astype(np.float32).T)


@pytest.mark.parametrize(("arch", "wave"), SAMPLED_TARGETS)
def test_packs_of_k_and_a_transposed_c(arch, wave):
    warps = [Warp(HALF, (16, 16, 96)), Warp(("i8", "i8", "i32"), (16, 16, 64), "transpose_c | single_rate")]
    if arch.startswith("gfx1"):
        warps += [Warp(("fp16", "fp16", "fp16"), (16, 16, 32), "transpose_c")]
    assert_products(warps, arch, wave_size=wave)


@pytest.mark.parametrize("arch", ["gfx908", "gfx942"])
def test_tiles_made_of_several_blocks(arch):
    warps = [Warp(HALF, (m, 64, 8)) for m in (4, 8, 16, 32, 64)]
    assert_products([*warps, Warp(("fp32", "fp32", "fp32"), (64, 8, 3), "transpose_c")], arch)


@pytest.mark.parametrize(
    ("arch", "wave", "types", "shape"),
    [
        ("gfx942", 64, ("fp8", "bf8", "fp32"), (32, 32, 32)),
        ("gfx950", 64, ("bf16", "bf16", "fp32"), (16, 16, 128)),
        ("gfx1201", 32, ("i4", "u4", "i32"), (16, 16, 64)),
        ("gfx1201", 64, HALF, (16, 16, 64)),
        ("gfx1250", 32, ("fp8", "fp8", "fp32"), (16, 16, 128)),
    ],
)
def test_packing_a_sparse_operand(arch, wave, types, shape):
    assert_products([Warp(types, shape, "sparse")], arch, wave_size=wave)


def test_packing_a_dense_operand_traps():
    kernel = build_kernels(PRELUDE + Warp(HALF, (16, 16, 32), "sparse").source("k"), "gfx942").kernel("k")
    ones = np.ones((16, 32), np.float16)
    with pytest.raises(KernelFault, match="trap"):
        kernel.launch(1, 64, [ones, ones, np.zeros((16, 16), np.float32), None, None])


@pytest.mark.parametrize(
    ("arch", "warp"),
    [
        ("gfx950", Warp(("fp6", "fp8", "fp32"), (32, 32, 128), "scale_32 | transpose_c")),
        ("gfx950", Warp(("fp4", "bf8", "fp32"), (16, 16, 128))),
        ("gfx1250", Warp(("fp4", "fp4", "fp32"), (16, 32, 128), "scale_16 | transpose_c")),
        ("gfx1250", Warp(("fp4", "bf6", "fp32"), (16, 16, 256), "scale_32")),
    ],
)
def test_scales_and_mixed_widths(arch, warp):
    assert_products([warp], arch)


def test_a_constant_zero_scale_is_two_to_the_minus_127():
    source = """KERNEL k(float* out) {
        using G = warp_gemm<fp8_t, fp8_t, float, 16, 16, 128, scale_32>;
        *out = G{}(G::a::vtype(0x38), G::b::vtype(0x38), G::c::vtype{}, 0, 0)[0];
    }"""
    for arch in ("gfx950", "gfx1250"):
        out = np.ones(1, np.float32)
        kernel = build_kernels(PRELUDE + source, arch).kernel("k")
        kernel.launch(1, kernel.wave_size, [out])
        assert out[0] == 0


@pytest.mark.parametrize(("arch", "wave"), SAMPLED_TARGETS)
def test_the_choice_is_that_of_the_python_selector(arch, wave):
    inputs = [(t, t) for t in ("fp64", "fp32", "xf32", "fp16", "bf16", "i8", "u4", "fp8", "fp4")] + [("bf8", "fp8")]
    tiles = [(16, 16), (32, 32), (32, 16), (64, 64), (32, 64), (16, 64), (4, 64), (24, 64)]
    options = {"0": {}, "single_rate": {"single_rate": True}, "sparse": {"sparse": True}}
    options |= {f"scale_{block}": {"scale_block": block} for block in (16, 32)}
    grid = list(itertools.product(inputs, ("fp32", "fp16", "i32", "fp64"), tiles, (0, 16, 64), options))
    found = {}
    for request in np.random.default_rng(7).permutation(len(grid))[:1500]:
        (a, b), c, (m, n), k, option = grid[request]
        choices = select(MODEL.matrix, MODEL.arch(arch), Request(a, b, c, m, n, k or None, wave, **options[option]))
        found[f"{', '.join(map(cxx_type, (a, b, c)))}, {m}, {n}, {k}, {option}"] = choices[:1]
    hits = {request: choices[0] for request, choices in found.items() if choices}
    assert len(hits) >= 3
    source = """template <typename A, typename B, typename C, int M, int N, int K, unsigned options>
    constexpr bool finds() {
        const auto& found = impl::mma::catalog::selected<A, B, C, M, N, K, options>;
        return found.which && found.available;
    }\n"""
    for request, choice in hits.items():
        gemm = f"warp_gemm<{request}>"
        source += f"static_assert({gemm}::instruction::which == id::{choice.instruction.name});\n"
        source += f"static_assert({gemm}::issues == {choice.issues});\n"
    source += "".join(f"static_assert(!finds<{r}>());\n" for r in [r for r in found if r not in hits][:60])
    build_kernels(PRELUDE + source + "KERNEL k() {}", arch, wave_size=wave)
