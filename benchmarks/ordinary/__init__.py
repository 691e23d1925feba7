"""Ordinary kernels, with problems for them, by which the emulator is compared with an earlier version of itself."""
