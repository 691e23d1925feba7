"""A mixture of experts on gathered rows, for every arch with matrix cores: `python examples/moe.py gfx950`."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from opusgen import dsl
from opusgen.harness.launch import LaunchResult

T = dsl.TypeParameter("dtype", dsl.bf16)
ROWS, COLUMNS = 32, 128  # of each workgroup's tile of the result


@dsl.kernel
def moe(
    tokens: dsl.Matrix[T],
    weights: dsl.Batch[T],
    routed: dsl.Matrix[dsl.i32],
    experts: dsl.Pointer[dsl.i32],
    gates: dsl.Matrix[dsl.fp32],
    out: dsl.Matrix[dsl.fp32],
    *,
    waves: int = 4,
) -> None:
    """Adds gate * token * weights[expert]^T to each token's row of `out`.

    Row y of `routed` lists tokens for experts[y], padded with -1, and that of `gates` has their gates. The grid's x
    goes across `out`, and y down those lists.
    """
    # Two turns' weights must fit in registers, and RDNA3 holds each operand twice.
    depth = dsl.target().wave_size * (1 if dsl.target().has("wmma_rdna3") else 2)
    product = dsl.Product(tokens.dtype, ROWS, COLUMNS, depth, waves=(1, waves))
    lds = dsl.shared(tokens.dtype, ROWS, depth, count=2)

    column, block = dsl.block_id(0) * COLUMNS, dsl.block_id(1)
    rows = dsl.load(routed.T.at(0, block), product.c.per_row)
    gate = dsl.load(gates.T.at(0, block), product.c.per_row)
    expert = weights[experts[block]]

    # All waves need the tokens, which pass through LDS. No two need the same weights, which go straight to registers.
    right = dsl.var(dsl.load(expert.at(column, 0).T, product.b))
    dsl.land(dsl.fetch(lds[0], tokens.at(rows, 0)))
    dsl.barrier()
    total, k = product.zeros(), dsl.var(0)

    def advance(now: dsl.Value | int, at: Callable[..., dsl.Matrix]) -> None:
        k.set(k + depth)
        next_left = dsl.fetch(lds[now ^ 1], at(tokens, rows, k))
        next_right = dsl.load(at(expert, column, k).T, product.b)
        left = dsl.load(lds[now], product.a)
        dsl.finish_lds_loads()
        product.mma(total, left, right)
        dsl.land(next_left)
        dsl.barrier()
        right.set(next_right)

    # The main loop fetches whole, aligned tiles and checks only their rows. With both stages in each turn, its LDS
    # addresses are constants and the weights never change registers.
    fast = dsl.minimum(tokens.fast_columns(ROWS), expert.fast_columns(COLUMNS))
    with dsl.while_(lambda: k + 3 * depth <= fast):
        advance(0, dsl.Matrix.fast_at)
        advance(1, dsl.Matrix.fast_at)

    # This one takes the rest.
    with dsl.while_(lambda: k < tokens.columns):
        advance(k // depth % 2, dsl.Matrix.at)

    # A token's experts run in different workgroups.
    dsl.atomic_add(out.at(rows, column), total * gate)


def sort_by_expert(choices: np.ndarray, gates: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From each token's experts and gates, as [token, choice], the kernel's `routed`, `experts` and `gates`."""
    lists, experts = [], []
    for expert in np.unique(choices):
        chosen = np.flatnonzero(choices == expert)
        lists.append(np.pad(chosen, (0, -len(chosen) % ROWS), constant_values=-1).reshape(-1, ROWS))
        experts += [expert] * len(lists[-1])
    picks = np.concatenate(lists)
    return (picks // choices.shape[1]).astype(np.int32), np.int32(experts), gates.ravel()[picks].astype(np.float32)


def mix(
    tokens: np.ndarray, weights: np.ndarray, choices: np.ndarray, gates: np.ndarray, arch: str, **options: Any
) -> tuple[np.ndarray, LaunchResult]:
    """Each token's gated sum over its experts, whose weights are [expert, column, k]; and the launch's result."""
    out = np.zeros((len(tokens), weights.shape[1]), np.float32)
    routed, experts, sorted_gates = sort_by_expert(choices, gates)
    grid = (-(-out.shape[1] // COLUMNS), len(routed))
    return out, moe.launch(grid, [tokens, weights, routed, experts, sorted_gates, out], arch=arch, **options)


def reference(tokens: np.ndarray, weights: np.ndarray, choices: np.ndarray, gates: np.ndarray) -> np.ndarray:
    by_every_expert = tokens.astype(float) @ weights.astype(float).swapaxes(1, 2)
    return np.einsum("tc,tcn->tn", gates, by_every_expert[choices, np.arange(len(tokens))[:, None]])


if __name__ == "__main__":
    arch = sys.argv[1] if len(sys.argv) > 1 else "gfx950"
    rng, bf16 = np.random.default_rng(0), dsl.bf16.numpy(arch)
    tokens, weights = rng.normal(size=(75, 456)).astype(bf16), rng.normal(size=(4, 200, 456)).astype(bf16)
    choices, gates = rng.random((75, 4)).argsort()[:, :2], rng.random((75, 2))
    out, _ = mix(tokens, weights, choices, gates, arch, exact="--exact" in sys.argv)
    np.testing.assert_allclose(out, reference(tokens, weights, choices, gates), atol=0.01)
    print(f"MoE on {arch} agrees with NumPy")
