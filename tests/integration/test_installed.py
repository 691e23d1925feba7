"""What people's builds use, from an installed wheel and outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv

import pytest

from tests.support.cli import write
from tests.support.kernels import CLANGS
from tests.support.pages import examples
from tests.support.paths import ROOT

CXX = CLANGS[22] or CLANGS[23]
PRINTS_LDS = '#include <opus/opus.hpp>\n#include <cstdio>\nint main() { printf("%d", opus::get_smem_size()); }\n'


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """A new environment with the wheel in it. Its dependencies are this one's."""
    folder = tmp_path_factory.mktemp("installed")
    subprocess.run([sys.executable, "-m", "build", "-nw", "-o", folder, ROOT], check=True, capture_output=True)
    venv.create(folder / "env")
    pip = [sys.executable, "-m", "pip", "--python", folder / "env/bin/python", "install", "--no-deps", "--no-index"]
    subprocess.run([*pip, *folder.glob("*.whl")], check=True, capture_output=True)
    write(next(folder.glob("env/lib/*/site-packages")) / "dependencies.pth", sysconfig.get_path("purelib"))
    return folder / "env"


@pytest.fixture
def shell(prefix, tmp_path):
    def run(script, **more):
        settings = {"PATH": f"{prefix / 'bin'}:{os.environ['PATH']}", "OPUSGEN_CACHE": str(prefix / "cache"), **more}
        result = subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=settings, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    return run


def test_the_wheel_holds_all_that_its_commands_need(shell, prefix):
    assert shell("python -c 'import opusgen; print(opusgen.__file__)'").startswith(str(prefix))
    assert "up to date" in shell(f"opusgen check --out '{ROOT / 'generated/all'}'")
    assert shell("opusgen report") == "opusgen-report.html\n"
    assert "Agrees with NumPy" in shell(f"python '{ROOT / 'examples/demo.py'}'")
    assert "version 0." in shell("opusgen --version")
    assert "\n    opusgen diff gfx942 gfx950\n" in shell("opusgen diff --help")


@pytest.mark.skipif(not (shutil.which("cmake") and CXX), reason="CMake or clang is not installed")
@pytest.mark.parametrize(
    ("tool", "configure"),
    [("make", "cmake -G 'Unix Makefiles'"), ("ninja", 'cmake -G Ninja -Dopusgen_DIR="$(opusgen cmake-dir)"')],
)
def test_cmake_rebuilds_when_a_table_changes_and_only_then(shell, tmp_path, tool, configure):
    if not shutil.which(tool):
        pytest.skip(f"{tool} is not installed")
    project = """cmake_minimum_required(VERSION 3.18)
        project(demo CXX)
        find_package(opusgen CONFIG REQUIRED)
        add_executable(demo demo.cpp)
        opusgen_add_headers(HEADERS ARCHS gfx90a MI300X SPECS "my tables")
    """
    # One run gives the headers to the program itself, and the other through an interface library.
    linking = "" if tool == "make" else "target_link_libraries(demo PRIVATE opus)\n"
    write(tmp_path / "CMakeLists.txt", project.replace("HEADERS", "opus" if linking else "demo") + linking)
    write(tmp_path / "demo.cpp", PRINTS_LDS)
    write(tmp_path / "my tables/empty.yaml", "format: 1")
    shell(f"{configure} -B 'the build'", CXX=CXX)
    build = "cmake --build 'the build'; 'the build/demo'"
    assert shell(build).endswith("65536")
    assert "Building" not in shell(build)
    write(tmp_path / "my tables/new.yaml", "format: 1\narchs: {gfx90a: {lds_bytes: 4096}}")
    assert shell(build).endswith("4096")


@pytest.mark.skipif(not CXX, reason="clang is not installed")
def test_include_dir_serves_a_compiler_and_follows_the_tables(shell, tmp_path):
    write(tmp_path / "demo.cpp", PRINTS_LDS)
    write(tmp_path / "t.yaml", "format: 1\narchs: {gfx950: {lds_bytes: 4096}}")
    assert shell('"$CXX" -std=c++17 -I"$(opusgen include-dir --arch gfx950)" demo.cpp; ./a.out', CXX=CXX) == "163840"
    first, again, other = shell("for o in '' '' --specs=t.yaml; do opusgen include-dir --arch gfx950 $o; done").split()
    assert first == again != other


def test_the_manuals_python_example(shell, tmp_path):
    (example,) = examples("integrating.md", heading="Python")
    more = """
try:
    api.build("include", "gfx95")
except api.OpusgenError as error:
    refusal = str(error)
again, changed = api.build("include", "gfx942;gfx950"), api.diff_tables("builtin", specs="t.yaml")
import json
print(json.dumps([flags, silent, best, refusal, again, [one.api for one in changed.differences]]))
"""
    write(tmp_path / "example.py", example.text + more)
    write(tmp_path / "t.yaml", "format: 1\narchs: {gfx950: {lds_bytes: 4096}}")
    flags, silent, best, refusal, again, changed = json.loads(shell("python example.py"))
    assert "for gfx942, gfx950" in (tmp_path / "include/opus/opus.hpp").read_text()
    assert (tmp_path / flags[0].removeprefix("-I") / "opus/opus.hpp").is_file()
    assert (silent[:2], best, again, changed) == (["fp8", "bf8"], "v_mfma_f32_32x32x16_bf16", [], ["get_smem_size()"])
    assert "did you mean 'gfx950'" in refusal


@pytest.mark.parametrize(
    ("words", "completed"), [("di", "diff"), ("build --arch gfx95", "gfx950"), ("diff gfx942 gfx95", "gfx950")]
)
def test_bash_completes(shell, words, completed):
    (setup,) = examples("integrating.md", heading="Shell completion")
    typed = f"COMP_WORDS=(opusgen {words}); COMP_CWORD={len(words.split())}"
    assert shell(f'{setup.text}{typed}; _opusgen_completion opusgen; echo "${{COMPREPLY[@]}}"') == f"{completed}\n"
