"""Helpers for tests that compile and run kernels. Builds are cached on disk, by content."""

import os
import re
import shutil

import pytest

from opusgen.conformance.runner import run_batches
from opusgen.conformance.suite import Settings, collect
from opusgen.harness import CompileError, build_source
from opusgen.harness.rocm import find_rocm
from opusgen.harness.toolchain import find_toolchain
from opusgen.harness.tools import search_folders
from tests.support.paths import SHARED

ARCHS = ("gfx908", "gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201", "gfx1250")
REFERENCE = SHARED / "reference"
PRELUDE = "#include <opus/hip_minimal.hpp>\n#include <opus/opus.hpp>\nusing namespace opus;\n"

# OPUSGEN_TEST_CLANG_<version> names a clang++ that is not on PATH.
_PATH = os.pathsep.join(map(str, search_folders()))
CLANGS = {
    version: shutil.which(os.environ.get(f"OPUSGEN_TEST_CLANG_{version}", f"clang++-{version}"), path=_PATH)
    for version in (19, 22, 23)
}

# `make test` installs them where it can, and CI must have them.
needs_rocm = pytest.mark.skipif(
    not os.environ.get("CI") and not find_rocm(find_toolchain("gfx942"), []),
    reason="needs HIP's headers and device libraries: run scripts/install-hip.sh",
)

_MISSING_NAME = re.compile(r"undeclared identifier|unknown type name|no (template|member) named|file not found")


def hip_compiler(cxx=None):
    """The start of a command that builds both passes for gfx942, with HIP's host API and no device libraries."""
    toolchain = find_toolchain("gfx942", cxx)
    return [*toolchain.start(whole_program=True, with_rocm=False), *hip_api_flags()]


def hip_api_flags():
    root = find_rocm(find_toolchain("gfx942"), []).root
    return ["-D__HIP_PLATFORM_AMD__", *["-isystem", f"{root}/include"] * (str(root) != "/usr")]


def skip_unless_compiler_knows(cxx, arch):
    if cxx == CLANGS[19] and arch in ("gfx950", "gfx1250"):
        pytest.skip(f"clang 19 lacks {arch}")


def build_kernels(body, arch, **options):
    """Build `body` after the opus includes, with `KERNEL name(...)` for an entry point. Options are `build`'s."""
    if options.get("cxx"):
        skip_unless_compiler_knows(options["cxx"], arch)
    return build_source(f'{PRELUDE}#define KERNEL extern "C" __global__ void\n{body}', arch, **options)


def assert_refused(body, arch, *patterns, **options):
    """`body` fails to compile, not for a missing name, and each pattern is in the text of an error."""
    with pytest.raises(CompileError) as caught:
        build_kernels(body, arch, **options)
    messages = "\n".join(caught.value.messages)
    assert not _MISSING_NAME.search(messages), caught.value
    for pattern in patterns:
        assert re.search(pattern, messages), caught.value
    return messages


def mnemonics(kernel):
    return [instruction.mnemonic for instruction in kernel.instructions]


def conformance_failures(table, arch, keywords=(), specs=(), cxx=None):
    """Run one table's conformance cases, and return what failed by name."""
    skip_unless_compiler_knows(cxx or "", arch)
    outcomes = list(run_batches(list(collect([arch], Settings(tuple(specs), cxx), keywords, [table]))))
    assert outcomes, f"{table} has no such case for {arch}"
    return {outcome.name: outcome.failure for outcome in outcomes if outcome.failure}
