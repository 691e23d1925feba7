"""Runs AMD GPU machine code in NumPy, many waves at once, and checks it."""

from opusgen.emulator.dispatch import run

__all__ = ["run"]
