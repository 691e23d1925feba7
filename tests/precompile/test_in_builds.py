"""Precompiling through the harness and through CMake, with the real headers."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.compile_work import KERNELS, archs_of
from opusgen.harness import build, build_program, compiler
from opusgen.harness.runtime.library import build_library
from opusgen.precompile import driver
from tests.support.kernels import CLANGS, needs_rocm
from tests.support.paths import ROOT

exhaustive = pytest.mark.exhaustive


@pytest.fixture
def both_ways(monkeypatch):
    """What a function gives without precompiling, and with it."""

    def call(function):
        monkeypatch.setenv(driver.SWITCH, "0")
        plain = function()
        monkeypatch.setenv(driver.SWITCH, str(os.urandom(8).hex()))  # so that nothing comes from the cache
        results, run = [], driver._run_step
        monkeypatch.setattr(driver, "_run_step", lambda *given: results.append(run(*given)) or results[-1])
        precompiled = function()
        assert any(layers and result.returncode == 0 for result, layers in results)
        return plain, precompiled

    return call


def linked(flags=(), cxx=None):
    program = build_program(ROOT / "examples/program.hip", "gfx942", link=[build_library()], flags=flags, cxx=cxx)
    return program.path.read_bytes(), program.warnings


@needs_rocm
def test_a_program_on_hips_headers_is_the_same(both_ways):
    plain, precompiled = both_ways(linked)
    assert plain == precompiled


@exhaustive
@needs_rocm
@pytest.mark.parametrize("flags", [[], ["-O1", "-Wall", "-Wextra"], ["-ffast-math"]], ids=str)
def test_so_it_is_under_each_compiler(both_ways, cxx, flags):
    plain, precompiled = both_ways(lambda: linked(flags, cxx))
    assert plain == precompiled


@exhaustive
@needs_rocm
def test_a_compiler_that_cannot_use_its_own_header_is_not_given_it_again(cxx, tmp_path, monkeypatch):
    source, text = tmp_path / "k.hip", "#include <hip/hip_runtime.h>\nvoid drop(int* p) { delete p; }\n"
    source.write_text(text)
    build(source, "gfx942", flags=["-std=c++20"], cxx=cxx)
    source.write_text(text + "__global__ void k() {}\n")
    monkeypatch.setattr(compiler, "run_tool", lambda _: pytest.fail("it had to start again"))
    assert len(build(source, "gfx942", flags=["-std=c++20"], cxx=cxx).kernels) == 1


@pytest.mark.parametrize(
    "source",
    [pytest.param(file, marks=[exhaustive] * (file.stem != "03_rmsnorm")) for file in sorted(KERNELS.glob("*.hip"))],
    ids=lambda file: file.stem,
)
def test_a_code_object_is_the_same(both_ways, source):
    plain, precompiled = both_ways(lambda: build(source, archs_of(source)[0]).code.data)
    assert plain == precompiled


@pytest.mark.skipif(not (shutil.which("cmake") and CLANGS[22]), reason="CMake or clang 22 is not installed")
def test_cmake_precompiles_once_and_still_follows_the_headers(tmp_path):
    flags = "-xhip --offload-arch=gfx942 -nogpulib -nogpuinc"
    (tmp_path / "CMakeLists.txt").write_text(f"""cmake_minimum_required(VERSION 3.18)
        project(demo CXX)
        find_package(opusgen CONFIG REQUIRED)
        add_library(kernels OBJECT a.cpp b.cpp)
        target_compile_options(kernels PRIVATE {flags} -Wno-unused-command-line-argument)
        opusgen_add_headers(kernels ARCHS gfx942)
    """)
    for name in "ab":
        (tmp_path / f"{name}.cpp").write_text(f'#include <stdint.h>\n#include "text.h"\nconst char* {name} = TEXT;\n')
    environment = os.environ | {"OPUSGEN_CACHE": str(tmp_path / "cache"), "CXX": CLANGS[22]}

    def cmake(*words):
        return subprocess.run(["cmake", *words], cwd=tmp_path, env=environment, check=True, capture_output=True).stdout

    program = Path(sys.executable).with_name("opusgen")
    cmake("-B", "out", f"-Dopusgen_DIR={ROOT / 'opusgen/cmake'}", f"-DOPUSGEN_EXECUTABLE={program}")
    for text in ("the first text", "the later text"):
        (tmp_path / "text.h").write_text(f'#define TEXT "{text}"\n')
        cmake("--build", "out")
        assert [text.encode() in file.read_bytes() for file in tmp_path.glob("out/**/?.cpp.o")] == [True, True]
        if "first" in text:
            assert len(list(tmp_path.glob("cache/*/precompiled/*.pch"))) == 4  # two layers for each of two passes
    assert b"Building" not in cmake("--build", "out")
