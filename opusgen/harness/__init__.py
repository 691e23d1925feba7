"""Builds HIP kernels and runs them, on an AMD GPU or in the emulator."""
