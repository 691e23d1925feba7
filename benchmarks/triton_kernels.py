"""Triton's side of the comparisons: the examples' kernels, as a Triton author would write them for the same tiles.

Importing this needs Triton, which compiles for AMD with no GPU. Each kernel gets what Triton's launcher would give it
on ordinary inputs: aligned pointers, sizes that divide by 16, and arrays under 2 GiB. No loop masks its columns.
`python triton_kernels.py CASE ARCH FILE` writes a code object, and prints its workgroup's waves and bytes of LDS.
Without FILE, it prints the milliseconds that compiling takes.
"""

import os
import sys
from pathlib import Path
from typing import Any, NamedTuple

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def gemm(
    a: tl.tensor,
    b: tl.tensor,
    c: tl.tensor,
    rows: tl.tensor,
    columns: tl.tensor,
    depth: tl.tensor,
    M: tl.constexpr,
    N: tl.constexpr,
    K: tl.constexpr,
) -> None:
    """C = A * B^T."""
    m, n, k = tl.program_id(1) * M + tl.arange(0, M), tl.program_id(0) * N + tl.arange(0, N), tl.arange(0, K)
    tl.assume(depth > 0)
    left = a + (m % rows)[:, None] * depth + k[None, :]
    right = b + (n % columns)[None, :] * depth + k[:, None]
    total = tl.zeros((M, N), tl.float32)
    for _ in range(depth // K):
        total = tl.dot(tl.load(left), tl.load(right), total)
        left += K
        right += K
    inside = (m < rows)[:, None] & (n < columns)[None, :]
    tl.store(c + m[:, None] * columns + n[None, :], total.to(c.dtype.element_ty), inside)


@triton.jit
def moe(
    tokens: tl.tensor,
    weights: tl.tensor,
    out: tl.tensor,
    routed: tl.tensor,
    experts: tl.tensor,
    gates: tl.tensor,
    rows: tl.tensor,
    columns: tl.tensor,
    depth: tl.tensor,
    M: tl.constexpr,
    N: tl.constexpr,
    K: tl.constexpr,
) -> None:
    """Each M entries of `routed` name tokens for one expert, whose gated products `out` gains. Spare ones are -1."""
    n, k = tl.program_id(0) * N + tl.arange(0, N), tl.arange(0, K)
    tl.assume(depth > 0)
    token = tl.load(routed + tl.program_id(1) * M + tl.arange(0, M))
    is_token = ((token >= 0) & (token < rows))[:, None]
    left = tokens + token[:, None] * depth + k[None, :]
    right = weights + (tl.load(experts + tl.program_id(1)) * columns + n % columns)[None, :] * depth + k[:, None]
    total = tl.zeros((M, N), tl.float32)
    for _ in range(depth // K):
        total = tl.dot(tl.load(left, is_token, 0.0), tl.load(right), total)
        left += K
        right += K
    inside = is_token & (n < columns)[None, :]
    gate = tl.load(gates + tl.program_id(1) * M + tl.arange(0, M))[:, None]
    tl.atomic_add(out + token[:, None] * columns + n[None, :], total * gate, inside, sem="relaxed")


@triton.jit
def _unshuffled(scales: tl.tensor, ROWS: tl.constexpr, BLOCKS: tl.constexpr) -> tl.tensor:
    """Scales that come in the order in which the 16x16 instruction's lanes hold them, four to a register."""
    return scales.reshape(ROWS // 32, BLOCKS // 8, 4, 16, 2, 2).permute(0, 5, 3, 1, 4, 2).reshape(ROWS, BLOCKS)


@triton.jit
def mxfp4_gemm(
    a: tl.tensor,
    b: tl.tensor,
    a_scales: tl.tensor,
    b_scales: tl.tensor,
    c: tl.tensor,
    columns: tl.tensor,
    depth_bytes: tl.tensor,
    M: tl.constexpr,
    N: tl.constexpr,
    K: tl.constexpr,
) -> None:
    """C = A * B^T in whole tiles, with preshuffled scales: a row of those serves 32 rows of an operand."""
    m, n = tl.program_id(1) * M + tl.arange(0, M), tl.program_id(0) * N + tl.arange(0, N)
    k, scale = tl.arange(0, K // 2), tl.arange(0, K)[None, :]
    tl.assume(depth_bytes > 0)
    left, right = a + m[:, None] * depth_bytes + k[None, :], b + n[None, :] * depth_bytes + k[:, None]
    left_scales = a_scales + (tl.program_id(1) * (M // 32) + tl.arange(0, M // 32))[:, None] * depth_bytes * 2 + scale
    right_scales = b_scales + (tl.program_id(0) * (N // 32) + tl.arange(0, N // 32))[:, None] * depth_bytes * 2 + scale
    total = tl.zeros((M, N), tl.float32)
    for _ in range(depth_bytes // (K // 2)):
        of_left, of_right = (
            _unshuffled(tl.load(left_scales), M, K // 32),
            _unshuffled(tl.load(right_scales), N, K // 32),
        )
        total = tl.dot_scaled(tl.load(left), of_left, "e2m1", tl.load(right), of_right, "e2m1", total)
        left += K // 2
        right += K // 2
        left_scales += K
        right_scales += K
    tl.store(c + m[:, None] * columns + n[None, :], total.to(c.dtype.element_ty))


@triton.jit
def attention(
    q: tl.tensor,
    k: tl.tensor,
    v: tl.tensor,
    out: tl.tensor,
    length: tl.tensor,
    scale: tl.tensor,
    M: tl.constexpr,
    N: tl.constexpr,
    DIM: tl.constexpr,
    PADDED: tl.constexpr,
) -> None:
    """Causal flash attention. A tile's extents are powers of two, so the head is padded."""
    head, first = tl.program_id(1) * length * DIM, tl.program_id(0) * M
    m, n, d = first + tl.arange(0, M), tl.arange(0, N), tl.arange(0, PADDED)
    own, inside = head + m[:, None] * DIM + d[None, :], (m < length)[:, None] & (d < DIM)[None, :]
    queries = tl.load(q + own, inside, 0.0)
    keys, values = k + head + n[None, :] * DIM + d[:, None], v + head + n[:, None] * DIM + d[None, :]
    peak, weight = tl.full((M,), -float("inf"), tl.float32), tl.zeros((M,), tl.float32)
    total = tl.zeros((M, PADDED), tl.float32)
    # The keys before the diagonal need no mask, and have a loop of their own.
    for masked in tl.static_range(2):
        for key in range(first if masked else 0, tl.minimum(first + M, length) if masked else first, N):
            is_key = key + n < length if masked else n >= 0
            scores = tl.dot(queries, tl.load(keys + key * DIM, (d < DIM)[:, None] & is_key[None, :], 0.0))
            scores *= scale * 1.4426950408889634
            if masked:
                scores = tl.where(key + n[None, :] <= m[:, None], scores, -float("inf"))
            new_peak = tl.maximum(peak, tl.max(scores, 1))
            shrink, p = tl.exp2(peak - new_peak), tl.exp2(scores - new_peak[:, None])
            peak, weight = new_peak, weight * shrink + tl.sum(p, 1)
            block = tl.load(values + key * DIM, is_key[:, None] & (d < DIM)[None, :], 0.0)
            total = tl.dot(p.to(block.dtype), block, total * shrink[:, None])
    tl.store(out + own, (total / weight[:, None]).to(out.dtype.element_ty), inside)


@triton.jit
def paged_decode(
    q: tl.tensor,
    k_cache: tl.tensor,
    v_cache: tl.tensor,
    table: tl.tensor,
    lengths: tl.tensor,
    out: tl.tensor,
    pages: tl.tensor,
    scale: tl.tensor,
    M: tl.constexpr,
    N: tl.constexpr,
    DIM: tl.constexpr,
    PAGE: tl.constexpr,
    HEADS: tl.constexpr,
) -> None:
    """One token's attention for the M queries of a KV head, over caches of [page, token, head, feature]."""
    head, sequence, n, d = tl.program_id(0), tl.program_id(1), tl.arange(0, N), tl.arange(0, DIM)
    own = ((sequence * HEADS + head) * M + tl.arange(0, M))[:, None] * DIM + d[None, :]
    queries, length = tl.load(q + own), tl.load(lengths + sequence)
    peak, weight = tl.full((M,), -float("inf"), tl.float32), tl.zeros((M,), tl.float32)
    total = tl.zeros((M, DIM), tl.float32)
    for key in range(0, length, N):
        is_key = key + n < length
        page = tl.load(table + sequence * pages + (key + n) // PAGE, is_key, 0)
        token = ((page * PAGE + n % PAGE) * HEADS + head) * DIM
        scores = tl.dot(queries, tl.load(k_cache + token[None, :] + d[:, None], is_key[None, :], 0.0))
        scores = tl.where(is_key[None, :], scores * (scale * 1.4426950408889634), -float("inf"))
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        shrink, p = tl.exp2(peak - new_peak), tl.exp2(scores - new_peak[:, None])
        peak, weight = new_peak, weight * shrink + tl.sum(p, 1)
        block = tl.load(v_cache + token[:, None] + d[None, :], is_key[:, None], 0.0)
        total = tl.dot(p.to(block.dtype), block, total * shrink[:, None])
    tl.store(out + own, (total / weight[:, None]).to(out.dtype.element_ty))


class Case(NamedTuple):
    """A kernel with the types of its arguments, its tile, and its pipeline's depth."""

    kernel: Any
    types: str
    constants: dict[str, int]
    waves: int
    stages: int = 2

    def compile(self, arch: str, wave_size: int = 64) -> Any:
        """`.asm["hsaco"]` is the code object, and `.metadata.shared` its LDS. Triton caches it in TRITON_CACHE_DIR."""
        types = self.types.split()
        signature = dict(zip(self.kernel.arg_names, types + ["constexpr"] * len(self.constants), strict=True))
        aligned, small = ["tt.divisibility", 16], ["tt.pointer_range", 32]
        promises = {(i,): [aligned, small] if "*" in t else [aligned] for i, t in enumerate(types) if t != "fp32"}
        source = ASTSource(self.kernel, signature, self.constants, promises)
        # Ours use the 16x16 instructions, and counts for each instruction compare only if Triton does too.
        options = {"num_warps": self.waves, "num_stages": self.stages, "matrix_instr_nonkdim": 16}
        return triton.compile(source, GPUTarget("hip", arch, wave_size), options | {"enable_fp_fusion": True})


_GEMM_TYPES = "*bf16 *bf16 *bf16 i32 i32 i32"

CASES = {
    "gemm": Case(gemm, _GEMM_TYPES, {"M": 256, "N": 256, "K": 64}, waves=8),
    "three-stage gemm": Case(gemm, _GEMM_TYPES, {"M": 128, "N": 128, "K": 64}, waves=4, stages=3),
    "moe": Case(moe, "*bf16 *bf16 *fp32 *i32 *i32 *fp32 i32 i32 i32", {"M": 32, "N": 128, "K": 128}, waves=4),
    "mxfp4": Case(mxfp4_gemm, "*u8 *u8 *u8 *u8 *bf16 i32 i32", {"M": 256, "N": 256, "K": 256}, waves=8),
    "attention": Case(
        attention, "*bf16 *bf16 *bf16 *bf16 i32 fp32", {"M": 64, "N": 32, "DIM": 192, "PADDED": 256}, waves=4
    ),
    "paged decode": Case(
        paged_decode,
        "*bf16 *bf16 *bf16 *i32 *i32 *bf16 i32 fp32",
        {"M": 16, "N": 64, "DIM": 128, "PAGE": 16, "HEADS": 2},
        waves=4,
    ),
}


def _recompile_ms(case: Case, arch: str) -> float:
    """CPU time of a second compile, as after an edit, when Triton has loaded all that it needs."""
    triton.knobs.compilation.always_compile = True
    case.compile(arch)
    before = sum(os.times()[:4])
    case.compile(arch)
    return 1000 * (sum(os.times()[:4]) - before)


if __name__ == "__main__":
    name, arch, *files = sys.argv[1:]
    if files:
        compiled = CASES[name].compile(arch)
        Path(files[0]).write_bytes(compiled.asm["hsaco"])
        print(CASES[name].waves, compiled.metadata.shared)
    else:
        print(_recompile_ms(CASES[name], arch))
