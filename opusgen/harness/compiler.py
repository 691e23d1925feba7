"""Compiles one source file into a cached code object or program, with as much of ROCm as it turns out to need."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import msgspec

from opusgen.cache import digest, recall, remember, scratch_folder, store
from opusgen.errors import OpusgenError
from opusgen.harness.bundle import device_images
from opusgen.harness.conversions import conversion_errors
from opusgen.harness.rocm import HOW_TO_INSTALL, Rocm, names_rocm, rocm_flags
from opusgen.harness.toolchain import Toolchain, compiler_settings
from opusgen.harness.tools import FOR_AMD, run_tool
from opusgen.precompile.driver import Outcome, plan_of, run_precompiled
from opusgen.precompile.inputs import LISTING_OPTIONS, SEARCH_LIST, contents, prerequisites, unlisted
from opusgen.precompile.leading import joined, leading_passages

# Line tables let a fault name its source line. The remarks carry clang's own count of occupancy.
_REPORTING_FLAGS = ("-gline-tables-only", "-Rpass-analysis=kernel-resource-usage", "-fno-color-diagnostics")
# The driver ignores -MD in a device pass.
_LISTING_FLAGS = tuple(word for option in LISTING_OPTIONS for word in ("-Xclang", option))
_REMARK = re.compile(
    r"(?:^In file included from .*\n){0,200}^.*\[-Rpass-analysis=kernel-resource-usage\]\n(?:^ *\d* \|.*\n)*"
    r"(?:^.*: note: (?:expanded from|\(skipping).*\n(?:^ *\d* \|.*\n)*)*",
    re.MULTILINE,
)
_OCCUPANCY = re.compile(r"Function Name: (\S+)|Occupancy \[waves/SIMD\]: (\d+)")

_HIP_NAME = re.compile(
    r"(?:undeclared identifier|unknown type name) '(threadIdx|blockIdx|blockDim|gridDim|warpSize|dim3|half2?"
    r"|(?:make_)?(?:u?(?:char|short|int|long)|float|double)[1-4]|(?:atomic|hip|HIP_)[A-Z]\w*|__(?!builtin)\w+)'"
)
_NEEDS_ROCM = re.compile(
    rf"{_HIP_NAME.pattern}|\bhip/\w+\.h|math\w*(?:\.h)?:.* call to __host__ function|no libcall available"
    r"|undefined.* symbol: _*(?:ockl|ocml|malloc|free)|__assert_fail"
    r"|undeclared identifier '(?:exp|log|r?sqrt|sin|cos|tan|pow|erf|fmax|fmin|fabs|floor|ceil|print)[h2]?f?'"
)
_MAY_NEED_ROCM = re.compile(
    rf"{_NEEDS_ROCM.pattern}|undeclared identifier|unknown type name|(?:call|reference) to __host__"
    r"|lld: error: undefined|named '\w+' in (?:namespace 'std'|the global namespace)"
)
_CORE_HEADERS = ("-include", "hip/hip_runtime.h", "-include", "hip/hip_fp16.h")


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
    """`output` is a file in the cache. `hip_version` is the major version of the HIP headers, if it needed any.

    Where a wrapper or a configuration file has a say, `plan` has the steps that the `command` came to.
    """

    output: str
    warnings: str
    occupancy: dict[str, int]
    hip_version: int | None
    command: list[str]
    plan: str


class _Attempt(NamedTuple):
    """One run of the compiler. It has no `output` if it failed. `watched` has every file that it depends on."""

    output: bytes | None
    messages: str
    read: list[str]
    watched: set[str]
    rocm_flags: Sequence[str]
    command: list[str]
    plan: str

    @property
    def diagnostics(self) -> str:
        return _REMARK.sub("", SEARCH_LIST.sub("", self.messages))


class TwinCode(NamedTuple):
    """The code object that checks a build's contracts, and the kernels in it that may break one."""

    data: bytes
    kernels_with_rules: set[str]


@dataclass(frozen=True)
class Build:
    """A job, and what came of it. It has a `twin` if that was built at the same time."""

    job: "Job"
    compilation: Compilation
    twin: TwinCode | None = None

    def variant(self, flags: Sequence[str], appended: str = "") -> bytes:
        """As the job's, if the source is still the one that was built."""
        if (self.job.last() or self.job.compile()).output != self.compilation.output:
            raise OpusgenError("it has changed since it was built")
        return self.job.variant(flags, appended)


class Job(NamedTuple):
    """How a code object is made of `source`, or with `link` a program."""

    toolchain: Toolchain
    source: Path
    flags: tuple[str, ...]
    link: tuple[str, ...] | None
    rocm: Rocm | None

    def compile(self) -> Compilation:
        """Run the compiler, unless nothing that went into the last result has changed."""
        last = self.last()
        if last is None:
            return remember(self._key, Compilation, self._compile)
        plan = last.plan and plan_of(last.command, FOR_AMD)
        return last if plan == last.plan else remember((self._key, plan), Compilation, self._compile)

    def last(self) -> Compilation | None:
        """The last result, if no file has changed since. A wrapper may have changed its mind."""
        return recall(self._key, Compilation)

    def variant(self, flags: Sequence[str], appended: str = "") -> bytes:
        """What the same source gives under more flags, with some text `appended` and nothing linked."""
        if appended:
            longer = store("sources", contents(str(self.source)) + f"\n\n{appended}\n".encode(), ".hip")
            flags = [*flags, "-Xclang", "-remap-file", "-Xclang", f"{self.source};{longer}"]
        return Path(self._with_more(flags).compile().output).read_bytes()

    @property
    def _key(self) -> object:
        return self, Path.cwd(), compiler_settings(), __file__

    def _with_more(self, flags: Sequence[str]) -> "Job":
        return self._replace(flags=(*self.flags, *flags), link=None if self.link is None else ())

    def _compile(self) -> tuple[Compilation, set[str | Path]]:
        attempt = self._succeed()
        assert attempt.output is not None
        if self.link is None:
            output = store("objects", _unbundled(attempt.output), ".co")
        else:
            output = store("programs", attempt.output, executable=True)
        plan = ""
        if self.toolchain.is_indirect or any(flag.startswith(("@", "--config")) for flag in self.flags):
            plan = attempt.plan or plan_of(attempt.command, FOR_AMD)
        watched: set[str | Path] = {output, __file__, self.toolchain.program, self.toolchain.clang, *attempt.watched}
        watched.update(re.findall(r'^ "(/.*?)" ', plan, re.MULTILINE))
        hip_version = None
        if self.rocm and attempt.rocm_flags:
            watched.update(self.rocm.libraries.glob("*.bc"))
            hip_version = self.rocm.version[0]
        occupancy = _occupancy(attempt.messages)
        return Compilation(str(output), attempt.diagnostics, occupancy, hip_version, attempt.command, plan), watched

    def _succeed(self) -> _Attempt:
        """ROCm's headers take longer to parse than most kernels take to build, so clang first tries without them."""
        is_refused = not {"-nogpuinc", "-nogpulib"}.isdisjoint(self.flags)
        if is_refused or not self.rocm:
            attempt = self._attempt(())
        elif self._starts_with_rocm() or _wants_rocm(attempt := self._attempt(())):
            attempt = self._with_rocm(rocm_flags(self.rocm, self.toolchain))
        if attempt.output is not None and (errors := self._conversion_errors(attempt)):
            attempt = attempt._replace(output=None, messages=errors)
        if attempt.output is None:
            advice = HOW_TO_INSTALL if not self.rocm and _NEEDS_ROCM.search(attempt.diagnostics) else ""
            if "clang-offload-bundler" in attempt.diagnostics:
                advice = f"Install this clang's own bundler (Debian: clang-tools-{self.toolchain.clang_version})."
            wanted = "code object" if self.link is None else "program"
            raise CompileError(f"{self.toolchain.name} made no {wanted} of {self.source}", attempt.diagnostics, advice)
        return attempt

    def _starts_with_rocm(self) -> bool:
        """Whether the toolchain, the flags or the source's leading includes settle that ROCm is needed."""
        if self.toolchain.own_libraries or names_rocm(self.flags):
            return True
        leading = joined(leading_passages(contents(str(self.source))))
        if leading.is_library and "hip/" not in leading.text:
            return False
        if re.match(r"(?:#include <[\w/.]+>\n)*#include <hip/hip_\w+\.h>", leading.text):
            return True
        flags = (*self.flags, "-iquote", str(self.source.parent), "--offload-device-only", "-E", "-Xclang", "-MG")
        job = self._replace(source=store("sources", leading.text.encode("latin-1"), ".hip"), flags=flags, link=None)

        def preprocess() -> tuple[bool, set[str]]:
            attempt = job._attempt(())
            return _reads_hip(attempt), attempt.watched

        return remember((job, Path.cwd(), compiler_settings()), bool, preprocess)

    def _conversion_errors(self, attempt: _Attempt) -> str:
        def compile_with(flags: Sequence[str]) -> bytes | None:
            return self._with_more(flags)._attempt(attempt.rocm_flags).output

        return conversion_errors(attempt.read, self.flags, self.toolchain.clang_version, compile_with)

    def _with_rocm(self, flags: Sequence[str]) -> _Attempt:
        attempt = self._attempt(flags)
        missing = _HIP_NAME.search(attempt.messages)
        if attempt.output is not None or not missing:
            return attempt
        attempt = self._attempt([*flags, *_CORE_HEADERS])
        note = f"note: <hip/hip_runtime.h> and <hip/hip_fp16.h> were included for {missing[1]}; hipcc would not do so\n"
        return attempt._replace(messages=note * (attempt.output is not None) + attempt.messages)

    def _command(self, rocm_flags: Sequence[str]) -> list[str]:
        compiler = self.toolchain.start(whole_program=self.link is not None, with_rocm=bool(rocm_flags))
        files = ["-x", "hip", str(self.source), *(["-x", "none", *self.link] if self.link else [])]
        unit = f"-cuid={digest(os.fsencode(self.source))}"  # by default it depends on the name of the output
        return [*compiler, *rocm_flags, *_REPORTING_FLAGS, unit, *self.flags, *files]

    def _attempt(self, rocm_flags: Sequence[str]) -> _Attempt:
        with scratch_folder() as scratch:
            output, linked = scratch / "output", scratch / "linked.d"
            listing = [*_LISTING_FLAGS, *([] if self.link is None else ["-Xlinker", f"--dependency-file={linked}"])]
            command = [*self._command(rocm_flags), *listing, "-o", str(output)]
            outcome = _run(command)
            read = prerequisites(outcome.stdout)
            texts = {file: contents(file) for file in read if file not in outcome.precompiled}
            watched = {*read, *outcome.watched, *unlisted(texts, outcome.stderr, self.flags)}
            if linked.is_file():  # the linker names each file again on a line of its own, with no escapes
                watched.update(re.findall(r"^(.+):$", linked.read_text(errors="surrogateescape"), re.MULTILINE))
            made = output.read_bytes() if outcome.status == 0 and output.is_file() and read else None
            return _Attempt(made, outcome.stderr, read, watched, rocm_flags, command, outcome.plan)


def _run(command: Sequence[str]) -> Outcome:
    if outcome := run_precompiled(command, FOR_AMD):
        return outcome
    result = run_tool(command)
    return Outcome(result.returncode, result.stdout, result.stderr, set(), set(), "")


def _reads_hip(attempt: _Attempt) -> bool:
    """A distribution's HIP headers are on every include path, but mean something else without the rest of ROCm."""
    return any(re.search(r"(?:^|/)hip/hip_[^/]*$", file) for file in attempt.read)


def _wants_rocm(attempt: _Attempt) -> bool:
    if _reads_hip(attempt):
        return True
    return attempt.output is None and bool(_MAY_NEED_ROCM.search(attempt.diagnostics))


def _unbundled(output: bytes) -> bytes:
    """hipcc wraps even one code object in a bundle."""
    is_bundle = output.startswith((b"__CLANG", b"CCOB"))
    return device_images(output)[0].data if is_bundle else output


def _occupancy(remarks: str) -> dict[str, int]:
    return {name: int(waves) for (name, _), (_, waves) in pairwise(_OCCUPANCY.findall(remarks)) if name and waves}
