"""numeric_limits and finfo against ml_dtypes, and what host code may ask of them."""

import ml_dtypes
import numpy as np
import pytest

from opusgen.conformance.number_values import values_of
from tests.support.casts import DTYPES, MODEL
from tests.support.host import STRICT, WITHOUT_ROCM, compile_text, run_on_host
from tests.support.kernels import build_kernels

KNOWN = [dtype for dtype in DTYPES.values() if dtype.numpy_name]
HOST_PASS = (*WITHOUT_ROCM, "--offload-host-only", "-O1", "-S", "-o", "-")
INCLUDE = "#include <opus/convert.hpp>\nusing namespace opus;\n"


@pytest.mark.parametrize("arch", ["gfx942", "gfx1201"])
def test_limits_match_ml_dtypes(arch, cxx):
    source = f"""template <typename T> __device__ void ask(u64_t*& codes, double*& figures) {{
        using L = numeric_limits<T>;
        constexpr T limits[] = {{L::max(), L::lowest(), L::min(), L::quiet_nan(), L::infinity()}};
        for (int i = 0; i < 5; ++i) __builtin_memcpy(codes++, limits + i, sizeof(T));
        using F = finfo<T>;
        constexpr double info[] = {{F::max(), F::min(), F::tiny(), F::eps(), F::bits}};
        for (double figure : info) *figures++ = figure;
    }}
    KERNEL k(u64_t* codes, double* figures) {{ {"".join(f"ask<{dtype.cxx}>(codes, figures);" for dtype in KNOWN)} }}"""
    codes, figures = np.zeros((len(KNOWN), 5), np.uint64), np.zeros((len(KNOWN), 5))
    build_kernels(source, arch, cxx=cxx).kernel("k").launch(1, 1, [codes, figures])
    for named, limits, info in zip(KNOWN, codes, figures, strict=True):
        dtype = named.on(MODEL.arch(arch))
        highest, lowest, smallest, nan, infinity = values_of(dtype, limits)
        if dtype.is_float:
            theirs = ml_dtypes.finfo(dtype.numpy)
            expected = [float(figure) for figure in (theirs.max, theirs.min, theirs.tiny, theirs.eps, theirs.bits)]
            assert ([highest, lowest, smallest], list(info)) == (expected[:3], expected), named
            assert (np.isnan(nan), infinity == np.inf) == (dtype.specials != "none", dtype.specials == "ieee"), named
        else:
            theirs = ml_dtypes.iinfo(dtype.numpy)
            assert [highest, lowest, smallest] == [theirs.max, theirs.min, theirs.min], named
            assert list(info[:2]) == list(np.float32([theirs.max, theirs.min])), named


@pytest.mark.parametrize("call", ["finfo<fp8_t>::max()", "numeric_limits<bf8_t>::max()", "cast<fp8_t>(x)"])
def test_host_code_must_name_an_arch_for_fp8(call):
    source = f"{INCLUDE}auto ask(float x) {{ return {call}; }}"
    assert "OPUS_HOST_ARCH" in compile_text(source, *HOST_PASS).stderr
    assert compile_text(source, *HOST_PASS, "-DOPUS_HOST_ARCH=gfx942").returncode == 0


def test_the_host_pass_parses_device_code():
    source = f"""#include <opus/hip_minimal.hpp>
    {INCLUDE}static_assert(finfo<fp8_t>::max() == 448);
    __attribute__((global)) void k(float* p) {{ *p = cast<float>(cast<fp8_t>(*p)) * finfo<fp8_t>::max(); }}"""
    done = compile_text(source, *HOST_PASS, *STRICT)
    assert done.returncode == 0, done.stderr


def test_host_code_gets_the_named_archs_range_and_casts(tmp_path):
    source = f"""#include <cstdio>
    {INCLUDE}int main(int one, char**) {{
        std::printf("%g %g\\n", finfo<fp8_t>::max(), finfo<archs::fp8_t<archs::gfx950>>::max());
        std::printf("%#x %g\\n", u8_t(cast<fp8_t>(one)), cast<float>(saturating_cast<fp8_t>(fp32x4_t(1e3f * one)))[3]);
    }}"""
    assert run_on_host(source, tmp_path, "-x", "c++", "-DOPUS_HOST_ARCH=gfx942") == ["240 448", "0x40 240"]
