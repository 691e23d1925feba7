"""One step of decoding over a paged KV cache, for every arch with matrix cores: `python examples/paged_decode.py`."""

import math
import sys
from typing import Any

import numpy as np

from opusgen import dsl
from opusgen.harness.launch import LaunchResult

T = dsl.TypeParameter("dtype", dsl.bf16)
KEYS = 64  # at a time


@dsl.kernel
def paged_decode(
    q: dsl.Tensor[T],
    k_cache: dsl.Tensor[T],
    v_cache: dsl.Tensor[T],
    table: dsl.Matrix[dsl.i32],
    lengths: dsl.Pointer[dsl.i32],
    out: dsl.Tensor[T],
    scale: dsl.fp32,
    *,
    dim: int = 128,
    page: int = 16,
    waves: int = 4,
) -> None:
    """softmax(scale * q K^T) V for each sequence's one new token. The grid goes over KV heads, sequences and queries.

    `q` and `out` are [sequence, KV head, query of that head, feature], and the caches [KV head, page, token, feature].
    Row i of `table` lists the pages of sequence i.
    """
    qk = dsl.Product(q.dtype, 16, KEYS, dim, waves=(1, waves))
    pv = dsl.Product(q.dtype, 16, dim, KEYS, waves=(1, waves), row_major_b=True)
    piece = 32 if {"ds_read_tr", "ds_load_tr"} & dsl.target().features else 16  # as V is read
    k_lds, v_lds = dsl.shared(q.dtype, KEYS, dim), dsl.shared(q.dtype, KEYS, dim, piece=piece)
    head, sequence, first_query = dsl.block_id(0), dsl.block_id(1), dsl.block_id(2) * 16
    length = lengths[sequence]

    # Each wave fetches its own share of the keys, in parts that lie within one page.
    rows = min(page, KEYS // waves)
    parts = [dsl.wave_id() * (KEYS // waves // rows) + i for i in range(KEYS // waves // rows)]

    def pages_at(key: dsl.Value | int) -> list:
        return [table[sequence, (key + part * rows) // page] for part in parts]

    def fetch(lds: dsl.Shared, cache: dsl.Tensor, pages: list, key: dsl.Value | int) -> list:
        fetches = []
        for part, number in zip(parts, pages, strict=True):
            token = key + part * rows
            skipped = token % page if page > rows else 0
            # What a page holds past the sequence's end may be NaN, so it is left out.
            used = cache[head, number].top(length - token + skipped)
            fetches.append(dsl.fetch(lds.part(rows, dim, part, 0), used.at(skipped, 0), waves=1))
        return fetches

    queries = dsl.load(q[sequence, head].at(first_query, 0), qk.a)
    peak, weights = dsl.var(dsl.fill(qk.c.per_row, -math.inf)), qk.zeros()
    total = pv.zeros()
    pages = [dsl.var(number) for number in pages_at(0)]
    dsl.land(*fetch(k_lds, k_cache, pages, 0))
    dsl.barrier()

    for key in dsl.range(0, length, KEYS):
        # V arrives during the first product and the softmax, and the next K during the second product.
        next_v = fetch(v_lds, v_cache, pages, key)
        scores = qk.zeros()
        qk.mma(scores, queries, dsl.load(k_lds.T, qk.b))
        scores.set(dsl.where(dsl.column_index(qk.c) + key < length, scores * (scale * math.log2(math.e)), -math.inf))

        # What was summed under the old peak shrinks to match the new one.
        new_peak = dsl.maximum(peak, scores.max(axis=1))
        shrink, p = dsl.exp2(peak - new_peak), dsl.exp2(scores - new_peak)
        peak.set(new_peak)
        weights.set(weights * shrink + p)
        total *= shrink
        left = p.to(q.dtype).retile(pv.a)
        next_pages = pages_at(key + KEYS)
        dsl.land(*next_v)
        dsl.barrier()

        next_k = fetch(k_lds, k_cache, next_pages, key + KEYS)
        pv.mma(total, left, dsl.load(v_lds, pv.b))
        dsl.land(*next_k)
        dsl.barrier()
        for held, number in zip(pages, next_pages, strict=True):
            held.set(number)

    # An empty sequence gives zeros.
    weight = weights.sum(axis=1)
    dsl.store(out[sequence, head].at(first_query, 0), total * dsl.where(weight > 0, dsl.rcp(weight), 0.0))


def decode(
    q: np.ndarray,
    k_cache: np.ndarray,
    v_cache: np.ndarray,
    table: np.ndarray,
    lengths: np.ndarray,
    arch: str,
    **options: Any,
) -> tuple[np.ndarray, LaunchResult]:
    """The attention of queries of [sequence, head, feature] over caches of [page, token, KV head, feature]."""
    _, page, kv_heads, dim = k_cache.shape
    grouped = q.reshape(len(q), kv_heads, -1, dim)
    out, grid = np.empty_like(grouped), (kv_heads, len(q), -(-grouped.shape[2] // 16))
    kernel = paged_decode.using(dim=max(64, 1 << (dim - 1).bit_length()), page=page)
    keys, values = (cache.transpose(2, 0, 1, 3) for cache in (k_cache, v_cache))
    result = kernel.launch(grid, [grouped, keys, values, table, lengths, out, dim**-0.5], arch=arch, **options)
    return out.reshape(q.shape), result


def reference(
    q: np.ndarray, k_cache: np.ndarray, v_cache: np.ndarray, table: np.ndarray, lengths: np.ndarray
) -> np.ndarray:
    out, (_, page, kv_heads, dim) = np.zeros(q.shape), k_cache.shape
    for sequence in np.flatnonzero(lengths):
        pages, tokens = np.divmod(np.arange(lengths[sequence]), page)
        k, v = (
            cache[table[sequence, pages], tokens].astype(float).repeat(q.shape[1] // kv_heads, axis=1)
            for cache in (k_cache, v_cache)
        )
        scores = np.einsum("hd,thd->ht", q[sequence].astype(float), k) * dim**-0.5
        p = np.exp(scores - scores.max(axis=1, keepdims=True))
        out[sequence] = np.einsum("ht,thd->hd", p / p.sum(axis=1, keepdims=True), v)
    return out


def random_cache(lengths: list[int], page: int, kv_heads: int, dim: int, dtype: Any) -> tuple[np.ndarray, ...]:
    """K, V, the table and the lengths. Pages are shuffled, spare entries are -1, and what is not in use is NaN."""
    rng, most = np.random.default_rng(sum(lengths)), -(-max(lengths) // page)
    table = rng.permutation(len(lengths) * most).reshape(-1, most).astype(np.int32)
    caches = np.full((2, table.size, page, kv_heads, dim), np.nan, dtype)
    for row, length in zip(table, lengths, strict=True):
        pages, tokens = np.divmod(np.arange(length), page)
        caches[:, row[pages], tokens] = rng.normal(size=(2, length, kv_heads, dim))
        row[-(-length // page) :] = -1
    return *caches, table, np.int32(lengths)


if __name__ == "__main__":
    arch = sys.argv[1] if len(sys.argv) > 1 else "gfx950"
    bf16 = dsl.bf16.numpy(arch)
    q, cache = (
        np.random.default_rng(0).normal(size=(4, 16, 128)).astype(bf16),
        random_cache([200, 1, 64, 77], 16, 2, 128, bf16),
    )
    out, _ = decode(q, *cache, arch, exact="--exact" in sys.argv)
    np.testing.assert_allclose(out.astype(float), reference(q, *cache), atol=0.02)
    print(f"paged decode on {arch} agrees with NumPy")
