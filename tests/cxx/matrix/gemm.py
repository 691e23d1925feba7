"""A GEMM on make_tiled_mma and its partition layouts, written once for every type, shape and arch."""

from dataclasses import dataclass

import numpy as np
import pytest

from opusgen.conformance.matrix_data import draw, encode
from opusgen.model import load_model
from tests.support.kernels import build_kernels
from tests.support.targets import FIRST_CLASS_TARGETS

MODEL = load_model()
TARGETS = list(map(tuple, FIRST_CLASS_TARGETS))

PRELUDE = """
template <int pack, typename T, typename Layout> __device__ auto fetch(const T* data, const Layout& u) {
    auto g = make_gmem(data);
    return load<(sizeof(T) > 1 && pack * sizeof(T) > 16 ? 16 / sizeof(T) : pack)>(g, u);
}

template <bool swapped, typename MMA, typename A, typename B, typename C, typename Call>
__device__ void gemm(MMA mma, const A* a, const B* b, C* c, int n, int k, Call call) {
    const int thread = __builtin_amdgcn_workitem_id_x(), lane = thread % mma.warp_size, wave = thread / mma.warp_size;
    const int wm = wave / mma.tile_n, wn = wave % mma.tile_n, low = lane % mma.grpn_c, high = lane / mma.grpn_c;
    const auto u_a = partition_layout_a(mma, make_tuple(k, 1_I),
                                        make_tuple(wm, lane % mma.grpm_a, 0_I, lane / mma.grpm_a));
    const auto u_b = partition_layout_b(mma, make_tuple(k, 1_I),
                                        make_tuple(wn, lane % mma.grpn_b, 0_I, lane / mma.grpn_b));
    const auto u_c = partition_layout_c(mma, make_tuple(n, 1_I),
                                        make_tuple(wm, swapped ? low : high, wn, swapped ? high : low));
    const auto va = fetch<MMA::pack_a>(a, u_a);
    const auto vb = fetch<MMA::pack_b>(b, u_b);
    constexpr int vec = swapped ? MMA::pack_c : 1;
    auto g = make_gmem(c);
    store<vec>(g, call(mma, va, vb, load<vec>(g, u_c), lane), u_c);
}
"""


@dataclass(frozen=True)
class Gemm:
    """`call` is a C++ body over `mma`, `a`, `b`, `c`, `lane`, and the scale words `sa` and `sb`."""

    types: tuple[str, str, str]
    shape: tuple[int, int, int]
    expand: tuple[int, int, int] = (1, 1, 1)
    waves: tuple[int, int] = (1, 1)
    swapped: bool = False
    call: str = "return mma(a, b, c);"
    family: str = "mfma"
    scale_word: str = "int"

    @property
    def extents(self):
        return tuple(s * e * w for s, e, w in zip(self.shape, self.expand, (*self.waves, 1), strict=True))

    @property
    def has_fp4(self):
        return "fp4" in self.types

    def source(self, name):
        a, b, c = (MODEL.dtypes[t].cxx for t in self.types)
        expand, waves, shape = (", ".join(map(str, s)) for s in (self.expand, (*self.waves, 1), self.shape))
        adaptor = f"{'matrix::by_value' if self.has_fp4 else self.family}_adaptor{'_swap_ab' * self.swapped}"
        _, n, k = self.extents
        return f"""
KERNEL {name}(const {a}* pa, const {b}* pb, {c}* pc, const {self.scale_word}* sa, const {self.scale_word}* sb) {{
    auto tiled = make_tiled_mma(make_{self.family}<{a}, {b}, {c}>(seq<{shape}>{{}}, {adaptor}{{}}),
                                seq<{expand}>{{}}, seq<{waves}>{{}});
    gemm<{int(self.swapped)}>(tiled, pa, pb, pc, {n}, {k},
        [&](auto mma, auto a, auto b, auto c, int lane) {{ {self.call} }});
}}"""

    def run(self, kernel, arch, scales=(None, None), **options):
        """A, B and C as NumPy saw them, and the kernel's result."""
        rng = np.random.default_rng(self.extents)
        type_a, type_b, type_c = (MODEL.dtypes[t].on(MODEL.arch(arch)) for t in self.types)
        m, n, k = self.extents
        a, b = draw(rng, type_a, (m, k), type_c.bits < 32), draw(rng, type_b, (n, k), type_c.bits < 32)
        c = rng.integers(-8, 9, (m, n))
        d = c.astype(type_c.numpy)
        block = kernel.wave_size * self.waves[0] * self.waves[1]
        kernel.launch(1, block, [in_memory(a, type_a), in_memory(b, type_b), d, *scales], **options)
        return a, b, c, d.astype(np.float64)


def in_memory(values, dtype):
    codes = encode(values, dtype)
    if dtype.bits >= 8:
        return codes
    return np.packbits(np.unpackbits(codes[..., None], axis=-1, count=dtype.bits, bitorder="little"), bitorder="little")


def build_gemms(gemms, arch, prelude="", **options):
    prelude += "#include <opus/matrix.hpp>\n" * any(gemm.has_fp4 for gemm in gemms)
    source = prelude + PRELUDE + "".join(gemm.source(f"k{i}") for i, gemm in enumerate(gemms))
    module = build_kernels(source, arch, **options)
    return [module.kernel(f"k{i}") for i in range(len(gemms))]


def assert_products(gemms, arch, **options):
    assert gemms
    for gemm, kernel in zip(gemms, build_gemms(gemms, arch, **options), strict=True):
        a, b, c, d = gemm.run(kernel, arch)
        np.testing.assert_array_equal(d, a @ b.T + c, err_msg=str(gemm))


def family_of(arch):
    return MODEL.matrix.on(MODEL.arch(arch))[0].family


def exhaustive(*parameters):
    return [pytest.param(*(p if isinstance(p, tuple) else [p]), marks=pytest.mark.exhaustive) for p in parameters]


# One target of each kind by default, and the others in the exhaustive run.
_KINDS = [("gfx950", 64), ("gfx1100", 32), ("gfx1201", 64), ("gfx1250", 32)]
SAMPLED_TARGETS = [*_KINDS, *exhaustive(*(target for target in TARGETS if target not in _KINDS))]
