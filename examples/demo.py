"""Generates the gfx950 header, builds gemm.hip against it, runs the kernel and checks it against NumPy."""

import sys
from pathlib import Path

import numpy as np

from opusgen.errors import OpusgenError
from opusgen.harness import build

ARCH = "gfx950"
M, N, K = 256, 384, 512
TILE = 128
TOLERANCE = 1e-3  # products of fp16 are exact in fp32, so only the rounding of K sums is left


def main() -> int:
    module = build(Path(__file__).with_name("gemm.hip"), arch=ARCH, flags=[f"-DTILE={TILE}"])
    kernel = module.kernel("gemm")
    mfmas = sorted({instruction.mnemonic for instruction in kernel.instructions if "mfma" in instruction.mnemonic})
    print(f"Generated opus.hpp for {ARCH} and built gemm.hip with {module.toolchain.name}")
    print(f"  {len(kernel.instructions)} instructions, with {', '.join(mfmas)}")
    print(f"  {kernel.resources}")

    random = np.random.default_rng(0)
    a = random.standard_normal((M, K)).astype(np.float16)
    b = random.standard_normal((N, K)).astype(np.float16)
    c = np.full((M, N), np.nan, np.float32)
    result = kernel.launch(grid=(N // TILE, M // TILE), block=256, args=[a, b, c, np.int32(N), np.int32(K)])
    print(f"Ran a {M}x{N}x{K} fp16 GEMM on the {result.backend}")

    error = np.abs(c - a.astype(np.float64) @ b.astype(np.float64).T).max()
    agrees = error < TOLERANCE
    print(f"{'Agrees with' if agrees else 'DIFFERS from'} NumPy: the largest error is {error:.1e}")
    return 0 if agrees else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except OpusgenError as problem:
        sys.exit(str(problem))
