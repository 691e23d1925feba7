"""Builds HIP kernels and runs them, on an AMD GPU or in the emulator."""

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
