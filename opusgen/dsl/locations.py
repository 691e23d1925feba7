"""Finds the user's Python line, for errors and for the comments that the emitted code keeps."""

import linecache
import sys
from pathlib import Path
from types import FrameType

from opusgen.errors import OpusgenError
from opusgen.harness.source_lines import SourceLine

_PACKAGE = str(Path(__file__).parent)


class KernelError(OpusgenError):
    """A mistake in a kernel. `source` is its Python line."""

    def __init__(self, problem: str, source: SourceLine | None = None) -> None:
        self.problem = problem
        self.source = source or line_of(user_frame())
        super().__init__(problem, self.source)

    def __str__(self) -> str:
        code = linecache.getline(*self.source).strip()
        return f"{self.source}: {self.problem}" + (f"\n    {code}" if code else "")


def user_frame() -> FrameType:
    """The innermost caller outside this package."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_code.co_filename.rpartition("/")[0] == _PACKAGE:
        frame = frame.f_back
    return frame


def line_of(frame: FrameType) -> SourceLine:
    """The file and line that a frame has reached."""
    return SourceLine(frame.f_code.co_filename, frame.f_lineno)


def remarks_above(source: SourceLine) -> list[str]:
    """The comment lines right above a line, after an empty string if a blank line comes before them."""
    remarks: list[str] = []
    for number in range(source.line - 1, 0, -1):
        line = linecache.getline(source.file, number)
        if line.lstrip().startswith("#"):
            remarks.insert(0, line.lstrip()[1:].strip())
        else:
            return ["", *remarks] if line.isspace() else remarks
    return remarks
