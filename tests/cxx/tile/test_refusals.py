"""What tile.hpp cannot do is a compile error that says what can, and the host pass parses it all."""

import pytest

from opusgen.harness.tools import run_tool
from tests.cxx.tile.support import PRELUDE
from tests.support.kernels import assert_refused
from tests.support.paths import ROOT

REFUSED = {
    "tiles::store(out, x + tiles::fill<float, tiles::transposed<L>>(1))": "layout mismatch.*retile it first",
    "tiles::retile<tiles::spread<32, 16>>(x)": "must have the same shape",
    "tiles::store(in, x)": "this matrix is const",
    "tiles::store(lds, x)": "differ in shape",
    "tiles::atomic_add(G<fp8_t>{}, x)": "accumulate in fp32",
    "tiles::land(tiles::fetch<1>(lds, in.transposed()))": "neither converts nor transposes",
    "tiles::land<1>()": "a count needs the newest fetches",
    "in.at(tiles::row_max(x), 0)": "row indices are integers",
    "in.at(tiles::row_index<L>(), 0)": "a single column or a single row",
    "tiles::load<L>(in.at(tiles::row_index<tiles::spread<16, 1>>(), 0))": "one index for each row",
    "tiles::land(tiles::fetch<1, tiles::route::tensor>(lds, in))": "gfx90a cannot fill this LDS tile by that route",
    "tiles::load<tiles::spread<48, 16, 3>>(in)": "powers of two",
    "x + tiles::fill<float, tiles::spread<32, 24>>(1)": "the tiles differ in shape",
    "lds.part<6, 16>(1, 0).part<4, 16>(0, 0)": "a part of a part must divide it",
    "tiles::load<tiles::spread<32, 32, 1, 2>>(G<fp6_t>{})": "whole bytes of a row",
    "tiles::load<tiles::layout<tiles::threads<m0, m1, m2, n0, n1, n1>, tiles::slots<>>>(in)": "column bit once",
    "P::mma(c, tiles::load<P::a, fp8_t>(in), tiles::load<P::b, fp8_t>(in))": "gfx90a has no mfma",
    "P::mma(c, tiles::load<P::a>(in), tiles::load<P::b>(in))": "another number type",
}


def test_refusals():
    common = """using L = tiles::spread<32, 32>;
    using P = tiles::product<fp8_t, fp8_t, float, 16, 16, 32>;
    using Sum = tiles::tile<float, P::c>;
    __shared__ tiles::shared<float, 16, 16> lds;
    """
    kernels = [
        f"KERNEL k{i}(G<const float> in, G<float> out, tiles::tile<float, L> x, Sum c) {{ {code}; }}\n"
        for i, code in enumerate(REFUSED)
    ]
    assert_refused(PRELUDE + common + "".join(kernels), "gfx90a", *REFUSED.values(), flags=["-ferror-limit=0"])


@pytest.mark.parametrize("host_arch", [[], ["-DOPUS_HOST_ARCH=gfx1201"]], ids=["no arch", "wave32"])
def test_the_host_pass_parses_a_kernel(cxx, host_arch):
    include = ROOT / "generated/all"
    flags = ["-x", "hip", "--offload-host-only", "-nogpulib", "-nogpuinc", "-std=c++17", "-fsyntax-only", *host_arch]
    result = run_tool([cxx, *flags, f"-I{include}", ROOT / "examples/tile_gemm.hip"])
    assert result.returncode == 0, result.stderr
