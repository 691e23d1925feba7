"""Compiles against the committed all-arch header directly, as a user's own build would."""

import subprocess

from tests.support.kernels import CLANGS
from tests.support.paths import ROOT

INCLUDE = ROOT / "generated" / "all"
DEFAULT_CXX = CLANGS[22] or CLANGS[23] or CLANGS[19] or "clang++"
WITHOUT_ROCM = ("-x", "hip", "-nogpulib", "-nogpuinc")
STRICT = ("-Wall", "-Wextra", "-Wundef", "-Werror", "-DOPUS_SHOW_WARNINGS")


def compile_text(source, *flags, cxx=DEFAULT_CXX, include=INCLUDE):
    """The finished compiler process. The source comes on standard input."""
    command = [cxx, "-std=c++17", f"-I{include}", *map(str, flags), "-"]
    return subprocess.run(command, input=source, capture_output=True, text=True)


def assert_compiles(source, *flags, **options):
    done = compile_text(source, *flags, **options)
    assert done.returncode == 0, done.stderr[:4000]
    return done.stdout


def run_on_host(source, folder, *flags, **options):
    """Build `source` as a plain C++ program, and return the lines that it prints."""
    assert_compiles(source, "-o", folder / "program", *(flags or ("-x", "c++")), **options)
    return subprocess.run([folder / "program"], capture_output=True, text=True, check=True).stdout.splitlines()
