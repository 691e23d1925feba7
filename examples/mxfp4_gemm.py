"""An MXFP4 GEMM with shuffled scales, for archs with scaled matrix cores: `python examples/mxfp4_gemm.py gfx950`."""

import sys
from collections.abc import Callable
from typing import Any

import ml_dtypes
import numpy as np

from opusgen import dsl
from opusgen.harness.launch import LaunchResult
from opusgen.model import Arch

DEPTH = 256  # values of k in a stage. Their scales take as many columns of a shuffled matrix.


def block_size(arch: Arch) -> int:
    """The side of each workgroup's tile of C."""
    return 4 * arch.wave_size


def scale_order(arch: Arch) -> str:
    """Both orders work on every arch. This one needs no instruction between the load and the product."""
    return "mfma" if arch.has("mfma") else "wmma"


@dsl.kernel
def mxfp4_gemm(
    a: dsl.Matrix[dsl.fp4],
    b: dsl.Matrix[dsl.fp4],
    a_scales: dsl.Matrix[dsl.e8m0],
    b_scales: dsl.Matrix[dsl.e8m0],
    c: dsl.Matrix[dsl.bf16],
    *,
    waves: int = 8,
) -> None:
    """C = A * B^T, with a scale for each 32 values of k. The grid's x goes across C and y down it."""
    block, order = block_size(dsl.target()), scale_order(dsl.target())
    # An unrolled loop has the stages' places as constants, and multiplies A in halves to leave registers for them.
    # The descriptors of tensor DMA would overflow the scalar registers.
    unrolled = not dsl.target().has("tdm")
    height = block // 2 if unrolled else block
    product = dsl.Product(dsl.fp4, height, block, DEPTH, waves=(2, waves // 2), scale_block=32, packed_scales=True)
    a_lds, b_lds = dsl.shared(dsl.fp4, block, DEPTH, count=2), dsl.shared(dsl.fp4, block, DEPTH, count=2)
    a_scales_lds = dsl.shared(dsl.e8m0, block // 32, DEPTH, count=2, arrangement="padded", piece=0)
    b_scales_lds = dsl.shared(dsl.e8m0, block // 32, DEPTH, count=2, arrangement="padded", piece=0)
    row, column = dsl.block_id(1) * block, dsl.block_id(0) * block

    def fetch(stage: object, at: Callable[..., dsl.Matrix], k: object) -> list:
        return [
            dsl.fetch(a_scales_lds[stage], at(a_scales, row // 32, k)),
            dsl.fetch(b_scales_lds[stage], at(b_scales, column // 32, k)),
            dsl.fetch(a_lds[stage], at(a, row, k)),
            dsl.fetch(b_lds[stage], at(b, column, k)),
        ]

    dsl.land(*fetch(0, dsl.Matrix.at, 0))
    dsl.barrier()
    totals = [product.zeros() for _ in range(block // height)]
    k, now = dsl.var(0), dsl.var(0)

    def advance(at: Callable[..., dsl.Matrix], stage: Any) -> None:
        # The next stage is fetched while this one is multiplied.
        fetches = fetch(stage ^ 1, at, k + DEPTH)
        of_b = dsl.load_shuffled(b_scales_lds[stage].T, product.scale_b, order=order)
        right = dsl.load(b_lds[stage].T, product.b)
        for i, total in enumerate(totals):
            of_a = dsl.load_shuffled(a_scales_lds[stage].part(height // 32, DEPTH, i), product.scale_a, order=order)
            left = dsl.load(a_lds[stage].part(height, DEPTH, i), product.a)
            dsl.finish_lds_loads()
            product.mma(total, left, right, of_a, of_b)
        dsl.land(*fetches)
        dsl.barrier()
        k.set(k + DEPTH)
        now.set(stage ^ 1)

    # The main loop fetches whole, aligned tiles and checks nothing.
    fast = dsl.minimum(a.fast_columns(block), b.fast_columns(block))
    fast = dsl.minimum(fast, dsl.minimum(a_scales.fast_columns(block // 32), b_scales.fast_columns(block // 32)))
    with dsl.while_(lambda: k + 2 * DEPTH <= fast):
        advance(dsl.Matrix.fast_at, 0 if unrolled else now)
        if unrolled:
            with dsl.if_(k + 2 * DEPTH > fast):
                dsl.break_()
            advance(dsl.Matrix.fast_at, 1)

    # This one takes the rest.
    with dsl.while_(lambda: k < a.columns):
        advance(dsl.Matrix.at, now)

    for i, total in enumerate(totals):
        dsl.store(c.at(row + i * height, column), total)


def matmul(
    a: np.ndarray, b: np.ndarray, a_scales: np.ndarray, b_scales: np.ndarray, arch: str, **options: Any
) -> tuple[np.ndarray, LaunchResult]:
    """a @ b.T, and the launch's result. a and b are bytes of two values, and their scales are not yet shuffled."""
    c, block = np.empty((len(a), len(b)), ml_dtypes.bfloat16), block_size(dsl.target(arch))
    scales = [dsl.shuffle_scales(each, scale_order(dsl.target(arch))) for each in (a_scales, b_scales)]
    grid = (-(-len(b) // block), -(-len(a) // block))
    return c, mxfp4_gemm.launch(grid, [a, b, *scales, c], arch=arch, **options)


def random_operand(rows: int, k: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Packed values, their scales, and the numbers that they stand for."""
    rng = np.random.default_rng(rows)
    values = rng.uniform(-6, 6, (rows, k)).astype(ml_dtypes.float4_e2m1fn).astype(float)
    scales = 2.0 ** rng.integers(-2, 3, (rows, -(-k // 32)))
    numbers = values * scales.repeat(32, axis=1)[:, :k]
    return dsl.fp4.pack(values), scales.astype(ml_dtypes.float8_e8m0fnu), numbers


if __name__ == "__main__":
    arch = sys.argv[1] if len(sys.argv) > 1 else "gfx950"
    if not dsl.has_product(arch, dsl.fp4, scale_block=32):
        print(f"{arch} has no scaled matrix instruction for fp4")
        sys.exit()
    (a, a_scales, left), (b, b_scales, right) = random_operand(300, 864), random_operand(200, 864)
    c, _ = matmul(a, b, a_scales, b_scales, arch)
    np.testing.assert_allclose(c.astype(float), left @ right.T, rtol=2**-8)
    print(f"MXFP4 on {arch} agrees with NumPy")
