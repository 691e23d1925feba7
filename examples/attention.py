"""Causal flash attention, for every arch with matrix cores: `python examples/attention.py gfx950 [--exact]`."""

import math
import sys

import numpy as np

from opusgen import dsl

T = dsl.TypeParameter("dtype", dsl.bf16)
QUERIES = 64


@dsl.kernel
def attention(
    q: dsl.Batch[T], k: dsl.Batch[T], v: dsl.Batch[T], out: dsl.Batch[T], scale: dsl.fp32, *, dim=64, waves=4
) -> None:
    """softmax(scale * Q K^T) V, where no query sees a later key. The grid's x goes over queries and y over heads."""
    doubled = dsl.target().has("wmma_rdna3")  # its operands take twice the registers
    step = max(16, min(64, dsl.target().vgprs * (8 if doubled else 16) >> (dim - 1).bit_length()))  # keys at a time
    qk = dsl.Product(q.dtype, QUERIES, step, dim)
    pv = dsl.Product(q.dtype, QUERIES, dim, step, chained=True, row_major_b=not doubled)
    piece = 32 if {"ds_read_tr", "ds_load_tr"} & dsl.target().features else 128  # only such loads need V swizzled
    k_lds, v_lds = dsl.shared(q.dtype, step, dim), dsl.shared(q.dtype, step, dim, piece=piece)
    head, first = dsl.block_id(1), dsl.block_id(0) * QUERIES
    queries = dsl.load(q[head].at(first, 0), qk.a)
    if crowded := doubled and dim > 160:  # Q must wait in LDS
        dsl.store(q_lds := dsl.shared(q.dtype, QUERIES, dim, arrangement="padded"), queries)
    peak, weight = (dsl.var(dsl.fill(qk.c.per_row, start)) for start in (-math.inf, 0.0))
    total = pv.zeros()
    dsl.land(dsl.fetch(k_lds, k[head]))
    dsl.barrier()

    for key in dsl.range(0, dsl.minimum(first + QUERIES, k.rows), step):
        # V arrives during the first product, and the next K during the second.
        next_v = dsl.fetch(v_lds, v[head].at(key, 0))
        scores = qk.zeros()
        qk.mma(scores, dsl.load(q_lds, qk.a) if crowded else queries, dsl.load(k_lds.T, qk.b))
        dsl.land(next_v)
        dsl.barrier()
        next_k = dsl.fetch(k_lds, k[head].at(key + step, 0))

        scores *= scale * math.log2(math.e)
        # Only a tile on the diagonal, or at the last key, needs a mask.
        with dsl.if_(key + step > dsl.minimum(first, k.rows)):
            last = dsl.minimum(dsl.row_index(qk.c.per_row) + first, k.rows - 1)
            scores.set(dsl.where(dsl.column_index(qk.c) + key <= last, scores, -math.inf))

        # What was summed under the old peak shrinks to match the new one.
        new_peak = dsl.maximum(peak, scores.max(axis=1))
        shrink, p = dsl.exp2(peak - new_peak), dsl.exp2(scores - new_peak)
        peak.set(new_peak)
        weight.set(weight * shrink + p.sum(axis=1))
        total *= shrink
        pv.mma(total, p.to(q.dtype).retile(pv.a), dsl.load(v_lds, pv.b))
        dsl.land(next_k)
        dsl.barrier()

    dsl.store(out[head].at(first, 0), total * dsl.rcp(weight))


def attend(q: np.ndarray, k: np.ndarray, v: np.ndarray, arch: str, **options: object) -> tuple:
    """Attention over arrays of [head, position, feature], and the launch's result."""
    (heads, length, dim), out = q.shape, np.empty_like(q)
    kernel = attention.using(dim=max(32, dim + -dim % 16))
    return out, kernel.launch((-(-length // QUERIES), heads), [q, k, v, out, dim**-0.5], arch=arch, **options)


def reference(q: np.ndarray, k: np.ndarray, v: np.ndarray) -> np.ndarray:
    scores = q.astype(float) @ k.astype(float).swapaxes(1, 2) * q.shape[2] ** -0.5
    p = np.tril(np.exp(scores - scores.max(axis=2, keepdims=True)))
    return p / p.sum(axis=2, keepdims=True) @ v.astype(float)


if __name__ == "__main__":
    arch = sys.argv[1] if len(sys.argv) > 1 else "gfx950"
    q, k, v = np.random.default_rng(0).normal(size=(3, 2, 150, 64)).astype(dsl.bf16.numpy(arch))
    out, _ = attend(q, k, v, arch, exact="--exact" in sys.argv)
    np.testing.assert_allclose(out.astype(float), reference(q, k, v), atol=0.02)
    print(f"attention on {arch} agrees with NumPy")
