"""Compiles the twin of a build: the same source, with the headers' run-time rules checked."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from opusgen.cache import keep, read_kept, remember, scratch_folder, store
from opusgen.errors import OpusgenError
from opusgen.harness.compiler import Build, Job, TwinCode
from opusgen.harness.slicing import slice_kernels
from opusgen.harness.toolchain import Toolchain
from opusgen.harness.tools import tool_output

MARK_RULES = "-DOPUS_MARK_RULES"
"""The flag under which a code object shows whether its source states a rule. It changes no instruction."""

_CHECKED_IR = ("-UOPUS_CHECKED", "-DOPUS_CHECKED=2", "-w", "--offload-device-only", "-S", "-emit-llvm")
_BACK_END_FLAGS = ("-B", "-mcode-object-version", "-mwavefrontsize64")
# Under -fgpu-rdc, a name of internal linkage ends in a hash of the compiler's flags, which the twin does not share.
_UNIT_HASH = re.compile(r"\.(?:intern|static)\.[0-9a-f]+\b")


def twin_of(build: Build) -> TwinCode:
    """From the cache, if the source has not changed."""
    keep(_has_needed_twin(build.job), b"yes")
    return build.twin or _compiled(build.variant(_CHECKED_IR), build.job)


def twin_if_expected(job: Job) -> TwinCode | None:
    """The twin of a source that needed one the last time. It can be built at the same time as the source."""
    with suppress(OpusgenError):
        if read_kept(_has_needed_twin(job)):
            keep(_has_needed_twin(job), b"")  # until this one is needed too
            return _compiled(job.variant(_CHECKED_IR), job)
    return None


def in_twin(names: str) -> str:
    """The names of a build's symbols, as its twin has them."""
    return _UNIT_HASH.sub("", names)


def _has_needed_twin(job: Job) -> str:
    return f"twin of {job.source}"


def _compiled(checked: bytes, job: Job) -> TwinCode:
    text, kernels_with_rules = slice_kernels(in_twin(checked.decode(errors="surrogateescape")))
    data = _compile_ir(job.toolchain, text, job.flags).read_bytes() if kernels_with_rules else b""
    return TwinCode(data, kernels_with_rules)


def _compile_ir(toolchain: Toolchain, text: str, flags: Sequence[str]) -> Path:
    """Run only the back end, since the IR is optimised already."""
    source = store("twins", text.encode(errors="surrogateescape"), ".ll")
    options = [
        re.sub("^--offload-arch", "-mcpu", word)
        for word in (*toolchain.driver, *flags)
        if word.startswith(("--offload-arch=", *_BACK_END_FLAGS))
    ]
    options += ["--target=amdgcn-amd-amdhsa", "-nogpulib", "-O1", "-Xclang", "-disable-llvm-passes", str(source)]

    def run() -> tuple[str, list[Path]]:
        with scratch_folder() as scratch:
            tool_output([toolchain.clang, *options, "-fno-crash-diagnostics", "-o", scratch / "twin.co"])
            code_object = store("objects", (scratch / "twin.co").read_bytes(), ".co")
        return str(code_object), [code_object, toolchain.clang]

    return Path(remember((toolchain, options), str, run))
