"""tr_load, against the 16-bit pattern in the CDNA4 guide: 16 lanes read a 4x16 patch and each gets one column."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from opusgen.harness import KernelFault
from tests.support.kernels import build_kernels

ISSUES = 21  # one statement of 16 reads, one of 4 and one of 1
SOURCE = f"""
template <typename Read> __device__ void transposed(const i16_t* in, i16_t* out, Read read) {{
    __shared__ __align__(16) i16_t lds[(1 + {ISSUES}) * 256];
    const int lane = thread_id_x();
    for (int i = lane; i < (1 + {ISSUES}) * 256; i += 64) lds[i] = in[i];
    sync_threads();
    const auto shape = make_tuple(2_I, {ISSUES}_I, 64_I, 4_I);
    const auto u = [&](auto pitch) {{
        return make_layout(shape, make_tuple(128_I, pitch, 4_I, 1_I), make_tuple(1_I, _, lane, _));
    }};
    make_gmem(out).store<4>(read(make_smem(lds), u, lane), make_layout_packed(shape, make_tuple(0_I, _, lane, _)));
}}
#define READ(name, ...) KERNEL name(const i16_t* in, i16_t* out, int pitch) {{ \\
    transposed(in, out, [&](auto s, auto u, [[maybe_unused]] int lane) {{ return __VA_ARGS__; }}); }}
READ(constant, tr_load<4>(s, u(256_I) + 128_I))
READ(variable, tr_load<4>(s, u(pitch) + 128))
READ(predicated, tr_load_if<4>(s, [&](auto issue, auto) {{ return issue != 2 && lane % 5; }}, u(256_I) + 128_I))
"""
DATA = np.arange(1, 1 + (1 + ISSUES) * 256, dtype=np.int16)
EXPECTED = DATA[256:].reshape(ISSUES, 4, 4, 16).swapaxes(2, 3).reshape(ISSUES, 64, 4)


def result(kernel):
    out = np.zeros_like(EXPECTED)
    kernel.launch(1, 64, [DATA, out, np.int32(256)])
    return out


@pytest.mark.parametrize("level", ["-O3", "-O1"])
def test_results_are_ready_on_return(level):
    module = build_kernels(SOURCE, "gfx950", flags=[level])
    assert_array_equal(result(module.kernel("constant")), EXPECTED)
    assert_array_equal(result(module.kernel("variable")), EXPECTED)
    passes = (np.arange(ISSUES) != 2)[:, None] & (np.arange(64) % 5 != 0)
    assert_array_equal(result(module.kernel("predicated")), EXPECTED * passes[..., None])


def test_offsets_stay_immediates():
    reads = [
        i.text
        for i in build_kernels(SOURCE, "gfx950", flags=["-O3"]).kernel("constant").instructions
        if "_tr_" in i.text
    ]
    assert len(reads) == ISSUES
    assert len({read.split()[2] for read in reads}) == 1


def test_the_unwaited_form_leaves_the_wait_to_the_kernel():
    with pytest.raises(KernelFault, match="missing-wait"):
        result(build_kernels(SOURCE, "gfx950", flags=["-DOPUS_UNWAITED_TR_LOAD"]).kernel("constant"))
