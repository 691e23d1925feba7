"""Finds and runs the LLVM programs that the harness needs."""

import functools
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from opusgen.errors import OpusgenError
from opusgen.processes import Finished, run_program

CHECKOUT_TOOLCHAIN = Path(__file__).resolve().parents[2] / ".toolchain"
FOR_AMD = {"HIP_PLATFORM": "amd"}
"""Without this in its environment, hipcc hands the job to nvcc wherever it finds one."""
INSTALL_ADVICE = "install ROCm or clang 22 (Debian: sudo apt-get install clang-22 clang-tools-22 lld-22 llvm-22)"


def search_folders() -> tuple[Path, ...]:
    """Where programs are looked for, in order: PATH, the checkout's own toolchain, ROCm."""
    rocm = Path(os.environ.get("ROCM_PATH", "/opt/rocm"))
    return (
        *map(Path, filter(None, os.get_exec_path())),
        CHECKOUT_TOOLCHAIN / "bin",
        rocm / "bin",
        rocm / "llvm" / "bin",
    )


@functools.cache
def installed(name: str, folders: tuple[Path, ...]) -> list[Path]:
    """Every program called `name` or `name-<version>` in `folders`, each once, newest first."""
    spelling = re.compile(re.escape(name) + r"(-\d+)?")
    found: dict[Path, Path] = {}
    for folder in folders:
        for path in (folder / each for each in sorted(filter(spelling.fullmatch, _names_in(folder)), reverse=True)):
            if path.is_file() and os.access(path, os.X_OK):
                found.setdefault(path.resolve(), path)
    return sorted(found.values(), key=_major_version, reverse=True) if len(found) > 1 else list(found.values())


def run_tool(command: Sequence[str | Path], *, stdin: str = "", env: Mapping[str, str] | None = None) -> Finished:
    """Run a program to its end. `env` adds to this process's environment."""
    return run_program(command, stdin=stdin, env={**FOR_AMD, **(env or {})})


def tool_output(command: Sequence[str | Path], *, stdin: str = "") -> str:
    """What a program prints. Its failure is an error."""
    result = run_tool(command, stdin=stdin)
    if result.returncode:
        raise OpusgenError(f"{command[0]} failed:\n{result.stderr.strip()}")
    return result.stdout


def llvm_tool(name: str) -> Path:
    """The newest installed `name`, such as llvm-objdump: a newer one reads all that an older one does."""
    candidates = installed(name, search_folders())
    if not candidates:
        raise OpusgenError(f"found no {name}; {INSTALL_ADVICE}")
    return candidates[0]


def _names_in(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)  # noqa: PTH208 - a Path for each of thousands of programs is slow
    except OSError:
        return []


def _major_version(program: Path) -> int:
    version = re.search(r"-(\d+)$", program.name) or re.search(r"(\d+)\.\d+", run_tool([program, "--version"]).stdout)
    return int(version[1]) if version else 0
