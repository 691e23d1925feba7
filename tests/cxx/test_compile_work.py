"""Compile time follows two counts that repeat exactly, so they are guarded here and time is left to `make bench`."""

import pytest

from benchmarks.compile_work import KERNELS, SAME_WORK, Work, archs_of, count_work
from opusgen.harness.toolchain import find_toolchain
from tests.support.host import INCLUDE
from tests.support.kernels import CLANGS

# Up to a tenth above what clang 22 counts. `make bench` prints the reference's, which are several times as high.
CEILINGS = {
    "01_empty": Work(instantiations=90, functions=2),  # the second is the harness's __printf_alloc, dropped if unused
    "02_vector_add": Work(instantiations=215, functions=80),
    "03_rmsnorm": Work(instantiations=555, functions=245),
    "04_quant_cast": Work(instantiations=800, functions=420),
    "05_gemm_bf16": Work(instantiations=750, functions=260),
    "06_gemm_mxfp8": Work(instantiations=1030, functions=420),
    "07_flash_attn": Work(instantiations=2460, functions=1825),
    "08_wmma_gemm": Work(instantiations=770, functions=255),
    "09_tdm_wmma": Work(instantiations=600, functions=185),
    "10_layout_algebra": Work(instantiations=1345, functions=275),
    "11_moe": Work(instantiations=725, functions=250),
    "12_paged_decode": Work(instantiations=740, functions=320),
    "13_convolution": Work(instantiations=905, functions=370),
    "14_sorting": Work(instantiations=660, functions=395),
    "15_quantisation": Work(instantiations=750, functions=285),
}


@pytest.mark.skipif(not CLANGS[22], reason="the ceilings are for clang 22, which is not installed")
@pytest.mark.parametrize("name", CEILINGS)
def test_a_kernel_hands_the_compiler_no_more_work_than_before(name):
    kernel = KERNELS / f"{name}.hip"
    compiler = find_toolchain(archs_of(kernel)[0], CLANGS[22]).command
    work = count_work([*compiler, *SAME_WORK, f"-I{INCLUDE}"], kernel)
    assert 0 < work.instantiations <= CEILINGS[name].instantiations
    assert 0 < work.functions <= CEILINGS[name].functions
