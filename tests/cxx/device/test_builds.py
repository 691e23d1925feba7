"""The device half and opus/wave.hpp in the builds that the emulator tests leave out."""

from pathlib import Path

import numpy as np
import pytest

from tests.support.host import STRICT, WITHOUT_ROCM, assert_compiles, run_on_host
from tests.support.kernels import build_kernels, skip_unless_compiler_knows

BODY = """
#include <opus/wave.hpp>
extern "C" __global__ void k(float* p, unsigned* counter, opus::mdiv by) {
    using namespace opus;
    float x = p[thread_id_x()];
    s_waitcnt(3_I, 0_I), s_wait_dscnt<0>(), sync_cluster();
    sched::pin(x), sched::pin_accumulator(x), sched::barrier(), sched::idle<2>();
    x = workgroup::reduce_sum(wave::shuffle_xor<16>(x)) + wave::exclusive_scan<32>(1.0f);
    x += by.div(wave::count(true) / get_warp_size());
    wave::fence<wave::scope::cluster>(), workgroup::arrive(), workgroup::wait();
    wave::store_nontemporal(p + thread_id_x(), x);
    workgroup_barrier(counter).inc();
#if OPUS_HAS_TDM || !OPUS_DEVICE_PASS
    constexpr seq<8, 8> shape;
    if (!p) make_tdm<float, decltype(shape)>(0, p, 8, 8, 8).async_load();
#endif
}
"""
SOURCE = f"#include <opus/hip_minimal.hpp>{BODY}"


def test_the_host_pass_parses_device_code(cxx):
    assert_compiles(
        SOURCE, *WITHOUT_ROCM, *STRICT, "--offload-host-only", "--offload-arch=gfx942", "-fsyntax-only", cxx=cxx
    )


@pytest.mark.parametrize("arch", ["gfx942", "gfx1250"])
@pytest.mark.parametrize("flags", [("-O0",), ("-O2", "-std=c++20", "-DOPUS_CHECKED=1")], ids=" ".join)
def test_other_flags(arch, flags, cxx):
    skip_unless_compiler_knows(cxx, arch)
    assert_compiles(
        SOURCE, *WITHOUT_ROCM, *STRICT, *flags, "--offload-device-only", f"--offload-arch={arch}", "-S", "-o-", cxx=cxx
    )


def test_the_parts_work_together(arch):
    values, counter = np.arange(128, dtype=np.float32), np.zeros(1, np.uint32)
    by_one = (np.uint32(1), np.uint32(1), np.uint32(0))
    build_kernels(BODY, arch).kernel("k").launch(1, 128, [values, counter, by_one])
    np.testing.assert_array_equal(values, sum(range(128)) + np.arange(128) % 32 + 1)
    assert counter[0] == 1


def test_mdiv_in_plain_cxx(tmp_path):
    cases = [(n, d) for n in (0, 2**31, 2**32 - 1) for d in (1, 7, 2**31, 2**31 + 1, 2**32 - 1)]
    prints = "".join(f'std::printf("%u\\n", opus::mdiv({d}u).div({n}u));' for n, d in cases)
    lines = run_on_host(f"#include <cstdio>\n#include <opus/opus.hpp>\nint main() {{ {prints} }}", tmp_path)
    assert lines == [str(n // d) for n, d in cases]


@pytest.mark.skipif(not Path("/usr/include/hip/hip_runtime_api.h").exists(), reason="HIP's headers are not installed")
def test_runtime_queries_ask_about_the_current_device(tmp_path):
    source = """
    #include <cstdio>
    #include <opus/opus.hpp>
    hipError_t status = hipSuccess;
    hipError_t hipGetDevice(int* device) { return *device = 3, status; }
    hipError_t hipDeviceGetAttribute(int* value, hipDeviceAttribute_t which, int device) {
        if (which == hipDeviceAttributeWarpSize) *value = device;
        if (which == hipDeviceAttributeMultiprocessorCount) *value = 10 * device;
        if (which == hipDeviceAttributeMaxSharedMemoryPerBlock) *value = 100 * device;
        return hipSuccess;
    }
    int main() {
        std::printf("%d %d %d\\n", opus::query_warp_size(), opus::query_num_cu(), opus::query_smem_size());
        status = hipErrorNoDevice;
        std::printf("%d\\n", opus::query_warp_size());
    }"""
    flags = ("-x", "c++", "-DOPUS_ENABLE_RUNTIME_QUERY=1", "-D__HIP_PLATFORM_AMD__")
    assert run_on_host(source, tmp_path, *flags) == ["3 30 300", "0"]
