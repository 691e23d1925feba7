"""Finds HIP's headers and ROCm's device libraries, and gives the flags with which any clang uses them."""

import functools
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from opusgen.cache import remember, scratch_folder, store_folder
from opusgen.errors import OpusgenError
from opusgen.harness.toolchain import Toolchain
from opusgen.harness.tools import CHECKOUT_TOOLCHAIN, tool_output

HOW_TO_INSTALL = (
    "This needs HIP's headers and ROCm's device libraries, which were not found. On Debian or Ubuntu, run\n"
    "    sudo apt-get install libamdhip64-dev rocm-device-libs\n"
    "or install ROCm and name its folder in ROCM_PATH. To do without them, include opus/hip_minimal.hpp, and use "
    "opus::thread_id_x(), opus::sync_threads(), and the shuffles and maths of opus/wave.hpp."
)

_PRELUDE = Path(__file__).resolve().with_name("with_rocm.hpp")
_SYSTEM = Path("/usr")
_USUAL_ROOTS = (Path("/opt/rocm"), Path(sys.prefix), CHECKOUT_TOOLCHAIN / "hip/usr", Path("/usr/local"), _SYSTEM)
_LIBRARY_PARENTS = (".", "lib", "lib/*", "lib*/llvm*/lib/clang/*", "lib*/llvm*/lib/clang/*/lib", "lib*/clang/*")
_ROOT_FLAG = re.compile(r"--(?:rocm|hip)-path=(.*)")
_LIBRARY_FLAG = re.compile(r"--(?:rocm|hip)-device-lib-path=(.*)")


class Rocm(NamedTuple):
    """`root` holds include/hip, and `libraries` holds ocml.bc. They may come from two installations."""

    root: Path
    libraries: Path

    @property
    def version(self) -> tuple[int, ...]:
        """The headers' major and minor version."""
        text = (self.root / "include/hip/hip_version.h").read_text(errors="replace")
        return tuple(map(int, re.findall(r"#define HIP_VERSION_(?:MAJOR|MINOR)\s+(\d+)", text))) or (0, 0)


def names_rocm(flags: Sequence[str]) -> bool:
    """Whether the user's flags ask for a ROCm of their choice."""
    return bool(_stated(_ROOT_FLAG, flags) or _stated(_LIBRARY_FLAG, flags))


def find_rocm(toolchain: Toolchain, flags: Sequence[str]) -> Rocm | None:
    """The first headers and the first libraries: in `flags`, a hipcc's own, in the environment, in the usual places."""
    stated = _stated(_ROOT_FLAG, flags)
    if stated and not any(map(_has_headers, stated)):
        raise OpusgenError(f"the flags name {stated[0]} as ROCm's folder, but it has no include/hip/hip_version.h")
    own = [Path(toolchain.own_headers).parent] if toolchain.own_headers else []
    compiler = toolchain.clang.resolve().parents[1:4]  # ROCm keeps its clang in llvm/bin or lib/llvm/bin
    roots = [*stated, *own, *_from_environment("HIP_PATH", "ROCM_PATH", "CONDA_PREFIX")]
    roots += [*(folder for folder in compiler if not folder.is_relative_to(_SYSTEM)), *_USUAL_ROOTS]
    folders = [*_stated(_LIBRARY_FLAG, flags), *_library_folders(*stated), *map(Path, toolchain.own_libraries)]
    folders += [*_from_environment("HIP_DEVICE_LIB_PATH"), *_library_folders(*roots)]
    root = next(filter(_has_headers, roots), None)
    libraries = next((folder for folder in folders if (folder / "ocml.bc").is_file()), None)
    return Rocm(root, libraries) if root and libraries else None


def rocm_flags(rocm: Rocm, toolchain: Toolchain) -> list[str]:
    """What goes before the user's flags."""
    version = ".".join(map(str, rocm.version))
    flags = [f"--hip-path={rocm.root}", f"--hip-version={version}", "-include", str(_PRELUDE)]
    flags.append(f"--rocm-device-lib-path={_completed(rocm.libraries, toolchain)}")
    if rocm.root != _SYSTEM:  # clang looks there last, so a distribution's HIP would hide it
        flags += ["-isystem", str(rocm.root / "include")]
    return flags


def _stated(option: re.Pattern[str], flags: Sequence[str]) -> list[Path]:
    return [Path(match[1]).absolute() for match in map(option.fullmatch, reversed(flags)) if match]


def _from_environment(*names: str) -> list[Path]:
    return [Path(os.environ[name]).absolute() for name in names if os.environ.get(name)]


def _has_headers(root: Path) -> bool:
    return (root / "include/hip/hip_version.h").is_file()


def _library_folders(*roots: Path) -> list[Path]:
    return [folder for root in roots if root.is_dir() for folder in _libraries_below(root, root.stat().st_mtime_ns)]


@functools.cache
def _libraries_below(root: Path, _changed: int) -> list[Path]:
    patterns = [str(Path(parent, "amdgcn/bitcode")) for parent in _LIBRARY_PARENTS]
    return [folder for pattern in patterns for folder in sorted(root.glob(pattern))]


def _completed(libraries: Path, toolchain: Toolchain) -> Path:
    """The libraries, or a copy with the files that a newer arch or clang asks for. Each holds only a number."""
    isa = toolchain.processor.removeprefix("gfx")
    # LLVM's numbering: gfx90a is 9010, and gfx10-3-generic is 10300.
    parts = [*isa.split("-")[:-1], "0", "0"] if "-" in isa else [isa[:-2], isa[-2], isa[-1]]
    number = int(parts[0]) * 1000 + int(parts[1], 16) * 100 + int(parts[2], 16)
    constant = "@__oclc_{} = linkonce_odr hidden addrspace(4) constant {}\n".format
    wanted = {
        f"oclc_isa_version_{isa}.bc": constant("ISA_version", f"i32 {number}"),
        # Libraries this old also read a switch whose file clang no longer links.
        "oclc_abi_version_600.bc": constant("ABI_version", "i32 600") + constant("daz_opt", "i8 0"),
    }
    missing = {name: text for name, text in wanted.items() if not (libraries / name).is_file()}
    if not missing:
        return libraries

    def complete() -> tuple[str, list[Path]]:
        command = [str(toolchain.clang), "--target=amdgcn-amd-amdhsa", "-nogpulib", "-x", "ir", "-emit-llvm", "-c", "-"]
        originals = list(libraries.glob("*.bc"))
        with scratch_folder() as scratch:
            for name, text in missing.items():
                tool_output([*command, "-o", scratch / name], stdin=text)
            files = {file.name: file.read_bytes() for file in (*originals, *scratch.iterdir())}
        folder = store_folder("libraries", files)
        return str(folder), [libraries, *originals, *(folder / name for name in files)]

    return Path(remember((libraries, missing, toolchain.banner), str, complete))
