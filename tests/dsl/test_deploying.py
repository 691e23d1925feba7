"""What `emit` writes for a C++ project: one file for several archs, variants with names of their own, and launchers."""

import re
import subprocess

import numpy as np
import pytest

from opusgen import api, dsl
from opusgen.errors import OpusgenError
from opusgen.harness import CompileError, build_source
from opusgen.harness.runtime.library import build_library
from tests.support.cli import output, refusal, write
from tests.support.host import STRICT, WITHOUT_ROCM, assert_compiles
from tests.support.kernels import hip_api_flags, hip_compiler, needs_rocm
from tests.support.manual import opusgen
from tests.support.paths import ROOT


@dsl.kernel
def figures(out: dsl.Pointer[dsl.fp32], wide_only: dsl.Pointer[dsl.i32], *, waves=2):
    dsl.cxx_preamble(f"__device__ int lanes() {{ return {dsl.target().wave_size}; }}")
    with dsl.if_(dsl.thread_id() == 0):
        out[0], out[1] = dsl.fp8.largest, dsl.cxx_value("lanes()", dsl.i32)
        if dsl.target().wave_size == 64:
            wide_only[0] = 1


def test_one_file_gives_each_arch_its_own_figures_and_refuses_others():
    text = figures.emit(["gfx942,gfx950", "gfx1201"])
    for arch, largest, lanes in ("gfx942", 240, 64), ("gfx950", 448, 64), ("gfx1201", 448, 32):
        out, flag = np.zeros(2, np.float32), np.zeros(1, np.int32)
        kernel = build_source(text, arch, flags=STRICT).kernel("figures")
        kernel.launch(1, 2 * lanes, [out, flag])
        assert (*out, *flag, kernel.info.metadata.max_flat_workgroup_size) == (largest, lanes, lanes == 64, 2 * lanes)
    with pytest.raises(CompileError, match="traced for gfx942, gfx950, gfx1201, and holds no code"):
        build_source(text, "gfx90a")


def test_archs_that_agree_share_one_body():
    @dsl.kernel
    def kernel(out: dsl.Pointer[dsl.i32]):
        out[0] = 12345

    assert kernel.emit("gfx942,gfx950,gfx1201").count("12345") == 1


def test_the_host_pass_takes_more_waves_of_32_than_would_fit_as_waves_of_64():
    @dsl.kernel
    def kernel(x: dsl.Matrix[dsl.fp32], *, waves=32):
        dsl.store(x, dsl.load(x, (64, 128)) + 1)

    assert_compiles(kernel.emit("gfx1201"), *WITHOUT_ROCM, *STRICT, "--offload-host-only", "-fsyntax-only")


def test_variants_have_different_names_that_do_not_depend_on_the_order_of_constants():
    @dsl.kernel
    def kernel(*, a=0, b=0):
        pass

    def name(**constants):
        return re.search(r"^void (\w+)\(", kernel.using(**constants).emit("gfx942"), re.MULTILINE)[1]

    values = [0, 1, -1, 1.0, 0.1, 1e-5, 1e5, True, None, "1", "x", "X", "x y", "", "*/ \n", "é", (1, 2), [1, 2], abs]
    names = [name(), *(name(a=value) for value in values), *(name(b=value) for value in values)]
    assert len(set(names)) == len(names)
    assert name(b=dsl.fp8, a=4) == name(a=4, b="fp8") == "kernel_a_4_b_fp8"
    assert "void MyKernel(" in kernel.using(a=1).emit("gfx942", name="MyKernel")
    for bad in "", "2x", "a b", "int", "x();//", 5:
        with pytest.raises(OpusgenError, match="cannot name"):
            kernel.emit("gfx942", name=bad)


KERNELS = '''\
from opusgen import dsl

@dsl.kernel
def scale(x: dsl.Matrix[dsl.TypeParameter("dtype", dsl.fp32)], scale: dsl.fp16, *, sign=1, waves=4):
    """Multiplies 16 rows for each workgroup."""
    place = x.at(16 * dsl.block_id(), 0)
    dsl.store(place, (dsl.load(place, (16, 128)) * scale * sign).to(x.dtype))

@dsl.kernel
def pick(grid: dsl.Tensor[dsl.i16], stream: dsl.Batch[dsl.u8], lanes: dsl.i64, out: dsl.Pointer[dsl.fp64]):
    out[0] = grid[1, 2][1, 3] + stream[1][2, 1] + lanes + int(dsl.fp8.largest)
    dsl.print("picked", lanes)
'''

MAIN = r"""
#include <cstdio>
#include <cstring>
#include "all.h"
#include "other.h"

template <typename T> T* counting(int count) {
    T* values;
    if (hipMallocManaged((void**)&values, count * sizeof(T))) return nullptr;
    for (int i = 0; i < count; ++i) values[i] = T(i);
    return values;
}

int main() {
    hipStream_t stream;
    const unsigned short two = 0x4000;  // as fp16
    auto x = counting<float>(32 * 130);
    auto n = counting<int>(32 * 130);
    auto out = counting<double>(1);
    auto text = counting<unsigned>(64);
    std::memset(text, 0, 256);
    if (hipStreamCreate(&stream) || launch_scale_dtype_fp32(2, stream, x, 20, 128, 130, &two) ||
        launch_scale_dtype_i32(2, stream, n, 20, 128, 130, &two) || launch_Negate(1, stream, x, 20, 128, 130, &two) ||
        launch_pick(1, stream, counting<int16_t>(400), 2, 3, 2, 4, 5, 200, 20, counting<uint8_t>(99), 2, 3, 2, 4, 30,
                    1ll << 40, out, text, 256) ||
        launch_Negate(1, stream, x, -1, 128, 130, &two) != hipErrorInvalidValue ||
        launch_Negate(0, stream, x, 20, 128, 130, &two) == hipSuccess || hipStreamSynchronize(stream)) return 1;
    std::printf("%g %g %g %g %d %.0f\n%s", x[127], x[128], x[19 * 130 + 127], x[20 * 130], n[5 * 130], *out,
                (char*)(text + 1));
}
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    write(folder / "main.cpp", MAIN)
    start = f"emit {write(folder / 'kernels.py', KERNELS)} --arch gfx942 --arch gfx1201 --no-check"
    output(f"{start} --set dtype=fp32 --set dtype=i32 --out {folder}/all.hip --header {folder}/all.h")
    other = output(f"{start} --kernel scale --set sign=-1 --name Negate --header {folder}/other.h")
    write(folder / "other.hip", other)
    return folder


@needs_rocm
@pytest.mark.parametrize("compiler", ["default", "hipcc"])
def test_variants_link_into_one_program_that_runs_on_each_arch(project, compiler, request):
    """The program's own source is plain C++."""
    if compiler == "hipcc":
        request.getfixturevalue("hipcc")
    hip = [word for word in hip_compiler(None if compiler == "default" else compiler) if word != "-no-hip-rt"]
    hip += ["--offload-arch=gfx1201", f"-I{api.include_dir('gfx942,gfx1201')}", *STRICT, "-fPIC", "-c", "-x", "hip"]
    for name in "all", "other":
        subprocess.run([*hip, f"{name}.hip", "-o", f"{name}.o"], cwd=project, check=True)
    link = ["c++", *hip_api_flags(), "main.cpp", "all.o", "other.o", build_library(), "-o", "program"]
    subprocess.run(link, cwd=project, check=True)
    for arch, largest in ("gfx942", 240), ("gfx1201", 448):
        done = opusgen(f"exec --arch {arch} ./program", project)
        numbers, printed = done.stdout.split("\n", 1)
        picked = (200 + 2 * 20 + 5 + 3) + (30 + 2 * 4 + 1) + 2**40
        assert done.returncode == 0 and "picked" in printed
        assert numbers.split()[:5] == ["-508", "128", "5194", "2600", "1300"]
        assert int(numbers.split()[5]) == picked + largest


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "Missing option '--arch'"),
        ("--arch gfx942 --name one", "--name is for one kernel, but there are scale, pick"),
        ("--arch gfx942 --out kernels.py", "different files"),
        ("--arch gfx942 --out k --header ./k", "different files"),
        ("--arch gfx942 --header absent/../kernels.py", "different files"),
    ],
)
def test_mistakes_are_named(project, monkeypatch, options, message):
    monkeypatch.chdir(project)
    assert message in refusal(f"emit kernels.py --no-check {options}")


def test_nothing_is_written_unless_every_arch_can_run_it(tmp_path):
    line = f"emit {ROOT}/examples/gemm.py --arch gfx90a,gfx942 --set dtype=fp8 --out {tmp_path}/k --header {tmp_path}/h"
    assert "gfx90a has no" in refusal(line) and not list(tmp_path.iterdir())
