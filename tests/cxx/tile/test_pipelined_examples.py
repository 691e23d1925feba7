"""The mixture of experts, paged decode and the deep GEMM: against NumPy, with no fault, no spill and short loops."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from examples import deep_gemm, moe, paged_decode
from opusgen import dsl
from tests.cxx.tile.support import MATRIX_ARCHS, archs
from tests.support.host import STRICT
from tests.support.kernels import skip_unless_compiler_knows

pytestmark = pytest.mark.filterwarnings("error::opusgen.harness.SpillWarning")

EVERY_ARCH = ("gfx908", *MATRIX_ARCHS)


def check_moe(arch, count, columns, depth, dtype=dsl.bf16, **options):
    rng, numbers = np.random.default_rng(depth), dtype.numpy(arch)
    tokens, weights = (rng.integers(-4, 5, shape).astype(numbers) for shape in [(count, depth), (3, columns, depth)])
    choices, gates = rng.random((count, 3)).argsort()[:, :2], rng.random((count, 2))
    out, result = moe.mix(tokens, weights, choices, gates, arch, flags=STRICT, **options)
    assert_allclose(out, moe.reference(tokens, weights, choices, gates), atol=0.01)
    return result


def check_decode(arch, lengths, page=16, heads=(2, 3), dim=128, dtype=dsl.bf16, **options):
    cache = paged_decode.random_cache(lengths, page, heads[0], dim, dtype.numpy(arch))
    q = np.random.default_rng(0).normal(size=(len(lengths), heads[0] * heads[1], dim)).astype(dtype.numpy(arch))
    out, _ = paged_decode.decode(q, *cache, arch, flags=STRICT, **options)
    assert_allclose(out.astype(float), paged_decode.reference(q, *cache), atol=0.02)


def check_gemm(arch, m, n, k, **options):
    a, b = (np.random.default_rng(rows).integers(-4, 5, (rows, k)) for rows in (m, n))
    c, result = deep_gemm.matmul(a.astype(np.float16), b.astype(np.float16), arch, flags=STRICT, **options)
    assert_allclose(c.astype(float), a @ b.T, rtol=2**-10, atol=0.01)
    return result


def further_turns(short, long):
    """How much more often the longer launch executes each kind of instruction, and each address."""
    return (
        {
            key: count - getattr(short.statistics, table).get(key, 0)
            for key, count in getattr(long.statistics, table).items()
        }
        for table in ("instructions", "instructions_by_address")
    )


@archs("gfx950", among=EVERY_ARCH)
def test_moe(arch):
    check_moe(arch, 60, 136, 456)
    check_moe(arch, 5, 20, 101)


def test_the_moe_loop_is_short():
    kinds, _ = further_turns(*(check_moe("gfx950", 8, 128, depth, statistics=True) for depth in (512, 768)))
    assert sum(kinds.values()) / kinds["matrix"] <= 3.3


@archs("gfx950", among=EVERY_ARCH)
def test_paged_decode(arch):
    check_decode(arch, [150, 0, 1, 64])


@pytest.mark.exhaustive
@archs(among=("gfx942", "gfx950", "gfx1250"))
@pytest.mark.parametrize("page, heads, dim", [(8, (1, 1), 64), (32, (1, 20), 80), (256, (2, 2), 41)])
def test_paged_decode_at_other_sizes(arch, page, heads, dim):
    check_decode(arch, [300, 33], page, heads, dim, dsl.fp16)


@archs("gfx942", among=EVERY_ARCH)
def test_deep_gemm(arch):
    check_gemm(arch, 140, 70, 456)
    check_gemm(arch, 30, 50, 101)


@pytest.mark.exhaustive
@pytest.mark.parametrize("arch, stages", [("gfx950", 2), ("gfx950", 5), ("gfx942", 4), ("gfx1250", 8), ("gfx1201", 4)])
def test_deep_gemm_with_other_depths(arch, stages):
    check_gemm(arch, 100, 100, 808, stages=stages)


@archs("gfx942", among=("gfx90a", "gfx942", "gfx950"))
def test_the_deep_gemm_never_drains(arch):
    _, counts = further_turns(*(check_gemm(arch, 16, 16, depth, statistics=True) for depth in (256, 320)))
    binary = deep_gemm.deep_gemm.using(stages=3, dtype="fp16").build(arch, flags=STRICT).binary
    (wait,) = (each.text for each in binary.instructions if counts.get(each.address) and "vmcnt" in each.text)
    assert "vmcnt(0)" not in wait


@pytest.mark.exhaustive
@archs(among=("gfx942", "gfx950", "gfx1201", "gfx1250"))
def test_under_each_compiler(arch, cxx):
    skip_unless_compiler_knows(cxx, arch)
    check_moe(arch, 40, 130, 456, dsl.fp16, cxx=cxx)
    check_decode(arch, [100, 7], cxx=cxx)
    check_gemm(arch, 100, 100, 456, cxx=cxx)
