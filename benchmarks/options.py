"""What every benchmark is told."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Options:
    reference: Path | None
    """The folder that holds AMD's opus/opus.hpp, if it is at hand."""
    cxx: str | None
    repeats: int
    keyword: str
    """Only inputs whose name contains this."""
    triton: str
    """The Python interpreter in which to look for Triton."""
