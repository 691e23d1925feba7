"""Compiles one source file into a cached code object."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import msgspec

from opusgen.cache import remember, scratch_folder, store
from opusgen.errors import OpusgenError
from opusgen.harness.code_object import unbundle
from opusgen.harness.toolchain import COMPILER_ENVIRONMENT, Toolchain, compiler_settings
from opusgen.harness.tools import run_tool

# Line tables let a fault name its source line. The remarks carry clang's own count of occupancy.
_REPORTING_FLAGS = ("-gline-tables-only", "-Rpass-analysis=kernel-resource-usage", "-fno-color-diagnostics")
_REMARK = re.compile(
    r"(?:^In file included from .*\n){0,200}^.*\[-Rpass-analysis=kernel-resource-usage\]\n(?:^ *\d* \|.*\n)*"
    r"(?:^.*: note: (?:expanded from|\(skipping).*\n(?:^ *\d* \|.*\n)*)*",
    re.MULTILINE,
)
_OCCUPANCY = re.compile(r"Function Name: (\S+)|Occupancy \[waves/SIMD\]: (\d+)")
_INCLUDE = re.compile(rb'(?:#[ \t]*include|__has_include[ \t]*\()[ \t]*[<"]([^>"\n]{1,255})')
_INCLUDE_OPTIONS = ("-I", "-iquote", "-isystem")
_NEEDS_ROCM = re.compile(
    r"undeclared identifier '(threadIdx|blockIdx|blockDim|gridDim|warpSize|__syncthreads|__shfl\w*|atomic[A-Z]\w*)'"
    r"|hip/hip_runtime\.h|math\w*\.h:.* call to __host__ function|no libcall available"
)
_WITHOUT_ROCM = (
    "This build has none of ROCm's headers and device libraries. Include opus/hip_minimal.hpp for hip_runtime.h, and "
    "write opus::thread_id_x() for threadIdx.x, opus::sync_threads() for __syncthreads(), and opus::wave and "
    "opus::fast, of opus/wave.hpp, for shuffles and maths. With ROCm installed, name its hipcc in --cxx or OPUSGEN_CXX."
)


class CompileError(OpusgenError):
    """The compiler refused a source file. `diagnostics` is all that it printed."""

    def __init__(self, summary: str, diagnostics: str, advice: str = "") -> None:
        super().__init__(summary, diagnostics, advice)
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        return f"{self.args[0]}:\n{self.diagnostics}\n{self.args[2]}".rstrip()

    @property
    def messages(self) -> list[str]:
        """The text of each error, without file names or source lines."""
        return re.findall(r"^(?! *\d* \|).*?\berror: (.*)", self.diagnostics, re.MULTILINE)


class Compilation(msgspec.Struct, frozen=True):
    code_object: str
    warnings: str
    occupancy: dict[str, int]


def compile_file(toolchain: Toolchain, source: Path, flags: Sequence[str]) -> Compilation:
    """Compile `source`, unless neither it, nor anything it includes, nor the command has changed."""
    command = [*toolchain.command, *_REPORTING_FLAGS, *flags, "-x", "hip", str(source)]

    def run() -> tuple[Compilation, set[Path]]:
        with scratch_folder() as scratch:
            output, rule = scratch / "kernel.co", scratch / "kernel.d"
            # The driver ignores -MD in a device-only build, so the front end is asked directly.
            listing = ["-dependency-file", str(rule), "-MT", "kernel", "-sys-header-deps"]
            outputs = [*(word for option in listing for word in ("-Xclang", option)), "-o", str(output)]
            result = run_tool([*command, *outputs], env=COMPILER_ENVIRONMENT)
            diagnostics = _REMARK.sub("", result.stderr)
            if result.returncode or not output.is_file() or not rule.is_file():
                advice = _WITHOUT_ROCM if toolchain.lacks_rocm and _NEEDS_ROCM.search(diagnostics) else ""
                raise CompileError(f"{toolchain.name} made no code object of {source}", diagnostics, advice)
            code_object = store("objects", unbundle(output.read_bytes()), ".co")
            read = _prerequisites(rule.read_text(errors="surrogateescape"))
        watched = {code_object, *read, *_rivals(read, source, flags), *(Path(f[1:]) for f in flags if f[:1] == "@")}
        return Compilation(str(code_object), diagnostics, _occupancy(result.stderr)), watched

    return remember((command, toolchain.identity, Path.cwd(), compiler_settings()), Compilation, run)


def _prerequisites(make_rule: str) -> list[Path]:
    words = re.findall(r"(?:\\[ #]|\S)+", make_rule.replace("\\\n", " "))[1:]
    return [Path(re.sub(r"\\([ #])|\$(\$)", r"\1\2", word)) for word in words]


def _rivals(read: Sequence[Path], source: Path, flags: Sequence[str]) -> Iterator[Path]:
    """Where a new file would be included in place of one that was read, or would satisfy a `__has_include`."""
    folders = {
        Path(flag.removeprefix(option) or following).absolute()
        for flag, following in pairwise([*flags, ""])
        for option in _INCLUDE_OPTIONS
        if flag.startswith(option)
    }
    for file in read:
        if file.is_file() and any(file.absolute().is_relative_to(folder) for folder in (source.parent, *folders)):
            for name in _INCLUDE.findall(file.read_bytes()):
                yield from (folder / name.decode(errors="replace") for folder in (file.parent, *folders))


def _occupancy(remarks: str) -> dict[str, int]:
    return {name: int(waves) for (name, _), (_, waves) in pairwise(_OCCUPANCY.findall(remarks)) if name and waves}
