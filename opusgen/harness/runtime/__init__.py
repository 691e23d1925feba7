"""A stand-in for the HIP runtime, on which a whole program runs with its kernels in the emulator."""
