"""A GEMM with a pipeline of any depth, for every arch with matrix cores: `python examples/deep_gemm.py gfx950`."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from opusgen import dsl
from opusgen.harness.launch import LaunchResult

T = dsl.TypeParameter("dtype", dsl.bf16)
BLOCK = 128  # the side of each workgroup's tile of C


@dsl.kernel
def deep_gemm(a: dsl.Matrix[T], b: dsl.Matrix[T], c: dsl.Matrix[T], *, stages: int = 3, waves: int = 4) -> None:
    """C = A * B^T, with the grid's x across the columns of C and y down its rows."""
    depth = 64 if stages * 2 * BLOCK * 64 * a.dtype.bits // 8 <= dsl.target().lds_bytes else 32
    step = 16 if dsl.target().has("wmma_rdna3") else 32  # its operands take twice the registers
    product = dsl.Product(a.dtype, BLOCK, BLOCK, step, waves=(2, waves // 2))
    a_lds = dsl.shared(a.dtype, BLOCK, depth, count=stages)
    b_lds = dsl.shared(a.dtype, BLOCK, depth, count=stages)
    row, column = dsl.block_id(1) * BLOCK, dsl.block_id(0) * BLOCK

    def fetch(stage: object, at: Callable[..., dsl.Matrix], k: object) -> list:
        return [dsl.fetch(a_lds[stage], at(a, row, k)), dsl.fetch(b_lds[stage], at(b, column, k))]

    # One stage is being multiplied and the next must have arrived. The others may be on their way.
    for stage in range(stages - 1):
        dsl.land(*fetch(stage, dsl.Matrix.at, stage * depth), in_flight=stages - 2)
    dsl.barrier()
    total, k, now, free = product.zeros(), dsl.var(0), dsl.var(0), dsl.var(stages - 1)

    def advance(at: Callable[..., dsl.Matrix]) -> None:
        newest = fetch(free, at, k + (stages - 1) * depth)
        for part in range(depth // step):
            left = dsl.load(a_lds[now].part(BLOCK, step, 0, part), product.a)
            right = dsl.load(b_lds[now].part(BLOCK, step, 0, part).T, product.b)
            dsl.finish_lds_loads()
            product.mma(total, left, right)
        dsl.land(*newest, in_flight=stages - 2)
        dsl.barrier()
        k.set(k + depth)
        free.set(now)
        now.set(dsl.where(now == stages - 1, 0, now + 1))

    # The main loop fetches whole, aligned tiles and checks nothing.
    fast = dsl.minimum(a.fast_columns(BLOCK), b.fast_columns(BLOCK))
    with dsl.while_(lambda: k + stages * depth <= fast):
        advance(dsl.Matrix.fast_at)

    # This one takes the rest.
    with dsl.while_(lambda: k < a.columns):
        advance(dsl.Matrix.at)

    dsl.store(c.at(row, column), total)


def matmul(a: np.ndarray, b: np.ndarray, arch: str, stages: int = 3, **options: Any) -> tuple[np.ndarray, LaunchResult]:
    """a @ b.T, and the launch's result."""
    c, grid = np.empty((len(a), len(b)), a.dtype), (-(-len(b) // BLOCK), -(-len(a) // BLOCK))
    return c, deep_gemm.using(stages=stages).launch(grid, [a, b, c], arch=arch, **options)


if __name__ == "__main__":
    arch = sys.argv[1] if len(sys.argv) > 1 else "gfx950"
    a, b = (np.random.default_rng(rows).integers(-4, 5, (rows, 456)) for rows in (150, 200))
    bf16 = dsl.bf16.numpy(arch)
    c, _ = matmul(a.astype(bf16), b.astype(bf16), arch, exact="--exact" in sys.argv)
    np.testing.assert_allclose(c.astype(float), a @ b.T, rtol=2**-8, atol=0.01)
    print(f"the three-stage GEMM on {arch} agrees with NumPy")
