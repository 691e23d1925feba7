"""Chooses the compiler for an arch, and knows its command line."""

import functools
import os
import re
import shutil
from pathlib import Path

import msgspec
from msgspec.structs import replace

from opusgen.cache import CacheError, remember, scratch_folder
from opusgen.errors import OpusgenError
from opusgen.harness.tools import INSTALL_ADVICE, installed, llvm_tool, run_tool, search_folders
from opusgen.model import Arch, Model

OLDEST_CLANG = 19
_USUAL_CLANG = 22  # which the errors advise

_BUNDLER = "clang-offload-bundler"
_PRELUDE = Path(__file__).resolve().with_name("without_rocm.hpp")
_WITHOUT_ROCM = ("-nogpulib", "-nogpuinc", "-mprintf-kind=buffered", "-include", str(_PRELUDE))

# Prefixes of the environment variables that clang, hipcc or the linker reads.
_SETTINGS = (
    *("HIP", "ROCM", "DEVICE_LIB_PATH", "CLANG_", "CCC_", "COMPILER_PATH", "SOURCE_DATE_EPOCH"),
    "OPUSGEN_PRECOMPILE",
    *("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "LD_RUN_PATH"),
)


class Toolchain(msgspec.Struct, frozen=True):
    """A compiler that has been seen to build for one arch.

    `driver` is the program with its target and options. `banner` is its answer to --version.
    A hipcc that brings its own ROCm has `own_headers` and `own_libraries`.
    """

    driver: tuple[str, ...]
    processor: str
    banner: str
    own_headers: str = ""
    own_libraries: tuple[str, ...] = ()

    @property
    def program(self) -> Path:
        """The clang++ or hipcc, or whatever stands in front of one."""
        return Path(self.driver[0])

    @property
    def clang(self) -> Path:
        """The clang++ that does the work."""
        home = re.search(r"^InstalledDir: (.*)", self.banner, re.MULTILINE)
        return Path(home[1], "clang++") if home else self.program

    @property
    def is_hipcc(self) -> bool:
        """Whether `program` is ROCm's driver."""
        return "hipcc" in self.program.name

    @property
    def clang_version(self) -> int:
        """Its major version, or 0 if the program does not run clang."""
        version = re.search(r"clang version (\d+)", self.banner)
        return int(version[1]) if version else 0

    @property
    def is_wrapped(self) -> bool:
        """Whether `program` only stands in front of clang, which it may exchange for another at any time."""
        return self.program.resolve() != self.clang.resolve()

    @property
    def is_indirect(self) -> bool:
        """Whether a wrapper or a configuration file may change a build without any change to the command."""
        return self.is_wrapped or "Configuration file:" in self.banner

    @property
    def command(self) -> tuple[str, ...]:
        """What makes a code object of a source that needs none of ROCm. It lacks only the files."""
        return self.start(whole_program=False, with_rocm=False)

    def start(self, *, whole_program: bool, with_rocm: bool) -> tuple[str, ...]:
        """The start of a command line."""
        bare = () if with_rocm or self.own_libraries else _WITHOUT_ROCM
        if whole_program:
            # A bundler comes in a package apart from clang, and another version's may do.
            bundler = () if (self.clang.parent / _BUNDLER).exists() else (f"-B{llvm_tool(_BUNDLER).resolve().parent}",)
            return (*self.driver, *bundler, "--no-offload-new-driver", "-no-hip-rt", *bare)
        device_only = ("--genco",) if self.is_hipcc else ("--offload-device-only", "--no-gpu-bundle-output")
        return (*self.driver, *device_only, "-DOPUS_HOST_INDEPENDENT", *bare, *(["-D__HIPCC_RTC__"] if bare else []))

    @property
    def name(self) -> str:
        """As a message shows it."""
        return f"{self.program.name} (clang {self.clang_version})"


class _Verdict(msgspec.Struct, frozen=True):
    toolchain: Toolchain | None = None
    objection: str = ""


def compiler_settings() -> tuple[tuple[str, str], ...]:
    """The environment variables that change what a compiler does."""
    return tuple(sorted((name, os.environ[name]) for name in os.environ if name.startswith(_SETTINGS)))


def find_toolchain(arch: str, cxx: str | Path | None = None) -> Toolchain:
    """`cxx` or OPUSGEN_CXX if given; else a hipcc that can build for `arch`; else the newest clang that can."""
    search = (arch, str(cxx or os.environ.get("OPUSGEN_CXX", "")), search_folders(), compiler_settings())
    toolchain = _find(*search)
    return _find.__wrapped__(*search) if toolchain.is_wrapped and not toolchain.is_hipcc else toolchain


def toolchain_for(model: Model, arch: Arch, cxx: str | Path | None = None, modes: str = "") -> tuple[Toolchain, str]:
    """The arch's own toolchain, or else an ancestor's that tells the header the arch's name, and a note that says so.

    `modes` is what follows the name, as in `:xnack-`.
    """
    try:
        return find_toolchain(arch.name + modes, cxx), ""
    except OpusgenError as error:
        refusal = error
    ancestor = arch
    while ancestor.parent and f"'{arch.name}" in str(refusal):  # clang quotes a target that it does not know
        ancestor = model.archs[ancestor.parent]
        try:
            toolchain = find_toolchain(ancestor.name + modes, cxx)
        except OpusgenError:
            continue
        if toolchain.clang_version < arch.since_clang:
            break  # a later clang knows it
        return _standing_in(toolchain, arch, ancestor)
    if arch.since_clang > _USUAL_CLANG:
        raise OpusgenError(
            f"found no compiler for {arch.name}, which needs clang {arch.since_clang}; install that (in a checkout: "
            f"scripts/install-clang.sh {arch.since_clang}), or name it in --cxx or OPUSGEN_CXX"
            + "".join(str(refusal).partition("\n")[1:])
        )
    raise refusal


def locate_compiler(cxx: str, folders: tuple[Path, ...]) -> Path:
    """The program that the user calls `cxx`."""
    program = shutil.which(cxx, path=os.pathsep.join(map(str, folders)))
    if not program:
        raise OpusgenError(f"found no compiler called '{cxx}'; name a hipcc or clang++ on PATH, or give its path")
    return Path(program).absolute()


def identify(program: Path, arch: str) -> Toolchain:
    """What `program` says of itself, before any build has been tried with it."""
    # Without a target hipcc asks the machine's GPUs for one, even to print its version.
    target = [f"--offload-arch={arch}"] * ("hipcc" in program.name)
    return Toolchain((str(program),), arch.partition(":")[0], run_tool([program, "--version", *target]).stdout)


@functools.cache
def _find(arch: str, cxx: str, folders: tuple[Path, ...], settings: object) -> Toolchain:
    objections = []
    found = (program for name in ("hipcc", "clang++") for program in installed(name, folders))
    for program in [locate_compiler(cxx, folders)] if cxx else found:
        key, attempt = (program, arch, folders, settings, __file__), functools.partial(_try, program, arch)
        try:
            verdict = remember(key, _Verdict, attempt)
            # Another compiler may now stand behind the same wrapper.
            if verdict.toolchain.is_wrapped if verdict.toolchain else cxx:
                banner = identify(program, arch).banner
                if not verdict.toolchain or banner != verdict.toolchain.banner:
                    verdict = remember((key, banner), _Verdict, attempt)
        except CacheError:
            raise
        except OpusgenError as error:  # not remembered, since a failed build may be a passing accident
            verdict = _Verdict(objection=str(error))
        if verdict.toolchain:
            return verdict.toolchain
        objections.append(f"\n  {program}: {verdict.objection}")
    raise OpusgenError(
        f"found no compiler for {arch}; {INSTALL_ADVICE}, or name one in OPUSGEN_CXX{''.join(objections)}"
    )


def _try(program: Path, arch: str) -> tuple[_Verdict, list[Path]]:
    """Build an empty kernel. Also names the files whose change would call for another try."""
    bare = identify(program, arch)
    version, home = bare.clang_version, bare.clang.parent
    if not version:
        return _Verdict(objection="it does not run clang"), [program]
    watched = [program, home, Path(__file__)]
    if version < OLDEST_CLANG:
        return _Verdict(objection=f"clang {version} is older than {OLDEST_CLANG}"), watched

    target = [f"--offload-arch={arch}", *["-mcode-object-version=6"] * bare.processor.endswith("-generic")]
    # conda-forge ships lld apart from clang, and any recent one links these objects.
    linker = [] if (home / "lld").exists() else [f"-B{llvm_tool('ld.lld').resolve().parent}"]
    toolchain = replace(bare, driver=(str(program), *target, *linker, "-O3", "-std=c++17"))
    with scratch_folder() as scratch:
        (scratch / "empty.hip").write_text("__global__ void empty() {}\n")
        files = ["-x", "hip", str(scratch / "empty.hip"), "-o", str(scratch / "empty.co")]
        if toolchain.is_hipcc:
            result = run_tool([*toolchain.driver, "--genco", "-v", *files])
            libraries = re.findall(r'-mlink-builtin-bitcode "?(.*?)/ocml\.bc', result.stderr)
            if result.returncode == 0 and libraries:
                headers = re.search(r"Found HIP installation: (.*), version", result.stderr)
                own = str(Path(headers[1], "include").absolute()) if headers else ""
                return _Verdict(replace(toolchain, own_headers=own, own_libraries=tuple(libraries))), watched
        result = run_tool([*toolchain.command, *files])
    if result.returncode:
        raise OpusgenError([*re.findall(r"error: (.*)", result.stderr), f"exit status {result.returncode}"][0])
    return _Verdict(toolchain), watched


def _standing_in(toolchain: Toolchain, arch: Arch, ancestor: Arch) -> tuple[Toolchain, str]:
    unknown = f"{toolchain.name} does not know {arch.name}"
    unlike = sorted(arch.features ^ ancestor.features) + ["wave_sizes"] * (arch.wave_sizes != ancestor.wave_sizes)
    if unlike:
        raise OpusgenError(
            f"{unknown}, and {ancestor.name} cannot stand in, as they differ in {', '.join(unlike)}. Name a compiler "
            "that knows it in --cxx or OPUSGEN_CXX; until then, build, archs, list, select, show, diff and report work"
        )
    driver = (*toolchain.driver, f"-U__{ancestor.identifier}__", f"-D__{arch.identifier}__")
    note = f"note: {unknown}, so the code is {ancestor.name}'s, on {arch.name}'s header and for the emulator only"
    if arch.lds_bytes > ancestor.lds_bytes:
        note += f"; LDS past {ancestor.lds_bytes} bytes must be dynamic"
    return replace(toolchain, driver=driver), f"{note}\n"
