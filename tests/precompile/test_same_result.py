"""Each build is held against the same command, run by the compiler alone."""

import os
import random
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from opusgen.harness.toolchain import find_toolchain
from opusgen.precompile import layers
from opusgen.precompile.driver import run_precompiled
from opusgen.precompile.inputs import prerequisites
from tests.support.kernels import CLANGS

KERNEL = "__attribute__((global)) void k(int* p) { *p = VALUE + 100 * __LINE__; }\n"
DEVICE = "__attribute__((device))"
BOTH = "__attribute__((host)) __attribute__((device))"


class Project:
    """A working folder with k.hip, and the folders `first` and `second` on the include path."""

    def __init__(self, compiler):
        self.command = [compiler, "--offload-arch=gfx942", "--offload-device-only", "-nogpulib", "-nogpuinc", "-O1"]
        self.command += ["-gline-tables-only", "-cuid=k", "-Ifirst", "-Isecond", "-S", "-o", "k.s"]

    def write(self, files):
        for name, text in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(text.encode())

    def check(self, *flags, source="k.hip"):
        """Compare the two builds, and give the names of the headers that were precompiled."""
        command = [*self.command, *flags, source]
        alone = subprocess.run(command, capture_output=True, text=True)
        assert alone.returncode == 0, alone.stderr
        expected = self._code()
        outcome = run_precompiled(command)
        assert (self._code(), outcome.stderr) == (expected, alone.stderr)
        return {Path(file).name for file in outcome.precompiled}

    def _code(self):
        """A precompiled header gives each file its absolute name, in the line table and its comments."""
        lines = Path("k.s").read_text().splitlines()
        Path("k.s").unlink()
        return [line.partition(";")[0] for line in lines if not line.startswith("\t.file")]


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("OPUSGEN_CACHE", str(tmp_path / "cache"))
    (tmp_path / "a project").mkdir()
    monkeypatch.chdir(tmp_path / "a project")
    made = Project(str(CLANGS[22] or find_toolchain("gfx942").clang))
    made.write({"second/value.h": "#define VALUE 1\n", "k.hip": f"#include <value.h>\n{KERNEL}"})
    return made


@pytest.fixture
def made(monkeypatch):
    """Has an item for each header that gets precompiled."""
    commands, run = [], layers.run_program

    def noting(command, **options):
        commands.extend([command] * ("-emit-pch" in command))
        return run(command, **options)

    monkeypatch.setattr(layers, "run_program", noting)
    return commands


TOPS = {
    "comments": ("// a\n/* b\n#include <absent.h>\n*/\n\n  #  include <value.h> /* c */ // d\n", {"value.h"}),
    "bom and crlf": ("\ufeff// é\r\n#define A \\\r\n 2\r\n#include <value.h>\r\n\r\n", {"value.h"}),
    "continued comment": ("#include <value.h>\n// \\\n#include <absent.h>\n", {"value.h"}),
    "comment over the line's end": ("#include <value.h> /*\n#include <absent.h>\n*/\n", {"value.h"}),
    "comment in a string": ('#define S "/*"\n#include <value.h>\n#define T "*/"\n', {"value.h"}),
    "defines between": (
        '#define N a\n#include "each.h"\n#undef N\n#define N b\n#include "each.h"\n#define VALUE a() + b()\n',
        {"each.h"},
    ),
    "condition": ("#if __HIP_DEVICE_COMPILE__\n#include <value.h>\n#else\n#include <absent.h>\n#endif\n", {"value.h"}),
    "open condition": ('#include <value.h>\n#if 1\n#include "once.h"\nint x;\n#endif\n', {"value.h"}),
    "line in a condition": ("\n\n#if __LINE__ == 3\n#include <value.h>\n#endif\n", set()),
    "counter": ('#include <stdint.h>\n#include "counts.h"\n#define VALUE first + __COUNTER__\n', {"counts.h"}),
    "included again": ('#include "once.h"\n#include <value.h>\nint x;\n#include "once.h"\n', {"once.h", "value.h"}),
    "the header's name": ('#include "named.h"\n#define VALUE sizeof(name)\n', {"named.h"}),
    "macro as a name": ("#define H <value.h>\n#include H\n", set()),
    "warnings": ('\n#include <value.h>\n\n#include "warns.h"\nint f() { 1 == 2; return old(); }\n', {"warns.h"}),
    "a warning about the top": ("#define A 1\n#include <value.h>\n#define A 2\n", set()),
}
HEADERS = {
    "each.h": f"{DEVICE} inline int N() {{ return __COUNTER__ + 7; }}\n",
    "once.h": "#pragma once\nstruct once {};\n",
    "counts.h": "constexpr int zero = __COUNTER__, first = __COUNTER__;\n",
    "named.h": "constexpr char name[] = __FILE__;\n",
    "warns.h": "#warning early\n[[deprecated]] int old();\n",
}


@pytest.mark.parametrize("case", TOPS)
def test_the_top_of_a_source_keeps_its_meaning(project, case):
    top, precompiled = TOPS[case]
    project.write({**HEADERS, "k.hip": top + KERNEL})
    found = project.check()
    assert found >= precompiled if precompiled else not found


HAZARDS = {
    "variable that the host uses": f"static {DEVICE} int v;\ninline void* where() {{ return &v; }}\n#define VALUE v\n",
    "pushed macro": '#define VALUE 5\n#pragma push_macro("VALUE")\n#undef VALUE\n',
    "name of the source": "constexpr int VALUE = sizeof(__BASE_FILE__);\n",
    "time": "constexpr int VALUE = sizeof(__TIME__);\n",
}


@pytest.mark.parametrize("case", HAZARDS)
def test_precompiling_stops_before_a_header_that_clang_would_misremember(project, case):
    after = '#pragma pop_macro("VALUE")\n' * ("push" in case)
    source = f'// a\n#include "once.h"\n\n#include "hazard.h"\n#include <stdint.h>\n{after}{KERNEL}'
    project.write({**HEADERS, "hazard.h": HAZARDS[case], "k.hip": source})
    assert project.check() == {"once.h"}


def test_a_call_of_host_code_in_a_header_is_still_refused(project):
    header = "struct s { int f() { return 3; } };\n"
    header += f"{BOTH} inline int g(s x) {{ return x.f(); }}\n#define VALUE g({{}})\n"
    project.write({"second/value.h": header})
    assert run_precompiled([*project.command, "k.hip"]) is None
    project.write({"second/value.h": header.replace("int f", f"{BOTH} int f")})
    project.check()
    assert project.check() == {"value.h"}


def _edit_keeping_size_and_time(project):
    before = Path("second/value.h").stat()
    project.write({"second/value.h": "#define VALUE 2\n"})
    os.utime("second/value.h", ns=(before.st_atime_ns, before.st_mtime_ns))


def _link_another_folder(project):
    project.write({"other/value.h": "#define VALUE 3\n"})
    Path("first").symlink_to("other")


CHANGES = {
    "same size and time": _edit_keeping_size_and_time,
    "earlier on the path": lambda project: project.write({"first/value.h": "#define VALUE 4\n"}),
    "beside the source": lambda project: project.write({"value.h": "#define VALUE 5\n"}),
    "newly found": lambda project: project.write({"second/optional.h": "#undef VALUE\n#define VALUE 6\n"}),
    "linked folder": _link_another_folder,
    "flag": lambda project: project.command.append("-DMORE"),
}


@pytest.mark.parametrize("case", CHANGES)
def test_no_stale_header_is_served(project, case):
    top = '#include "value.h"\n#if __has_include(<optional.h>)\n#include <optional.h>\n#endif\n'
    project.write({"k.hip": f"{top}#ifdef MORE\n#undef VALUE\n#define VALUE 7\n#include <stdint.h>\n#endif\n{KERNEL}"})
    assert "value.h" in project.check()
    CHANGES[case](project)
    project.check()
    assert "value.h" in project.check()


def test_an_edit_counts_where_only_a_later_layer_reads_it(project):
    top = '#include <opus/twice.hpp>\n#define LATER\n#include "again.h"\n'
    project.write({"again.h": "#include <opus/twice.hpp>\n", "k.hip": top + KERNEL})
    for value in (1, 2):
        project.write({"first/opus/twice.hpp": f"#ifdef LATER\n#define VALUE {value}\n#endif\n"})
        project.check()
        assert project.check() == {"twice.hpp", "again.h"}


def test_a_search_path_in_the_environment_counts(project, monkeypatch):
    project.write({"a/x.h": "#define VALUE 1\n", "b/x.h": "#define VALUE 2\n", "k.hip": f"#include <x.h>\n{KERNEL}"})
    for folder in "ab":
        monkeypatch.setenv("CPATH", folder)
        assert project.check() == {"x.h"}


def test_sources_and_macros_share_the_libraries(project, made):
    project.write({"k.hip": f"#include <limits.h>\n{KERNEL}", "sub/l.hip": f"// l\n\n#include <limits.h>\n\n{KERNEL}"})
    assert "limits.h" in project.check("-DVALUE=1") & project.check("-DVALUE=2", source="sub/l.hip")
    assert len(made) == 1


def test_a_macro_that_a_library_reads_reaches_it(project):
    project.write(
        {"k.hip": f"#include <stddef.h>\n#define VALUE sizeof(offsetof(s, m))\nstruct s {{int m;}};\n{KERNEL}"}
    )
    project.check()
    project.write({"k.hip": f"#include <stddef.h>\n#define VALUE sizeof(mine)\n{KERNEL}"})
    assert "stddef.h" in project.check("-Dptrdiff_t=mine")


def test_a_sparing_build_precompiles_what_sources_share_and_what_is_being_edited(project):
    project.write(HEADERS)

    def precompiled(name, header, code=KERNEL):
        project.write({name: f'#include <value.h>\n#include "{header}"\n{code}'})
        return {Path(file).name for file in run_precompiled([*project.command, name], sparing=True).precompiled}

    assert precompiled("a.hip", "once.h") == precompiled("a.hip", "once.h") == set()
    assert precompiled("b.hip", "named.h") == precompiled("a.hip", "once.h") == {"value.h"}
    assert precompiled("a.hip", "once.h", KERNEL + "\n") == {"value.h", "once.h"}


def test_a_header_under_edit_is_not_precompiled_each_time(project, made):
    for value in range(4):
        project.write({"second/value.h": f"#define VALUE {value}\n"})
        project.check()
    assert len(made) == 1


def test_a_damaged_or_pruned_cache_is_made_again(project, tmp_path):
    project.check()
    for damage in (lambda file: file.write_bytes(file.read_bytes()[::-1]), Path.unlink):
        for file in tmp_path.glob("cache/*/precompiled/*"):
            damage(file)
        project.check()
        assert project.check() == {"value.h"}


def test_builds_that_start_together_precompile_once(project, made):
    with ThreadPoolExecutor(4) as pool:
        outcomes = list(pool.map(lambda n: run_precompiled([*project.command, "k.hip", "-o", f"{n}.s"]), range(4)))
    assert all(outcome.precompiled for outcome in outcomes)
    assert len(made) == len({Path(f"{n}.s").read_text() for n in range(4)}) == 1


@pytest.mark.parametrize("setting", [("OPUSGEN_PRECOMPILE", "0"), ("OPUSGEN_CACHE_MIB", "16")])
def test_it_can_be_off(project, monkeypatch, setting):
    monkeypatch.setenv(*setting)
    assert run_precompiled([*project.command, "k.hip"]) is None


def test_a_script_in_front_of_clang_is_left_to_run(project):
    project.write({"bin/clang++": f'#!/bin/sh\nexec {project.command[0]} "$@"\n'})
    Path("bin/clang++").chmod(0o755)
    assert run_precompiled(["bin/clang++", *project.command[1:], "k.hip"]) is None


def test_the_launcher_gives_the_compilers_object_rules_and_errors(project, cxx):
    if not shutil.which("clang-offload-bundler", path=Path(cxx).resolve().parent):
        pytest.skip("this clang has no bundler")
    launcher = [sys.executable, "-m", "opusgen", "compile"]
    command = [cxx, "--offload-arch=gfx942,gfx1100", "-nogpulib", "-nogpuinc", "-O1", "-c", "k.hip"]
    command += ["-MD", "-MP", "-MT", "opusgen", "-MF", "k.d", "-Isecond", "-cuid=k"]
    project.write({"second/value.h": "#include <stddef.h>\n#define VALUE 1\nstruct dim3 { int x, y, z; };\n"})
    launch = 'extern "C" int hipLaunchKernel(const void*, dim3, dim3, void**, size_t, void*);\n'
    project.write({"k.hip": f"#include <value.h>\n{launch}"})
    subprocess.run([*launcher, *command], check=True)
    project.write({"k.hip": f"#include <value.h>\n{launch}{KERNEL}"})
    results = []
    for start in ([], launcher):
        subprocess.run([*start, *command], check=True)
        results.append((Path("k.o").read_bytes(), set(prerequisites(Path("k.d").read_text()))))
        Path("k.o").unlink()
    assert results[0] == results[1]
    assert len(list(Path(os.environ["OPUSGEN_CACHE"]).rglob("*.pch"))) == 3
    project.write({"k.hip": "#include <value.h>\nwrong\n"})
    alone, launched = (subprocess.run([*start, *command], capture_output=True) for start in ([], launcher))
    assert (launched.returncode, launched.stderr) == (1, alone.stderr)


@pytest.mark.parametrize("seeds", [range(6), pytest.param(range(6, 300), marks=pytest.mark.exhaustive)], ids=len)
def test_random_tops(project, seeds):
    pieces = [
        *("#include <value.h>", '#include "once.h"', "#include <stdint.h>", '#include "more.h"', "", " \t", "// x"),
        *("// x \\\n#error", "/* x\n#error */", "/**/ #include <limits.h>", "#define Q '\"' // \"", "#undef Q"),
        *("#ifdef Q\n#include <stddef.h>\n#else\n#include <float.h>\n#endif", "#if 0\ndon't\n#endif", "#def\\\nine R"),
        *('#define S R"(")" /*\n*/', "#pragma clang diagnostic push", "#line 40", "/* x *\\\n/", "#"),
    ]
    project.write({**HEADERS, "more.h": "enum { CAT(e, __COUNTER__) };\n"})
    for seed in seeds:
        chance = random.Random(seed)
        lines = [*chance.choices(pieces, k=6), "#include <value.h>", KERNEL.replace("VALUE", "__COUNTER__")]
        project.write({"k.hip": "\n".join(lines).replace("\n", chance.choice(["\n", "\r\n"]))})
        project.check("-w", "-DCAT_(a,b)=a##b", "-DCAT(a,b)=CAT_(a,b)")
