"""The header builds wherever the reference does, and declares what real kernels use."""

import csv
import re
import subprocess
from pathlib import Path

import pytest

from benchmarks.compile_work import KERNELS, archs_of
from opusgen.model import load_model
from tests.support.host import INCLUDE, STRICT, WITHOUT_ROCM, assert_compiles
from tests.support.kernels import ARCHS, CLANGS
from tests.support.paths import DATA, ROOT

EVERY_HEADER = "".join(f"#include <opus/{path.name}>\n" for path in sorted(INCLUDE.glob("opus/*.hpp")))
PORTABLE_KERNEL = """#include <opus/hip_minimal.hpp>
#include <opus/opus.hpp>
using namespace opus;
__global__ void scale(const float* in, bf16_t* out, fp8_t* narrow, float* total, int n) {
    __shared__ float lds[1024];
    const auto u = make_layout_packed(make_tuple(256_I, 4_I), make_tuple(thread_id_x(), _));
    make_gmem(in, n * sizeof(float)).async_load<4>(lds, u, u);
    s_waitcnt_vmcnt(0_I);
    sync_threads();
    const auto x = make_smem(lds).load<4>(u);
    make_gmem(out).store<4>(cast<bf16_t>(x), u);
    make_gmem(narrow).store<4>(cast<fp8_t>(x), u);
    make_gmem(total).atomic_add(shfl(x[0], 0), 0);
}
void launch(const float* in, bf16_t* out) {
    hipLaunchKernelGGL(scale, dim3(2), 256, 0, 0, in, out, nullptr, nullptr, 9);
}
"""
WITHOUT_BUFFERS = """#include <opus/hip_minimal.hpp>
#include <opus/opus.hpp>
using namespace opus;
__global__ void narrow(const float* in, bf16_t* out) { out[thread_id_x()] = cast<bf16_t>(shfl(in[thread_id_x()], 0)); }
"""


def device_pass(*archs):
    # Generic targets need code object 6. Given to the driver of clang 19, that option draws a warning.
    version_6 = ("-Xclang", "-mcode-object-version=6", "-mllvm", "--amdhsa-code-object-version=6")
    return (*WITHOUT_ROCM, "--offload-device-only", *version_6, *(f"--offload-arch={a}" for a in archs))


def version_of(cxx):
    return next(version for version, path in CLANGS.items() if path == cxx)


def test_the_tables_have_the_targets_that_each_clang_lists_from_gfx9_on(cxx):
    listing = subprocess.run([cxx, "--target=amdgcn", "-print-supported-cpus"], capture_output=True, text=True)
    listed = set(re.findall(r"\bgfx[19]\S*", listing.stdout + listing.stderr))
    withdrawn = {"gfx940", "gfx941"}  # never sold, and gone after clang 20
    assert listed - withdrawn == {
        name for name, arch in load_model().archs.items() if arch.since_clang <= version_of(cxx)
    }


@pytest.mark.parametrize("standard", ["c++17", "c++20"])
def test_a_kernel_is_silent_in_one_build_for_the_host_and_several_archs(cxx, standard):
    model = load_model()
    archs = [f"--offload-arch={name}" for name in ARCHS if model.arch(name).since_clang <= version_of(cxx)]
    assert_compiles(PORTABLE_KERNEL, *WITHOUT_ROCM, *archs, f"-std={standard}", *STRICT, "-fsyntax-only", cxx=cxx)


@pytest.mark.exhaustive
@pytest.mark.parametrize("standard", ["c++17", "c++20"])
@pytest.mark.parametrize("name", load_model().archs)
def test_every_header_builds_for_every_target(name, standard, cxx):
    arch = load_model().arch(name)
    if arch.since_clang > version_of(cxx):
        pytest.skip(f"this clang lacks {name}")
    for wave_size in arch.wave_sizes:
        flags = [*device_pass(name), *["-mwavefrontsize64"] * (wave_size != arch.wave_size), f"-std={standard}"]
        kernel = WITHOUT_BUFFERS if arch.has("buffer_unknown") else PORTABLE_KERNEL
        source = f"{kernel}{EVERY_HEADER}static_assert(get_warp_size() == {wave_size});"
        assert "s_endpgm" in assert_compiles(source, *flags, *STRICT, "-O2", "-S", "-o", "-", cxx=cxx)


@pytest.mark.parametrize("name", ["gfx9-generic", "gfx1030", "gfx11-generic", "gfx12-generic"])
def test_second_class_targets_build(name):
    assembly = assert_compiles(PORTABLE_KERNEL, *device_pass(name), *STRICT, "-O2", "-S", "-o", "-")
    assert "buffer_atomic" in assembly


@pytest.mark.parametrize("kernel", sorted(KERNELS.glob("*.hip")), ids=lambda path: path.stem)
def test_benchmark_kernels_parse_in_the_host_pass(kernel):
    arch = archs_of(kernel)[0]
    flags = (
        *WITHOUT_ROCM,
        "--offload-host-only",
        f"--offload-arch={arch}",
        f"-DOPUS_HOST_ARCH={arch}",
        "-DNO_TDM_SHIM",
    )
    assert_compiles(kernel.read_text(), *flags, "-fsyntax-only")


def test_precompiled_headers_give_the_same_code(cxx, tmp_path):
    flags, precompiled = (*device_pass("gfx942"), "-O3", "-S"), tmp_path / "opus.pch"
    assert_compiles(EVERY_HEADER, *flags, "-Xclang", "-emit-pch", "-o", precompiled, cxx=cxx)
    plain, fast = (
        re.findall(r"(?m)^\t[a-z].*", assert_compiles(PORTABLE_KERNEL, *flags, *more, "-o", "-", cxx=cxx))
        for more in ([], ["-include-pch", precompiled])
    )
    assert "\ts_endpgm" in plain
    assert fast == plain


@pytest.mark.skipif(not Path("/usr/include/hip/hip_runtime.h").exists(), reason="Debian's HIP headers are absent")
def test_hip_runtime_may_come_first():
    hip = ("-D__HIP_PLATFORM_AMD__", "-D__AMDGCN_WAVEFRONT_SIZE=64", "--rocm-path=/usr", "-nogpulib")
    source = f"#include <hip/hip_runtime.h>\n{PORTABLE_KERNEL}{EVERY_HEADER}"
    assert_compiles(source, "-x", "hip", "--offload-arch=gfx942", *hip, "-fsyntax-only")


@pytest.mark.parametrize("arch", ["gfx950", "gfx1250"])
def test_every_name_of_the_reference_is_declared(arch):
    with (DATA / "names.tsv").open() as file:
        names = [row["name"] for row in csv.DictReader(file, delimiter="\t") if row["arch"] == arch]
    uses = "".join(f"using opus::{name};\n" for name in names)
    assert_compiles(f"#include <opus/opus.hpp>\nnamespace user {{\n{uses}}}", *device_pass(arch), "-fsyntax-only")


def test_only_the_target_table_names_a_chip():
    sources = [*ROOT.glob("opusgen/cxx/**/*.hpp"), *ROOT.glob("opusgen/emit/parts/*.j2")]
    assert len(sources) > 20
    assert [path.name for path in sources if re.search(r"(?i)__gfx\w+__", path.read_text())] == []
