"""Building: toolchain choice, the cache, and what a kernel reports about itself."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from opusgen.errors import OpusgenError
from opusgen.harness import CompileError, build, build_source, compiler
from opusgen.harness.toolchain import find_toolchain
from tests.support.kernels import CLANGS, build_kernels
from tests.support.paths import ROOT

STORE_VALUE = '#include "value.hpp"\nextern "C" __global__ void store(int* out) { *out = VALUE; }\n'


def stored(module):
    out = np.zeros(1, np.int32)
    module.kernel("store").launch(1, 1, [out])
    return out[0]


@pytest.fixture
def compilations(monkeypatch):
    """The compiler's command lines, as they are run."""
    commands, run = [], compiler._run
    monkeypatch.setattr(compiler, "_run", lambda words: commands.extend([words] * ("-E" not in words)) or run(words))
    return commands


@pytest.fixture
def project(tmp_path):
    """A source and an include folder, with names that a shell or a makefile would misread."""
    folder = tmp_path / "a b$(c)#é;"
    (folder / "include").mkdir(parents=True)
    (folder / "include" / "value.hpp").write_text("#define VALUE 1\n")
    (folder / "k.hip").write_text(STORE_VALUE)
    return folder


def build_project(project, **options):
    return build(project / "k.hip", "gfx942", flags=["-I", str(project / "include")], **options)


def test_cache_sees_every_change_and_nothing_else(project, compilations):
    header = project / "include" / "value.hpp"
    assert stored(build_project(project)) == 1
    header.touch()
    assert stored(build_project(project)) == 1
    assert len(compilations) == 1

    before = header.stat()
    header.write_text("#define VALUE 2\n")
    os.utime(header, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert stored(build_project(project)) == 2

    (project / "value.hpp").write_text(
        '#if __has_include("more.hpp")\n#define VALUE 4\n#else\n#define VALUE 3\n#endif\n'
    )
    assert stored(build_project(project)) == 3
    (project / "more.hpp").touch()
    assert stored(build_project(project)) == 4


@pytest.mark.parametrize("variable", ["CPATH", "CPLUS_INCLUDE_PATH"])
def test_cache_follows_a_search_path_in_the_environment(tmp_path, monkeypatch, variable):
    (tmp_path / "k.hip").write_text(STORE_VALUE.replace('"value.hpp"', "<mine/value.hpp>"))
    for value, name, path in (1, "c", "a:b:c"), (2, "b", "a:b:c"), (3, "a", "a:b:c"), (4, "d", "d:a"), (5, "d", "d:a"):
        (tmp_path / name / "mine").mkdir(parents=True, exist_ok=True)
        (tmp_path / name / "mine/value.hpp").write_text(f"#define VALUE {value}\n")
        monkeypatch.setenv(variable, ":".join(str(tmp_path / folder) for folder in path.split(":")))
        assert stored(build(tmp_path / "k.hip", "gfx942", cxx=CLANGS[22])) == value


@pytest.mark.parametrize("flag", ["--config={}", "@{}"])
def test_cache_follows_a_file_of_flags_and_those_that_it_names(tmp_path, flag):
    (tmp_path / "k.hip").write_text(STORE_VALUE.partition("\n")[2])
    (tmp_path / "outer.cfg").write_text(f"@{tmp_path}/inner.cfg")
    for value in 1, 2:
        (tmp_path / "inner.cfg").write_text(f"-DVALUE={value}")
        assert stored(build(tmp_path / "k.hip", "gfx942", flags=[flag.format(tmp_path / "outer.cfg")])) == value


@pytest.mark.skipif(not (CLANGS[19] and CLANGS[22]), reason="needs two compilers")
def test_cache_follows_a_file_that_assembly_includes(tmp_path):
    source = r'extern "C" __global__ void store(int* out) { asm(".include \"v.s\"\nv_mov_b32 %0, V" : "=v"(*out)); }'
    for value in 1, 2:
        (tmp_path / "v.s").write_text(f".set V, {value}\n")
        assert stored(build_source(source, "gfx942", flags=[f"-I{tmp_path}"])) == value


def test_cache_follows_bitcode_that_a_flag_names(tmp_path):
    source = 'extern "C" __device__ int f();\nextern "C" __global__ void store(int* out) { *out = f(); }'
    flags = ["-Xclang", "-mlink-builtin-bitcode", "-Xclang", str(tmp_path / "f.bc")]
    assemble = [CLANGS[22], "--target=amdgcn-amd-amdhsa", "-nogpulib", "-w", "-xir", "-emit-llvm", "-c", "-"]
    for value in 1, 2:
        subprocess.run([*assemble, "-o", flags[-1]], input=b"define i32 @f() { ret i32 %d }" % value, check=True)
        assert stored(build_source(source, "gfx942", flags=flags, cxx=CLANGS[22])) == value


def test_cache_follows_the_compiler_behind_a_wrapper(tmp_path, monkeypatch, compilations):
    (tmp_path / "k.hip").write_text('extern "C" __global__ void store(int* out) { *out = __clang_major__ + MORE; }')
    (tmp_path / "cxx").write_text('#!/bin/sh\nexec "$REAL_CXX" -DMORE=$MORE "$@"\n')
    (tmp_path / "cxx").chmod(0o755)
    for version, more in (19, 0), (22, 0), (22, 100), (22, 100):
        monkeypatch.setenv("REAL_CXX", CLANGS[version])
        monkeypatch.setenv("MORE", str(more))
        module = build(tmp_path / "k.hip", "gfx942", cxx=tmp_path / "cxx")
        assert (stored(module), module.toolchain.clang_version) == (version + more, version)
    assert sum("-###" not in command for command in compilations) == 3


def test_cache_follows_a_header_whose_name_is_not_utf_8(tmp_path):
    (tmp_path / "k.hip").write_bytes(STORE_VALUE.encode().replace(b"value.hpp", b"\xe9.hpp"))
    for value in 1, 2:
        (tmp_path / os.fsdecode(b"\xe9.hpp")).write_text(f"#define VALUE {value}\n")
        assert stored(build(tmp_path / "k.hip", "gfx942")) == value


def test_file_saved_during_a_build_is_built_again(project, monkeypatch):
    run = compiler._run

    def run_then_edit(command):
        result = run(command)
        if "-E" not in command:
            (project / "include" / "value.hpp").write_text("#define VALUE 2\n")
        return result

    monkeypatch.setattr(compiler, "_run", run_then_edit)
    assert [stored(build_project(project)), stored(build_project(project))] == [1, 2]


def test_damaged_cache_mends_itself(project, tmp_path, monkeypatch):
    monkeypatch.setenv("OPUSGEN_CACHE", str(tmp_path / "cache"))
    build_project(project)
    for kind in ("objects", "headers", "entries"):
        for file in filter(Path.is_file, (tmp_path / "cache").glob(f"*/{kind}/**/*")):
            file.write_text("damaged")
        assert stored(build_project(project)) == 1


def test_processes_share_a_cold_cache(tmp_path):
    source = '#include <opus/hip_minimal.hpp>\nextern "C" __global__ void k() {}'
    script = f"from opusgen.harness import *; print(build_source({source!r}, 'gfx942').kernel('k').assembly)"
    environment = {**os.environ, "OPUSGEN_CACHE": str(tmp_path), "OPUSGEN_CXX": str(find_toolchain("gfx942").program)}
    command = [sys.executable, "-c", script]
    runs = [subprocess.Popen(command, cwd=ROOT, env=environment, stdout=subprocess.PIPE, text=True) for _ in range(3)]
    assert [run.communicate()[0].strip() for run in runs] == ["s_endpgm"] * 3


def test_overlay_is_read_again_when_it_changes(tmp_path):
    source = "KERNEL store(int* out) { *out = get_smem_size(); }"
    for size in (32768, 16384):
        (tmp_path / "mine.yaml").write_text(f"format: 1\narchs:\n  gfx1100: {{lds_bytes: {size}}}\n")
        assert stored(build_kernels(source, "gfx1100", specs=tmp_path)) == size


def test_include_folder_comes_before_the_generated_headers(tmp_path):
    (tmp_path / "opus").mkdir()
    (tmp_path / "opus" / "opus.hpp").write_text("namespace opus { constexpr int mine = 9; }\n")
    assert stored(build_kernels("KERNEL store(int* out) { *out = mine; }", "gfx942", include=tmp_path)) == 9


@pytest.mark.parametrize("wave_size", [32, 64])
def test_each_compiler_builds_each_wave_size(cxx, wave_size):
    source = 'extern "C" __global__ void store(int* out) { *out = __builtin_amdgcn_wavefrontsize() + __clang_major__; }'
    module = build_source(source, "gfx1100", cxx=cxx, wave_size=wave_size)
    assert CLANGS[module.toolchain.clang_version] == cxx
    assert stored(module) == wave_size + module.toolchain.clang_version


def test_standard_headers_work_without_rocm(cxx):
    source = "#include <algorithm>\n#include <cstdlib>\n__global__ void store(int* out) { *out = std::max(*out, 6); }"
    assert stored(build_source(source, "gfx942", cxx=cxx)) == 6


def test_arch_is_read_as_people_type_it():
    module = build_source('extern "C" __global__ void store(int* out) { *out = 5; }', "GFX942:xnack-")
    assert (module.arch, module.code.arch, stored(module)) == ("gfx942", "gfx942", 5)


def test_usable_hipcc_is_preferred(hipcc, tmp_path):
    a, b = np.random.default_rng(1).integers(-4, 5, (2, 64, 64)).astype(np.float16)
    c = np.zeros((64, 64), np.float32)
    module = build(ROOT / "examples" / "gemm.hip", "gfx950")
    module.kernel("gemm").launch(1, 256, [a, b, c, np.int32(64), np.int32(64)])
    assert module.toolchain.name == "hipcc (clang 22)"
    assert module.kernel("gemm").occupancy
    np.testing.assert_array_equal(c, a @ b.T)


def test_hipcc_takes_awkward_names_as_text(hipcc, project):
    assert stored(build_project(project)) == 1


def test_unusable_hipcc_is_passed_over(tmp_path, monkeypatch):
    (tmp_path / "hipcc").write_text("#!/bin/sh\necho 'AMD clang version 15.0.6'\n")
    (tmp_path / "hipcc").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("OPUSGEN_CXX", raising=False)
    assert find_toolchain("gfx950").program != tmp_path / "hipcc"
    monkeypatch.setenv("OPUSGEN_CXX", "hipcc")
    with pytest.raises(OpusgenError, match="clang 15 is older than 19"):
        find_toolchain("gfx950")


@pytest.mark.skipif(not CLANGS[19], reason="needs clang 19")
def test_compiler_that_lacks_the_arch_is_named():
    with pytest.raises(OpusgenError, match=r"(?s)no compiler for gfx950.*clang\+\+-19"):
        build_source("", "gfx950", cxx=CLANGS[19])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"source": "absent.hip"}, "cannot read the source file"),
        ({"source": ROOT}, "cannot read the source file"),
        ({"source": STORE_VALUE}, "build_source takes source text"),
        ({"source": ROOT / "examples/gemm.py"}, "is Python; .* `opusgen emit`"),
        ({"arch": "gfx9500"}, "did you mean 'gfx950'"),
        ({"flags": "-DTILE=64"}, "list of strings"),
        ({"flags": ["-S"]}, "code object"),
        ({"wave_size": 32}, "gfx950 has no wave size 32"),
        ({"cxx": "no-such-clang"}, "no compiler called"),
        ({"include": ROOT}, "no folder called opus"),
        ({"specs": ROOT / "absent"}, "cannot read the tables"),
    ],
)
def test_bad_input_is_a_clear_error(options, message):
    with pytest.raises(OpusgenError, match=message):
        build(**{"source": ROOT / "benchmarks/kernels/01_empty.hip", "arch": "gfx950", **options})


def test_diagnostics_reach_the_user_without_the_harness_s_own_remarks():
    with pytest.raises(CompileError) as caught:
        build_source('static_assert(1 > 2, "error: told you");', "gfx942")
    assert [message.endswith("told you") for message in caught.value.messages] == [True]
    macro_kernel = "#define ENTRY(name) __global__ void name() {}\nENTRY(k)\n"
    assert build_source(macro_kernel, "gfx942").warnings == ""
    assert "warning: careful" in build_source(macro_kernel + "#warning careful", "gfx942").warnings


def test_kernels_are_found_by_their_cxx_names():
    module = build_source(
        """namespace mine { __global__ void store(int* out) { *out = 1; } }
        template <int N, typename T> __global__ void fill(T* out) { *out = N; }
        template __global__ void fill<2, int>(int*);
        template __global__ void fill<3, int>(int*);""",
        "gfx942",
    )
    assert module.kernel("store").name == module.kernel("mine::store").name == "_ZN4mine5storeEPi"
    assert module.kernel("store").cxx_name == "mine::store"
    assert module.kernel("fill<3,int>").name == "_Z4fillILi3EiEvPT0_"
    with pytest.raises(OpusgenError, match=r"several kernels.*fill<2, int>"):
        module.kernel("fill")
    with pytest.raises(OpusgenError, match="did you mean 'mine::store'"):
        module.kernel("mine::stroe")


def test_resources_are_the_compiler_s_own_figures():
    source = """extern "C" __global__ void k(int* out, int i) {
        __shared__ volatile int tile[8192];
        volatile int stack[16];
        tile[i] = stack[i];
        out[0] = tile[out[1]];
    }"""
    kernel = build_source(source, "gfx942").kernel("k")
    command = [*kernel.module.toolchain.command, "-S", "-x", "hip", "-", "-o", "-"]
    listing = subprocess.run(command, input=source, capture_output=True, text=True, check=True).stdout
    figures = {name: int(value) for name, value in re.findall(r"^; (\w+): (\d+)", listing, re.MULTILINE)}
    assert kernel.lds_bytes == 32768
    assert kernel.scratch_bytes == figures["ScratchSize"] >= 64
    assert (kernel.vgprs, kernel.occupancy) == (figures["TotalNumVgprs"], figures["Occupancy"])
    assert kernel.sgprs == figures.get("TotalNumSgprs", figures.get("NumSgprs"))
    assert kernel.assembly.endswith("s_endpgm\n")


@pytest.mark.parametrize(("name", "arch"), [("05_gemm_bf16", "gfx950"), ("08_wmma_gemm", "gfx1201")])
def test_line_tables_leave_the_code_as_it_is(name, arch):
    source = ROOT / "benchmarks" / "kernels" / f"{name}.hip"
    with_lines, without = build(source, arch).code, build(source, arch, flags=["-g0"]).code
    assert list(with_lines.instructions.values()) == list(without.instructions.values())


def test_source_line_is_the_user_s_not_the_header_s(tmp_path):
    lines = ["#include <opus/opus.hpp>", "__global__ void k(float* p) {", "opus::make_gmem(p).store(1.f, 0);", "}"]
    (tmp_path / "k.hip").write_text("\n".join(lines))
    kernel = build(tmp_path / "k.hip", "gfx942").kernel("k")
    (store,) = (each for each in kernel.instructions if each.mnemonic == "buffer_store_dword")
    assert str(kernel.module.code.source_line(store.address)) == f"{tmp_path}/k.hip:3"


def test_a_cache_that_cannot_be_written_is_not_blamed_on_the_compilers(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("OPUSGEN_CACHE", str(tmp_path / "file/cache"))
    monkeypatch.setenv("HIP_UNSEEN_SETTING", "1")  # a new search, not this process's earlier one
    with pytest.raises(OpusgenError, match=r"^cannot write the build cache in .*; set OPUSGEN_CACHE to [\w ]*$"):
        build_source("__global__ void k() {}", "gfx950")
