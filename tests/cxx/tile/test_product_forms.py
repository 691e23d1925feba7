"""Products of any size, type and scale, written in Python and fed through LDS. Small integers keep sums exact."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from opusgen import dsl
from tests.cxx.tile.support import MATRIX_ARCHS, UNTOUCHED
from tests.support.host import STRICT
from tests.support.kernels import skip_unless_compiler_knows

A, B, C = (dsl.TypeParameter(name, dsl.fp32) for name in ("a_type", "b_type", "c_type"))
NARROW = {
    "fp6": ml_dtypes.float6_e2m3fn,
    "bf6": ml_dtypes.float6_e3m2fn,
    "fp4": ml_dtypes.float4_e2m1fn,
    "i4": ml_dtypes.int4,
    "u4": ml_dtypes.uint4,
}


@dsl.kernel
def multiply(
    a: dsl.Matrix[A],
    b: dsl.Matrix[B],
    of_a: dsl.Matrix[dsl.e8m0],
    of_b: dsl.Matrix[dsl.e8m0],
    c: dsl.Matrix[C],
    *,
    shape=(16, 16, 16),
    split=(1, 1),
    order=None,
    options=(),
    waves=1,
):
    (m, n, k), product = shape, dsl.Product((a.dtype, b.dtype), *shape, waves=split, **dict(options))
    b = b if dict(options).get("row_major_b") else b.T
    a_lds = dsl.shared(a.dtype, m, k)
    b_lds = dsl.shared(b.dtype, n, k).T if b.transposed else dsl.shared(b.dtype, k, n)
    dsl.land(dsl.fetch(a_lds, a), dsl.fetch(b_lds, b))
    dsl.barrier()
    scales = []
    if product.scale_block:
        load = (lambda *where: dsl.load_shuffled(*where, order=order)) if order else dsl.load
        scales = [load(of_a, product.scale_a), load(of_b.T, product.scale_b)]
    total = product.zeros()
    product.mma(total, dsl.load(a_lds, product.a), dsl.load(b_lds, product.b), *scales)
    product.mma(total, dsl.load(a, product.a), dsl.load(b, product.b), *scales)
    dsl.store(c, total)


class Form(NamedTuple):
    types: str
    shape: tuple
    split: tuple = (1, 1)
    options: Mapping = MappingProxyType({})
    order: str | None = None

    def __str__(self):
        return "-".join(
            map(str, [*self.types.split(), "x".join(map(str, self.shape)), *self.options, self.order or ""])
        )


def stored(values, name, arch):
    """Narrow values are packed here, by Python's integers, and not by the code under test."""
    if name not in NARROW:
        return values.astype(dsl.NumberType(name).numpy(arch))
    bits = int(name[-1])
    rows = values.astype(NARROW[name]).view(np.uint8) & (1 << bits) - 1
    words = (sum(int(code) << bits * i for i, code in enumerate(row)) for row in rows)
    return np.array([list(word.to_bytes(values.shape[1] * bits // 8, "little")) for word in words], np.uint8)


def run(arch, form, **build_options):
    """The matrices are larger than the tiles, so an element that a spare slot took up would show."""
    (a_type, b_type), (m, n, k) = (form.types.split() * 2)[:2], form.shape
    c_type = "fp64" if a_type == "fp64" else "i32" if a_type[0] in "iu" and b_type[0] in "iu" else "fp32"
    rng, block = np.random.default_rng(form.shape), form.options.get("scale_block", 32)
    a, b = (
        rng.integers(0 if t[0] == "u" else -4, 5, (r + 4, -(-k // 32) * 32 + 32)) for t, r in ((a_type, m), (b_type, n))
    )
    exponents = [rng.integers(-2, 3, (len(x), x.shape[1] // block)) * ("scale_block" in form.options) for x in (a, b)]
    scales = [(2.0**each).astype(ml_dtypes.float8_e8m0fnu) for each in exponents]
    for each in scales:
        each[:, -(-k // block) :] = np.nan
    if form.order:
        scales = [dsl.shuffle_scales(each, form.order) for each in scales]
    c = np.full((m + 3, n + 5), UNTOUCHED, dsl.NumberType(c_type).numpy(arch))
    constants = {"shape": form.shape, "split": form.split, "order": form.order, "waves": form.split[0] * form.split[1]}
    kernel = multiply.using(
        a_type=a_type, b_type=b_type, c_type=c_type, options=tuple(form.options.items()), **constants
    )
    built = kernel.build(arch, flags=STRICT, **build_options)
    right = stored(b.T.copy() if form.options.get("row_major_b") else b, b_type, arch)
    result = built.launch(1, [stored(a, a_type, arch), right, *scales, c], statistics=True)

    left, right = ((x * 2.0 ** e.repeat(block, axis=1))[:-4, :k] for x, e in zip((a, b), exponents, strict=True))
    assert_array_equal(c[:m, :n], 2 * left @ right.T)
    assert (c[m:] == UNTOUCHED).all() and (c[:, n:] == UNTOUCHED).all()
    assert built.binary.scratch_bytes == 0 or arch == "gfx1100"  # whose operands take twice the registers
    return result.statistics


SCALED, PACKED = {"scale_block": 32}, {"scale_block": 32, "packed_scales": True}
HEAD_OF_80, SIX_BITS = Form("bf16", (48, 96, 80), (1, 2)), Form("fp6 bf6", (64, 64, 256), (2, 2), SCALED)
# Each form, and the archs on which it runs by default. The exhaustive run adds every arch that has the types.
FORMS = [
    (HEAD_OF_80, ""),
    (Form("fp16", (32, 48, 48), (2, 1), {"row_major_b": True, "chained": True}), ""),
    (Form("fp16", (40, 72, 50), (2, 2)), "gfx942"),
    (Form("fp16", (23, 17, 27), options={"row_major_b": True}), ""),
    (Form("fp16", (96, 32, 112), (4, 1)), ""),
    (Form("fp8", (16, 48, 224)), ""),
    (Form("i8", (16, 48, 48), options={"row_major_b": True}), ""),
    (Form("fp32", (16, 24, 22), options={"chained": True}), ""),
    (Form("fp64", (16, 48, 12)), ""),
    (Form("i4", (32, 48, 96), (2, 1)), "gfx1201"),
    (Form("u4 i4", (32, 32, 128)), ""),
    (Form("i8 i4", (16, 32, 64)), ""),
    (Form("bf16 i4", (16, 64, 128), (1, 2)), ""),
    (Form("u4 fp16", (16, 16, 64)), ""),
    (Form("bf16 fp4", (16, 32, 64)), ""),
    (Form("fp16 bf6", (16, 32, 96)), ""),
    (Form("fp6", (32, 32, 256)), ""),
    (Form("fp6 fp8", (32, 32, 128)), ""),
    (Form("bf8 bf6", (32, 32, 384), (1, 2)), ""),
    (SIX_BITS, ""),
    (Form("fp8 fp6", (32, 48, 384), (2, 1), PACKED, "wmma"), ""),
    (Form("bf6 fp4", (32, 32, 160), (1, 1), SCALED), ""),
    (Form("fp4", (96, 64, 384), (2, 1), PACKED, "mfma"), "gfx950"),
    (Form("fp4", (64, 128, 256), (1, 2), PACKED, "wmma"), ""),
    (Form("fp8", (16, 16, 128), (1, 1), PACKED, "mfma"), ""),
    (Form("fp8", (32, 16, 200), (1, 1), PACKED), ""),
    (Form("fp4", (32, 64, 256), (1, 1), {"scale_block": 16, "packed_scales": True}, "mfma"), ""),
]


def has(arch, form):
    types = tuple((form.types.split() * 2)[:2])
    return dsl.has_product(arch, types, k=form.shape[2], scale_block=form.options.get("scale_block", 0))


@pytest.mark.parametrize(
    "arch, form",
    [
        pytest.param(arch, form, id=f"{arch}-{form}", marks=[] if arch in quick.split() else pytest.mark.exhaustive)
        for form, quick in FORMS
        for arch in MATRIX_ARCHS
        if arch in quick.split() or has(arch, form)
    ],
)
def test_products(arch, form):
    run(arch, form)


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    "arch, form, wave_size",
    [
        ("gfx950", Form("fp16", (96, 64, 40), (1, 2), {"side": 32}), 64),
        ("gfx950", Form("fp6 fp4", (96, 64, 192), (1, 1), {"side": 32, **PACKED}, "mfma"), 64),
        ("gfx1201", Form("i4", (16, 48, 80)), 64),
        ("gfx1100", Form("bf16", (48, 16, 80)), 64),
    ],
    ids=str,
)
def test_other_sides_and_wave_sizes(arch, form, wave_size):
    run(arch, form, wave_size=wave_size)


def test_no_instruction_works_on_padding():
    """Each of 3 x 6 blocks takes two instructions of k=32 and one of k=16, and the kernel multiplies twice."""
    assert run("gfx950", HEAD_OF_80).instructions["matrix"] == 2 * 3 * 6 * 3


@pytest.mark.parametrize("form", [HEAD_OF_80, SIX_BITS], ids=str)
def test_operands_come_from_lds_without_conflicts(form):
    assert not run("gfx950", form).bank_conflicts


@pytest.mark.exhaustive
def test_under_each_compiler(cxx):
    run("gfx942", HEAD_OF_80, cxx=cxx)
    run("gfx1201", Form("bf16 i4", (16, 48, 96)), cxx=cxx)
    skip_unless_compiler_knows(cxx, "gfx950")
    run("gfx950", SIX_BITS, cxx=cxx)


@pytest.mark.parametrize("name", NARROW)
def test_packing_on_the_host(name):
    codes = np.random.default_rng(0).permutation(np.arange(192) % (1 << int(name[-1]))).astype(np.uint8)
    values = codes.view(NARROW[name]).astype(float).reshape(8, 24)
    packed = dsl.NumberType(name).pack(values)
    assert_array_equal(packed, stored(values, name, "gfx950"))
    assert_allclose(dsl.NumberType(name).unpack(packed).astype(float), values, rtol=0)


@pytest.mark.filterwarnings("error:the contracts")
def test_the_checked_twin_builds_where_llvms_own_trap_would_crash_it():
    run("gfx1100", Form("u4 i4", (32, 32, 128)))
