"""Chooses the compiler for an arch, and knows its command line."""

import functools
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

import msgspec

from opusgen.cache import CacheError, remember, scratch_folder
from opusgen.errors import OpusgenError
from opusgen.harness.tools import installed, llvm_tool, run_tool, search_folders

OLDEST_CLANG = 19

# Left alone, hipcc hands the job to nvcc wherever it finds one.
COMPILER_ENVIRONMENT = {"HIP_PLATFORM": "amd"}

_SETTINGS = ("HIP", "ROCM", "CPATH", "CPLUS_INCLUDE_PATH", "CCC_OVERRIDE_OPTIONS", "DEVICE_LIB_PATH")

_PRELUDE = Path(__file__).resolve().with_name("without_rocm.hpp")
_WITHOUT_ROCM = ("-nogpulib", "-nogpuinc", "-D__HIPCC_RTC__", "-include", str(_PRELUDE))

# One arch needs no bundle, and conda-forge's clang comes without the bundler.
_UNBUNDLED = ("--offload-device-only", "--no-gpu-bundle-output")


class Toolchain(msgspec.Struct, frozen=True):
    """A compiler that has been seen to build for one arch. `command` lacks only the files and the user's flags."""

    command: tuple[str, ...]
    clang_version: int
    identity: str

    @property
    def program(self) -> Path:
        return Path(self.command[0])

    @property
    def lacks_rocm(self) -> bool:
        return str(_PRELUDE) in self.command

    @property
    def name(self) -> str:
        return f"{self.program.name} (clang {self.clang_version})"


class _Verdict(msgspec.Struct, frozen=True):
    toolchain: Toolchain | None = None
    objection: str = ""


def compiler_settings() -> tuple[tuple[str, str], ...]:
    """The environment variables that change what a compiler does."""
    return tuple(sorted((name, os.environ[name]) for name in os.environ if name.startswith(_SETTINGS)))


def find_toolchain(arch: str, cxx: str | Path | None = None) -> Toolchain:
    """`cxx` or OPUSGEN_CXX if given; else a hipcc that can build for `arch`; else the newest clang that can."""
    return _find(arch, str(cxx or os.environ.get("OPUSGEN_CXX", "")), search_folders(), compiler_settings())


@functools.cache
def _find(arch: str, cxx: str, folders: tuple[Path, ...], settings: object) -> Toolchain:
    objections = []
    for program in [locate_compiler(cxx, folders)] if cxx else _candidates(folders):
        key = (program, arch, folders, settings, _WITHOUT_ROCM, _UNBUNDLED)
        try:
            verdict = remember(key, _Verdict, functools.partial(_try, program, arch))
        except CacheError:
            raise
        except OpusgenError as error:  # not remembered, since a failed build may be a passing accident
            verdict = _Verdict(objection=str(error))
        if verdict.toolchain:
            return verdict.toolchain
        objections.append(f"\n  {program}: {verdict.objection}")
    raise OpusgenError(
        f"found no compiler for {arch}; install ROCm or clang 22 (Debian: clang-22 lld-22 llvm-22), "
        f"or name one in OPUSGEN_CXX{''.join(objections)}"
    )


def locate_compiler(cxx: str, folders: tuple[Path, ...]) -> Path:
    program = shutil.which(cxx, path=os.pathsep.join(map(str, folders)))
    if not program:
        raise OpusgenError(f"found no compiler called '{cxx}'; name a hipcc or clang++ on PATH, or give its path")
    return Path(program).absolute()


def _candidates(folders: tuple[Path, ...]) -> Iterator[Path]:
    yield from installed("hipcc", folders)
    yield from installed("clang++", folders)


def _try(program: Path, arch: str) -> tuple[_Verdict, list[Path]]:
    """Build an empty kernel. Also names the files whose change would call for another try."""
    target = [f"--offload-arch={arch}", *(["-mcode-object-version=6"] if arch.endswith("-generic") else [])]
    is_hipcc = "hipcc" in program.name
    # Without a target hipcc asks the machine's GPUs for one, even to print its version.
    banner = run_tool([program, "--version", *(target[:1] if is_hipcc else [])], env=COMPILER_ENVIRONMENT).stdout
    version = re.search(r"clang version (\d+).*", banner)
    homes = [Path(home) for home in re.findall(r"^InstalledDir: (.*)", banner, re.MULTILINE)]
    watched = [program, *homes]
    if not version:
        return _Verdict(objection="it does not run clang"), watched
    if int(version[1]) < OLDEST_CLANG:
        return _Verdict(objection=f"clang {version[1]} is older than {OLDEST_CLANG}"), watched

    # conda-forge ships lld apart from clang, and any recent one links these objects.
    linker = [] if any((home / "lld").exists() for home in homes) else [f"-B{llvm_tool('ld.lld').resolve().parent}"]
    common = (str(program), *(["--genco"] if is_hipcc else _UNBUNDLED), *target, *linker, "-O3", "-std=c++17")
    identity = f"{version[0]} {[path.stat().st_mtime_ns for path in watched if path.exists()]}"
    with scratch_folder() as scratch:
        (scratch / "empty.hip").write_text("__global__ void empty() {}\n")
        for rocm in [(), _WITHOUT_ROCM] if is_hipcc else [_WITHOUT_ROCM]:
            files = ["-x", "hip", str(scratch / "empty.hip"), "-o", str(scratch / "empty.co")]
            result = run_tool([*common, *rocm, *files], env=COMPILER_ENVIRONMENT)
            if result.returncode == 0:
                return _Verdict(Toolchain((*common, *rocm), int(version[1]), identity)), watched
    errors = re.findall(r"error: (.*)", result.stderr) or [f"exit status {result.returncode}"]
    raise OpusgenError(errors[0])
