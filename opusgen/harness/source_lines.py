"""Maps instruction addresses to the line of the user's source that they came from."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import msgspec

from opusgen.harness.tools import llvm_tool, tool_output

_LIBRARY_FOLDERS = {"opus", "hip", "amd_detail"}
_LIBRARY_FILES = ("__clang_hip_", "without_rocm.", "with_rocm.")


class SourceLine(NamedTuple):
    """A line of a source file, counted from 1."""

    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file.removeprefix(f'{Path.cwd()}/')}:{self.line}"

    @property
    def in_library(self) -> bool:
        """Whether it lies in a header of opus or HIP."""
        path = Path(self.file)
        is_header = path.suffix in (".h", ".hpp")
        return is_header and (path.parent.name in _LIBRARY_FOLDERS or path.name.startswith(_LIBRARY_FILES))


class _Frame(msgspec.Struct, rename="pascal"):
    file_name: str
    line: int


class _Answer(msgspec.Struct, rename="pascal"):
    address: str
    symbol: list[_Frame] = []


def find_source_lines(code_object: Path, addresses: Iterable[int]) -> dict[int, SourceLine]:
    """For each address, the innermost inlined frame that lies outside the opus and HIP headers."""
    command = [str(llvm_tool("llvm-symbolizer")), f"--obj={code_object}", "--output-style=JSON", "--functions=none"]
    output = tool_output([*command, "--no-debuginfod"], stdin="".join(f"{address:#x}\n" for address in addresses))
    lines = {}
    for answer in msgspec.json.Decoder(_Answer).decode_lines(output):
        if frames := [SourceLine(frame.file_name, frame.line) for frame in answer.symbol if frame.line]:
            lines[int(answer.address, 16)] = next((frame for frame in frames if not frame.in_library), frames[-1])
    return lines
