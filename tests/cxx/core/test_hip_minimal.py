"""opus/hip_minimal.hpp and opus/dtypes.hpp, alone and beside HIP's own headers."""

import re
from pathlib import Path

import pytest

from tests.support.host import WITHOUT_ROCM, assert_compiles

DEBIANS_HIP = ("-x", "hip", "-D__HIP_PLATFORM_AMD__", "-D__AMDGCN_WAVEFRONT_SIZE=64", "--rocm-path=/usr", "-nogpulib")
MINIMAL, RUNTIME = "#include <opus/hip_minimal.hpp>\n", "#include <hip/hip_runtime.h>\n"
PROGRAM = """
__global__ void __launch_bounds__(64, 2) fill_N(int* x) { *x = 1; }
bool run_N(dim3 grid, hipStream_t stream) {
    int* x;
    int result;
    hipError_t error = hipMalloc(&x, sizeof *x);
    fill_N<<<grid, 64, 0, stream>>>(x);
    hipLaunchKernelGGL(fill_N, grid, dim3(64), 0, stream, x);
    return error == hipSuccess && ::hipMemcpy(&result, x, 4, hipMemcpyDeviceToHost) == hipSuccess && !hipFree(x);
}
"""
CALLED = {"hipMalloc", "hipMemcpy", "hipFree", "hipLaunchKernel", "__hipPushCallConfiguration"}


def host_symbols(source, *flags, **options):
    """The functions that the host pass defines, and those that it calls."""
    flags = (*flags, "--offload-arch=gfx90a", "--offload-host-only", "-Wall", "-Werror", "-S", "-emit-llvm", "-o-")
    module = assert_compiles(source, *flags, **options)
    return [set(re.findall(rf"(?m)^{kind} .*?@(\w+)\(", module)) for kind in ("define", "declare")]


def test_alone_it_has_the_symbols_of_hip(cxx):
    defined, called = host_symbols(
        f"{MINIMAL}#include <stdlib.h>\n#include <memory>\n{PROGRAM}", *WITHOUT_ROCM, cxx=cxx
    )
    assert called >= CALLED
    assert "_Z5run_N4dim3Pv" in defined


@pytest.mark.skipif(not Path("/usr/include/hip/hip_runtime.h").exists(), reason="Debian's HIP headers are absent")
@pytest.mark.parametrize(("first", "second"), [(MINIMAL, RUNTIME), (RUNTIME, MINIMAL)], ids=["before", "after"])
def test_it_lives_beside_hip_runtime(first, second):
    only_in_hip = "hipError_t wait(hipStream_t stream) { return hipStreamSynchronize(stream); }"
    source = first + PROGRAM.replace("_N", "_1") + second + PROGRAM.replace("_N", "_2") + only_in_hip
    _, called = host_symbols(source, *DEBIANS_HIP)
    assert called >= CALLED | {"hipStreamSynchronize"}
    assert not [name for name in called if "opus" in name]
    assert_compiles(source, *DEBIANS_HIP, "--offload-arch=gfx90a", "--offload-device-only", "-fsyntax-only")


def test_the_half_types_come_alone_and_with_opus(cxx):
    source = """#include <opus/dtypes.hpp>
    using early_bf16 = opus::dtypes::bf16;
    using early_fp16 = opus::dtypes::fp16;
    #include <opus/opus.hpp>
    static_assert(__is_same(early_bf16, opus::bf16_t) && __is_same(early_fp16, opus::fp16_t));"""
    assert_compiles(source, "-x", "c++", "-fsyntax-only", cxx=cxx)
