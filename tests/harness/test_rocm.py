"""Builds with HIP's own headers and ROCm's device libraries, where a source needs them."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from opusgen.errors import OpusgenError
from opusgen.harness import CompileError, build_program, build_source, compiler, load, rocm
from opusgen.harness.toolchain import find_toolchain
from tests.support.kernels import CLANGS, build_kernels, needs_rocm, skip_unless_compiler_knows

PROGRAM = """#include <hip/hip_runtime.h>
#include <hip/hip_fp16.h>
#include <opus/opus.hpp>

__global__ void mix(float* x, __half2* h) {
    __shared__ float mirror[64];
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    mirror[threadIdx.x] = opus::make_gmem(x).load<1>(i)[0];
    __syncthreads();
    x[i] = expf(__shfl(mirror[63 - threadIdx.x], 1)) + sqrtf(i) + warpSize;
    h[i] = __hadd2(h[i], h2rcp(h[i]));
}

int main(int count, char**) {
    if (count > 1) mix<<<2, 64>>>(nullptr, nullptr);
    return opus::get_warp_size();
}
"""
MINIMAL = """#include <opus/hip_minimal.hpp>
#include "value.hpp"
__global__ void store(int* out) { *out = ON_DEVICE; }
extern "C" int from_library();
int main(int count, char**) {
    if (count > 1) store<<<1, 1>>>(nullptr);
    return from_library();
}
"""
# Enough of a runtime for a program that launches nothing.
RUNTIME = "".join(
    f'extern "C" long {name}() {{ return 0; }}\n'
    for name in (
        *("__hipRegisterFatBinary", "__hipUnregisterFatBinary", "__hipRegisterFunction", "__hipRegisterVar"),
        *("__hipPushCallConfiguration", "__hipPopCallConfiguration", "hipLaunchKernel"),
    )
)


def host_object(path, text):
    command = [find_toolchain("gfx942").clang, "-fPIC", "-c", "-x", "c++", "-", "-o", path]
    subprocess.run(command, input=text, text=True, check=True)
    return str(path)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("program")
    (folder / "mix.hip").write_text(PROGRAM)
    host_object(folder / "runtime.o", RUNTIME)
    return folder


def check_program(project, arch, **options):
    program = build_program(project / "mix.hip", arch, link=[project / "runtime.o"], **options)
    kernel = load(program.path).kernel("mix")
    assert subprocess.run([program.path]).returncode == kernel.wave_size
    x = np.random.default_rng(0).uniform(-3, 3, (2, 64)).astype(np.float32)
    h = np.tile(np.float16([2, 4]), 128)
    from_second_lane = np.repeat(x[:, ::-1].reshape(-1, kernel.wave_size)[:, 1], kernel.wave_size)
    expected = np.exp(from_second_lane) + np.sqrt(np.arange(128)) + kernel.wave_size
    kernel.launch(2, 64, [x, h])
    np.testing.assert_allclose(x.ravel(), expected, rtol=1e-6)
    assert h.tolist() == [2.5, 4.25] * 128
    return program


@needs_rocm
def test_a_whole_program_builds_for_each_arch(project, arch):
    assert check_program(project, arch).hip_version >= 5


@needs_rocm
@pytest.mark.parametrize("target", ["gfx942", pytest.param("gfx1201", marks=pytest.mark.exhaustive)])
def test_a_whole_program_builds_with_each_compiler(project, cxx, target):
    skip_unless_compiler_knows(cxx, target)
    check_program(project, target, cxx=cxx)


@needs_rocm
def test_what_old_headers_leave_to_the_compiler_works():
    source = """#include <hip/hip_runtime.h>
    __global__ void k(unsigned* n) { atomicInc(n, 20); atomicDec(n + 1, 40); __threadfence(); }"""
    counts = np.zeros(2, np.uint32)
    build_source(source, "gfx1201").kernel("k").launch(1, 32, [counts])
    assert counts.tolist() == [32 % 21, -32 % 41]


@needs_rocm
def test_hips_shuffles_are_refused_where_they_would_be_wrong():
    with pytest.raises(CompileError, match="64"):
        build_source("#include <hip/hip_runtime.h>", "gfx1100", wave_size=64)


@pytest.fixture
def without_rocm(monkeypatch):
    monkeypatch.setattr(rocm, "_USUAL_ROOTS", ())
    for name in ("ROCM_PATH", "HIP_PATH", "CONDA_PREFIX"):
        monkeypatch.delenv(name, raising=False)
    return CLANGS[22] or pytest.skip("needs clang 22")


def test_a_program_on_hip_minimal_needs_no_rocm_and_follows_both_passes_and_the_link(without_rocm, tmp_path):
    (tmp_path / "main.hip").write_text(MINIMAL)
    (tmp_path / "value.hpp").write_text(
        '#ifdef __HIP_DEVICE_COMPILE__\n#include "device.hpp"\n#else\n#define ON_DEVICE 0\n#endif\n'
    )
    (tmp_path / "a b").mkdir()
    for on_device, on_host in (1, 2), (3, 2), (3, 4):
        (tmp_path / "device.hpp").write_text(f"#define ON_DEVICE {on_device}\n")
        library = host_object(tmp_path / "a b/l.o", RUNTIME + f'extern "C" int from_library() {{ return {on_host}; }}')
        program = build_program(tmp_path / "main.hip", "gfx950", link=[library], cxx=without_rocm)
        out = np.zeros(1, np.int32)
        load(program.path).kernel("store").launch(1, 1, [out])
        assert (out[0], subprocess.run([program.path]).returncode, program.hip_version) == (on_device, on_host, None)


@pytest.mark.parametrize(
    ("source", "advised"),
    [
        ("__global__ void k(int* x) { x[threadIdx.x] = 1; }", True),
        ("#include <hip/hip_absent.h>", True),
        ("#include <cmath>\n__global__ void k(float* x) { *x = expf(*x); }", True),
        ("__global__ void k(int* x) { x[misspelt] = 1; }", False),
    ],
)
def test_the_error_says_how_to_install_it(without_rocm, source, advised):
    with pytest.raises(CompileError) as caught:
        build_source(source, "gfx942", cxx=without_rocm)
    assert ("apt-get install libamdhip64-dev rocm-device-libs" in str(caught.value)) == advised


@needs_rocm
def test_hips_names_work_beside_hip_minimal_with_a_note():
    module = build_kernels("KERNEL k(float* x) { x[threadIdx.x] = __half2float(__half(expf(0))); }", "gfx942")
    x = np.zeros(3, np.float32)
    module.kernel("k").launch(1, 2, [x])
    assert x.tolist() == [1, 1, 0]
    assert "<hip/hip_runtime.h>" in module.warnings


@needs_rocm
def test_a_source_that_needs_none_of_it_is_compiled_once_and_without_it(tmp_path, monkeypatch):
    commands, run = [], compiler._run
    monkeypatch.setattr(compiler, "_run", lambda command: commands.append(command) or run(command))
    source = f"// {tmp_path}\n#ifdef __CLANG_HIP_RUNTIME_WRAPPER_INCLUDED__\n#error\n#endif\n"
    build_source(source, "gfx942", cxx=CLANGS[22])
    with pytest.raises(CompileError, match="refused"):
        build_source(source + 'static_assert(false, "refused");', "gfx942", cxx=CLANGS[22])
    with pytest.raises(CompileError, match="expf"):
        build_source("__device__ float f() { return expf(1); }", "gfx942", cxx=CLANGS[22], flags=["-nogpuinc"])
    assert len(commands) == 3


@needs_rocm
def test_the_flag_wins_over_the_environment_and_that_over_the_system(tmp_path, monkeypatch):
    installed = rocm.find_rocm(find_toolchain("gfx942"), [])
    for number, name in enumerate(["conda", "rocm", "flag"], 1):
        (tmp_path / name / "include/hip").mkdir(parents=True)
        shutil.copy(installed.root / "include/hip/hip_version.h", tmp_path / name / "include/hip")
        (tmp_path / name / "include/hip/hip_runtime.h").write_text(f"#define WHICH {number}\n")

    def which(*flags):
        source = '#include <hip/hip_runtime.h>\nextern "C" __global__ void k(int* out) { *out = WHICH; }'
        out = np.zeros(1, np.int32)
        build_source(source, "gfx942", flags=flags, cxx=CLANGS[22]).kernel("k").launch(1, 1, [out])
        return out[0]

    monkeypatch.setenv("HIP_DEVICE_LIB_PATH", str(installed.libraries))
    for name in ("ROCM_PATH", "HIP_PATH"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("CONDA_PREFIX", str(tmp_path / "conda"))
    assert which() == 1
    monkeypatch.setenv("ROCM_PATH", str(tmp_path / "rocm"))
    assert (which(), which(f"--rocm-path={tmp_path}/flag")) == (2, 3)
    with pytest.raises(OpusgenError, match=r"has no include/hip/hip_version\.h"):
        which(f"--rocm-path={Path(tmp_path, 'absent')}")
