"""Builds HIP kernels and runs them, on an AMD GPU or in the emulator."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from opusgen.harness.arguments import Raw, Strided
    from opusgen.harness.builder import Program, build, build_program, build_source
    from opusgen.harness.compiler import CompileError
    from opusgen.harness.faults import KernelFault, UnsupportedInstruction
    from opusgen.harness.launch import LaunchResult, Statistics
    from opusgen.harness.loader import load
    from opusgen.harness.module import Kernel, Module
    from opusgen.harness.spills import SpillWarning

__all__ = [
    "CompileError",
    "Kernel",
    "KernelFault",
    "LaunchResult",
    "Module",
    "Program",
    "Raw",
    "SpillWarning",
    "Statistics",
    "Strided",
    "UnsupportedInstruction",
    "build",
    "build_program",
    "build_source",
    "load",
]

_HOMES = ("builder", "compiler", "arguments", "faults", "launch", "loader", "module", "spills")

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Most of these need NumPy, which `opusgen run` loads only once the compiler has started."""
        for home in _HOMES if name in __all__ else ():
            if found := getattr(importlib.import_module(f"{__name__}.{home}"), name, None):
                globals()[name] = found
                return found
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
