"""Runs AMD GPU machine code in NumPy, many waves at once, and checks it."""

from opusgen.emulator.run.batch_scheduler import emulate

__all__ = ["emulate"]
