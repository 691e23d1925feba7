"""A GEMM, pipelined through LDS, for every arch with matrix cores: `python examples/gemm.py gfx950 [--exact]`."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from opusgen import dsl
from opusgen.harness.launch import LaunchResult
from opusgen.model import Arch

T, R = dsl.TypeParameter("dtype", dsl.bf16), dsl.TypeParameter("result", dsl.bf16)


def block_size(arch: Arch) -> int:
    """The side of each workgroup's tile of C."""
    return 4 * arch.wave_size


@dsl.kernel
def gemm(a: dsl.Matrix[T], b: dsl.Matrix[T], c: dsl.Matrix[R], *, waves: int = 8) -> None:
    """C = A * B^T, with the grid's x across the columns of C and y down its rows."""
    block, depth = block_size(dsl.target()), 1024 // a.dtype.bits
    stage_bytes = 2 * block * depth * a.dtype.bits // 8
    stages = 2 if 2 * stage_bytes <= dsl.target().lds_bytes else 1
    # The fastest fp8 instructions take a whole stage at once, and need the registers that a single stage uses up.
    step = depth if a.dtype.bits == 8 and stages == 2 else depth // 2
    product = dsl.Product(a.dtype, block, block, step, waves=(2, waves // 2))
    a_lds = dsl.shared(a.dtype, block, depth, count=stages)
    b_lds = dsl.shared(a.dtype, block, depth, count=stages)

    row, column = dsl.block_id(1) * block, dsl.block_id(0) * block
    dsl.land(dsl.fetch(a_lds[0], a.at(row, 0)), dsl.fetch(b_lds[0], b.at(column, 0)))
    dsl.barrier()

    total, k = product.zeros(), dsl.var(0)
    now = dsl.var(0) if stages == 2 else 0

    def advance(at: Callable[..., dsl.Matrix]) -> None:
        other = now ^ (stages - 1)
        # The next stage is fetched while this one is multiplied.
        next_a = dsl.fetch(a_lds[other], at(a, row, k + depth), through_registers=stages == 1)
        next_b = dsl.fetch(b_lds[other], at(b, column, k + depth), through_registers=stages == 1)
        for part in range(depth // step):
            left = dsl.load(a_lds[now].part(block, step, 0, part), product.a)
            right = dsl.load(b_lds[now].part(block, step, 0, part).T, product.b)
            dsl.finish_lds_loads()
            product.mma(total, left, right)
        if stages == 1:
            dsl.barrier()
        dsl.land(next_a, next_b)
        dsl.barrier()
        k.set(k + depth)
        if stages == 2:
            now.set(other)

    # The main loop fetches whole, aligned tiles and checks nothing.
    fast = dsl.minimum(a.fast_columns(block), b.fast_columns(block))
    with dsl.while_(lambda: k + 2 * depth <= fast):
        advance(dsl.Matrix.fast_at)

    # This one takes the rest.
    with dsl.while_(lambda: k < a.columns):
        advance(dsl.Matrix.at)

    dsl.store(c.at(row, column), total)


def matmul(a: np.ndarray, b: np.ndarray, arch: str, **options: Any) -> tuple[np.ndarray, LaunchResult]:
    """a @ b.T, and the launch's result."""
    c = np.empty((len(a), len(b)), a.dtype if a.itemsize > 1 else dsl.bf16.numpy(arch))
    block = block_size(dsl.target(arch))
    return c, gemm.launch((-(-len(b) // block), -(-len(a) // block)), [a, b, c], arch=arch, **options)


if __name__ == "__main__":
    arch = sys.argv[1] if len(sys.argv) > 1 else "gfx950"
    for dtype in dsl.fp16, dsl.bf16, dsl.fp8:
        if dsl.has_product(arch, dtype):
            a, b = (np.random.default_rng(rows).integers(-4, 5, (rows, 328)) for rows in (300, 200))
            c, _ = matmul(a.astype(dtype.numpy(arch)), b.astype(dtype.numpy(arch)), arch, exact="--exact" in sys.argv)
            # Not for equality: on RDNA3 even a sum of small integers is a little off, and may then round the other way.
            np.testing.assert_allclose(c.astype(float), a @ b.T, rtol=2**-8, atol=0.01)
            print(f"{dtype} on {arch} agrees with NumPy")
