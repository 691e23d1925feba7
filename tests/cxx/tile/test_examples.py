"""Each example, from one source on every arch, against NumPy at ragged sizes and with the emulator's checks on."""

import numpy as np
import pytest
from ml_dtypes import bfloat16
from numpy.testing import assert_allclose

from benchmarks import bench_tile
from examples import attention, gemm, mxfp4_gemm, rmsnorm
from opusgen import dsl
from opusgen.harness import build
from tests.cxx.tile.support import MATRIX_ARCHS, UNTOUCHED, archs, matrix
from tests.support.host import STRICT
from tests.support.kernels import skip_unless_compiler_knows
from tests.support.paths import ROOT

every_arch = pytest.mark.parametrize("arch", MATRIX_ARCHS)
HAVE_FP8 = ("gfx942", "gfx950", "gfx1201", "gfx1250")
# Where a source says how the chip rounds, the examples must pass with that rounding.
EXACT = ("gfx908", "gfx90a", "gfx942", "gfx1100", "gfx1201")
# Whole runs with a ragged last step, which goes through the main loop; then odd strides, which do not.
GEMM_SIZES = [(270, 136, 400), (77, 131, 101)]


def operands(m, n, k):
    rng = np.random.default_rng(k)
    return rng.integers(-4, 5, (m, k)), rng.integers(-4, 5, (n, k))


def assert_is_product(c, a, b):
    """To half a last place of bf16, and the little by which RDNA3 misses a sum of integers."""
    assert_allclose(c.astype(float), a @ b.T, rtol=2**-8, atol=0.01)


def check_gemm(built, dtype, arch, exact=False):
    block = gemm.block_size(dsl.target(arch))
    for m, n, k in GEMM_SIZES:
        a, b = operands(m, n, k)
        c = np.full((m + 1, n + 8), UNTOUCHED, bfloat16)
        arguments = [a.astype(dtype.numpy(arch)), b.astype(dtype.numpy(arch)), c[:m, :n]]
        result = built.launch((-(-n // block), -(-m // block)), arguments, statistics=True, exact=exact)
        assert_is_product(c[:m, :n], a, b)
        assert (c[m:] == UNTOUCHED).all() and (c[:, n:] == UNTOUCHED).all()
        assert k % 2 or not result.statistics.bank_conflicts
    assert built.binary.scratch_bytes == 0


@pytest.mark.parametrize(
    "arch, dtype",
    [
        *((arch, "bf16") for arch in MATRIX_ARCHS),
        *((arch, "fp8") for arch in HAVE_FP8),
        *((arch, "fp16") for arch in MATRIX_ARCHS[::3]),
        *(pytest.param(arch, "fp16", marks=pytest.mark.exhaustive) for i, arch in enumerate(MATRIX_ARCHS) if i % 3),
    ],
)
def test_gemm(arch, dtype):
    check_gemm(gemm.gemm.using(dtype=dtype).build(arch, flags=STRICT), dsl.NumberType(dtype), arch)


@pytest.mark.parametrize(
    "arch", [a if a == "gfx1100" else pytest.param(a, marks=pytest.mark.exhaustive) for a in EXACT]
)
def test_examples_in_exact_mode(arch):
    check_gemm(gemm.gemm.using(dtype="bf16").build(arch, flags=STRICT), dsl.bf16, arch, exact=True)
    check_attention(arch, [(150, 150, 64)], dim=64, exact=True)


@every_arch
def test_has_product_knows_which_archs_have_fp8(arch):
    assert dsl.has_product(arch, dsl.fp8) == (arch in HAVE_FP8)


@pytest.mark.parametrize("arch", ["gfx942", "gfx950"])
def test_the_main_loop_is_no_longer_than_the_hand_written_one(arch):
    ours = bench_tile.loop_of_built(gemm.gemm.build(arch, flags=STRICT), arch)
    assert ours.per_product <= bench_tile.loop_of_hand_written(arch, None, None).per_product


@pytest.mark.parametrize("arch, instructions, products", [("gfx950", 122, 64), ("gfx1250", 73, 16)])
def test_the_main_loop_is_no_longer_than_the_released_one(arch, instructions, products):
    """The figures are those of one turn of one wave, under clang 22."""
    built = gemm.gemm.using(dtype="bf16").build(arch, flags=STRICT)
    if built.binary.module.toolchain.clang_version != 22:
        pytest.skip("other compilers make other loops")
    assert bench_tile.loop_of_built(built, arch).per_product <= 1.01 * instructions / products


@pytest.mark.parametrize("arch", ["gfx950", "gfx1250"])
def test_no_constant_of_the_headers_is_read_from_memory(arch):
    """HIP lets the host overwrite a constexpr struct, so the optimiser knows nothing of one that is passed whole."""
    variables = gemm.gemm.using(dtype="bf16").build(arch, flags=STRICT).binary.module.code.variables
    assert not [name for name in variables if name.startswith("_ZN4opus")]


@archs("gfx942", "gfx950", "gfx1250")
def test_gemm_in_cxx(arch):
    kernel = build(ROOT / "examples/tile_gemm.hip", arch, flags=STRICT).kernel("gemm")
    block = 4 * kernel.wave_size
    for m, n, k in GEMM_SIZES:
        (a, b), c = operands(m, n, k), np.zeros((m, n), bfloat16)
        arguments = [matrix(a.astype(bfloat16)), matrix(b.astype(bfloat16)), matrix(c)]
        result = kernel.launch((-(-n // block), -(-m // block)), 8 * kernel.wave_size, arguments, statistics=True)
        assert_is_product(c, a, b)
        assert k % 2 or not result.statistics.bank_conflicts
    assert kernel.scratch_bytes == 0


@archs("gfx950", among=("gfx908", "gfx90a", "gfx942", "gfx950"))
def test_gemm_on_the_core_header_is_free_of_conflicts(arch):
    (a, b), c = operands(64, 64, 96), np.zeros((64, 64), np.float32)
    arguments = [a.astype(np.float16), b.astype(np.float16), c, np.int32(64), np.int32(96)]
    kernel = build(ROOT / "examples/gemm.hip", arch).kernel("gemm")
    assert not kernel.launch(1, 256, arguments, statistics=True, exact=arch in EXACT).statistics.bank_conflicts
    assert_is_product(c, a, b)


def check_attention(arch, shapes, dim, dtype=dsl.bf16, exact=False, **options):
    built = attention.attention.using(dim=dim, dtype=dtype).build(arch, flags=STRICT, **options)
    for queries, keys, features in shapes:
        rng = np.random.default_rng(queries)
        q, k, v = (rng.normal(size=(2, n, features)).astype(dtype.numpy(arch)) for n in (queries, keys, keys))
        out = np.zeros_like(q)
        grid = (-(-queries // attention.QUERIES), 2)
        result = built.launch(grid, [q, k, v, out, features**-0.5], exact=exact, statistics=True)
        is_tuned = features % 2 == 0 and dim == 64 and "wave_size" not in options
        assert not (is_tuned and result.statistics.bank_conflicts)
        assert_allclose(out.astype(float), attention.reference(q, k, v), atol=0.02)
    assert built.binary.scratch_bytes == 0


@every_arch
def test_attention(arch):
    check_attention(arch, [(150, 150, 64), (70, 33, 41)], dim=64)


@pytest.mark.exhaustive
@every_arch
def test_attention_with_wide_heads_in_fp16(arch):
    check_attention(arch, [(130, 200, 128), (1, 1, 80)], dim=128, dtype=dsl.fp16)


@pytest.mark.parametrize(
    "arch, dim",
    [
        pytest.param(arch, dim, marks=[] if (arch, dim) == ("gfx1250", 80) else pytest.mark.exhaustive)
        for arch in MATRIX_ARCHS
        for dim in (80, 96, 192)
    ],
)
def test_attention_with_heads_that_are_no_power_of_two(arch, dim):
    """On gfx1250, clang 22 would put a transcendental too close behind a WMMA here."""
    check_attention(arch, [(70, 100, dim), (3, 40, dim - 3)], dim=dim)


def test_attention_at_192_multiplies_no_padding():
    q, k, v = np.random.default_rng(0).normal(size=(3, 1, 32, 192)).astype(bfloat16)
    out, result = attention.attend(q, k, v, "gfx950", statistics=True)
    assert_allclose(out.astype(float), attention.reference(q, k, v), atol=0.02)
    assert result.statistics.instructions["matrix"] == 2 * (64 * 32 * 192) // (16 * 16 * 32) == 96
    assert "scratch" not in result.statistics.instructions


def run_mxfp4(arch, m, n, k):
    (a, a_scales, left), (b, b_scales, right) = mxfp4_gemm.random_operand(m, k), mxfp4_gemm.random_operand(n, k)
    c, result = mxfp4_gemm.matmul(a, b, a_scales, b_scales, arch, statistics=True)
    assert_allclose(c.astype(float), left @ right.T, rtol=2**-8)
    return result.statistics


@pytest.mark.filterwarnings("error::opusgen.harness.SpillWarning")
@archs("gfx950", among=("gfx950", "gfx1250"))
def test_mxfp4_gemm(arch):
    """Depths with a ragged step after the main loop, with rows that it cannot take, and with part of one block."""
    for m, n, k in (270, 40, 1120), (33, 50, 322), (1, 1, 8):
        run_mxfp4(arch, m, n, k)


def test_the_mxfp4_loop_is_short():
    short, long = (run_mxfp4("gfx950", 16, 16, k) for k in (512, 1024))
    turn = {kind: (count - short.instructions[kind]) / (2 * 8) for kind, count in long.instructions.items()}
    assert turn["matrix"] == 64 and turn["vmem"] <= 10 and sum(turn.values()) <= 2 * turn["matrix"]
    assert not long.bank_conflicts


def test_attention_is_short():
    assert len((ROOT / "examples/attention.py").read_text().splitlines()) <= 80


@every_arch
def test_rmsnorm(arch):
    built, fp8 = rmsnorm.rmsnorm.build(arch, flags=STRICT), dsl.fp8.numpy(arch)
    for columns in 4096, 2501, 24:
        gain, *rows = np.random.default_rng(columns).normal(size=(4, columns)).astype(bfloat16)
        x = np.array([*rows, np.zeros_like(gain)])
        out, scales = np.zeros(x.shape, fp8), np.zeros(len(x), np.float32)
        built.launch(len(x), [x, gain, out, scales, 1e-6])
        assert_allclose(out.astype(float) * scales[:, None], rmsnorm.reference(x, gain), rtol=2**-4, atol=1e-4)
        assert (abs(out[:-1].astype(float)).max(axis=1) == (240 if arch == "gfx942" else 448)).all()
    assert built.binary.scratch_bytes == 0


@pytest.mark.exhaustive
@every_arch
def test_examples_under_each_compiler(arch, cxx):
    skip_unless_compiler_knows(cxx, arch)
    check_gemm(gemm.gemm.build(arch, flags=STRICT, cxx=cxx), dsl.bf16, arch)
    check_attention(arch, [(150, 150, 64)], dim=64, cxx=cxx)


@pytest.mark.exhaustive
@archs(among=("gfx1100", "gfx1201"))
def test_attention_in_wave64(arch):
    check_attention(arch, [(150, 150, 64)], dim=64, wave_size=64)
