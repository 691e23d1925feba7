"""Exact mode and dot products, on sums that are worked out by hand from each rule."""

from fractions import Fraction

import numpy as np
import pytest
from click.testing import CliRunner

from opusgen.cli import main
from opusgen.conformance.matrix_data import encode, pack, unpack
from opusgen.emulator import matrix
from opusgen.emulator.registers import MODE
from opusgen.harness import UnsupportedInstruction, build
from opusgen.model import load_model
from tests.emulator.alu.machine import DEFAULT_MODE, FP16_OVERFLOW, Machine
from tests.support.paths import ROOT
from tests.support.waves import execute, make_waves

E = 2.0**-24  # half of the last place of 1
INT_MAX = 2**31 - 1


def multiply(arch, name, a, b, c, modifiers="", mode=DEFAULT_MODE, exact=True):
    """A, B and C are [wave, m, k], [wave, k, n] and [wave, m, n], or broadcast to that."""
    model = load_model()
    row = model.matrix[name].where(model.arch(arch).features)
    waves, registers = make_waves(len(a), row.wave), []
    waves.exact, waves.s[MODE] = exact, mode
    for first, operand, values in (0, row.a, a), (16, row.b, b), (32, row.c, c):
        dtype, layout = model.dtypes[operand.dtypes[-1]].on(model.arch(arch)), operand.layout
        for wave, one in enumerate(np.broadcast_to(np.array(values, float), (len(a), *layout.shape[1:]))):
            words = pack(layout, {0: encode(one[None], dtype)}).view(np.uint32).T[: layout.registers]
            waves.v[first : first + layout.registers, wave] = words
        registers.append(f"v[{first}:{first + layout.registers - 1}]")
    execute(matrix.decode, f"{row.mnemonic} {registers[2]}, {', '.join(registers)} {modifiers}", waves, arch)
    results = waves.v[32 : 32 + row.d.registers].transpose(1, 2, 0).copy()
    return np.array([unpack(row.d.layout, one, dtype)[0] for one in results])


def dot(arch, name, products, c, **options):
    a, b = np.zeros((2, load_model().matrix[name].k))
    a[: len(products)], b[: len(products)] = np.transpose(products)
    (result,) = np.unique(multiply(arch, name, a[None, None], b[None, :, None], c, **options))
    return result


ONE, HALF_PLACE, QUARTER_PLACE, NONE = (1, 1), (2**-12, 2**-12), (2**-12, 2**-13), (0, 0)
MFMA, WMMA3, WMMA4 = "mfma_f32_16x16x16f16", "wmma_f32_16x16x16_f16_w32", "wmma_f32_16x16x16_f16_w64_gfx12"
WORKED = [
    # One rounding for each four products, or each two in bf16. A tie goes to even.
    ("gfx908", MFMA, [HALF_PLACE, HALF_PLACE], 1, 1 + 2 * E),
    ("gfx908", MFMA, [HALF_PLACE, NONE, NONE, NONE, HALF_PLACE], 1, 1),
    ("gfx908", "mfma_f32_16x16x8bf16", [HALF_PLACE, NONE, HALF_PLACE], 1, 1),
    ("gfx908", "mfma_f32_16x16x8bf16", [HALF_PLACE, (2**-60, 2**-60)], 1, 1 + 2 * E),
    # Each pair rounds, and denormals flush.
    ("gfx90a", MFMA, [ONE, HALF_PLACE, HALF_PLACE], 0, 1),
    ("gfx90a", MFMA, [ONE, NONE, HALF_PLACE, HALF_PLACE], 0, 1 + 2 * E),
    ("gfx90a", MFMA, [(2**-15, 1)], 2.0**-127, 0),
    # Products are cut toward zero, and C is rounded down.
    ("gfx942", MFMA, [ONE, *[QUARTER_PLACE] * 7], 0, 1),
    ("gfx942", MFMA, [ONE, (-1, 1), (-(2**-12), 2**-13)], 0, 0),
    ("gfx942", MFMA, [ONE, (-1, 1)], -(2.0**-40), -E),
    ("gfx942", "mfma_f32_16x16x16bf16_1k", [(2**64, 2**64), (-(2**64), 2**64)], 0, np.nan),
    ("gfx942", "mfma_f32_16x16x8_xf32", [ONE, (-1, 1), NONE, NONE, QUARTER_PLACE], 0, E / 2),
    # In fp8 the odd products are summed apart, and that sum is rounded down. A far C is dropped.
    ("gfx942", "mfma_f32_16x16x32_bf8_bf8", [ONE, (-(2**-12), 2**-13), (-1, 1)], 0, -E),
    ("gfx942", "mfma_f32_16x16x32_bf8_bf8", [ONE, (-1, 1)], -(2.0**-40), 0),
    ("gfx950", "mfma_f32_16x16x4f32", [HALF_PLACE] * 4, 1, 1),
    ("gfx942", "mfma_f64_16x16x4f64", [(1 + 2**-30, 1 - 2**-30)], -1, -(2.0**-60)),
    # One's complement. A bf16 result is truncated after each step.
    ("gfx1100", WMMA3, [NONE] * 14 + [ONE, ONE], -2, 2 * E),
    ("gfx1100", "wmma_bf16_16x16x16_bf16_w32", [(1.5, 1), NONE] * 8, 256, 256),
    ("gfx1100", "wmma_f16_16x16x16_f16_w32", [(1.5, 1), NONE] * 8, 2048, 2064),
    ("gfx1100", WMMA3, [(np.inf, 1), ONE], 1, np.inf),
    ("gfx1201", WMMA4, [ONE, ONE], -2, 0),
    ("gfx1201", WMMA4, [ONE, (-(2**-14), 2**-14), (-1, 1)], 0, -E),
    ("gfx1201", "wmma_f32_16x16x16_bf8_bf8_w32_gfx12", [ONE, (-1, 1), (-(2**-14), 2**-14)], 0, -E),
]


@pytest.mark.parametrize("arch, name, products, c, expected", WORKED)
def test_worked_sums(arch, name, products, c, expected):
    np.testing.assert_equal(dot(arch, name, products, c), expected)


def test_fp32_factors_flush_as_the_mode_says():
    found = [dot("gfx942", "mfma_f32_16x16x4f32", [(2.0**-130, 1024)], 0, mode=mode) for mode in (0xF0, 0xC0)]
    assert found == [2.0**-120, 0]


def test_an_fp16_result_saturates_at_each_step_under_fp16_ovfl():
    arguments = "gfx1100", "wmma_f16_16x16x16_f16_w32", [(256, 256), NONE, (-256, 128)], 0
    assert [dot(*arguments, mode=mode) for mode in (0xF0, 0xF0 | FP16_OVERFLOW)] == [np.inf, 65504 - 32768]


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("arch, suffix, lost", [("gfx1100", "", 10), ("gfx1201", "_gfx12", 0)])
def test_an_integer_sum_saturates_at_each_step(arch, suffix, lost, exact):
    name, products = f"wmma_i32_16x16x16_iu8_w32{suffix}", [(10, 1), NONE, (-10, 1)]
    assert dot(arch, name, products, INT_MAX, modifiers="neg_lo:[1,1,0] clamp", exact=exact) == INT_MAX - lost


def test_an_exact_sum_is_that_of_fractions_rounded_once():
    rng = np.random.default_rng(0)
    a, b = (rng.integers(-3, 4, shape) * 2.0 ** rng.choice([0, -12, -40], shape) for shape in ((2, 32, 4), (2, 4, 32)))
    a[:, :, 2:], c = 0, rng.choice([1, -1, 1 + 2 * E, 0], (2, 32, 32))
    ours = multiply("gfx908", "mfma_f32_32x32x4bf16", a, b, c).astype(np.float32)
    for (wave, m, n), value in np.ndenumerate(ours):
        true = sum(Fraction(a[wave, m, k] * b[wave, k, n]) for k in range(2)) + Fraction(c[wave, m, n])
        neighbours = np.nextafter(value, np.float32([-np.inf, np.inf]))
        assert all(abs(Fraction(float(value)) - true) <= abs(Fraction(float(x)) - true) for x in neighbours)


@pytest.mark.parametrize("arch, name", [("gfx942", MFMA), ("gfx1100", WMMA3), ("gfx1201", WMMA4)])
def test_each_of_many_waves_gets_its_own_product(arch, name):
    a, b, c = np.random.default_rng(0).integers(-4, 5, (3, 150, 16, 16))
    np.testing.assert_allclose(multiply(arch, name, a, b, c), a @ b + c, atol=1e-4)


def warp_gemm(arch, **options):
    kernel = build(ROOT / "examples/warp_gemm.hip", arch, specs=options.pop("specs", ())).kernel("warp_gemm")
    (a, b), c = np.random.default_rng(0).integers(-4, 5, (2, 16, 32)), np.zeros((16, 16), np.float32)
    kernel.launch(1, kernel.wave_size, [a.astype(np.float16), b.astype(np.float16), c, *np.int32([16, 32])], **options)
    return c - a @ b.T


def test_only_a_launch_that_asks_is_exact():
    assert not warp_gemm("gfx1100").any()
    assert 0 < abs(warp_gemm("gfx1100", exact=True)).max() < 1e-4
    assert not warp_gemm("gfx1100").any()


def test_an_instruction_without_a_rule_is_refused_by_name_until_a_table_gives_one(tmp_path):
    with pytest.raises(UnsupportedInstruction, match=r"how v_mfma_f32_16x16x32_f16 rounds.* gfx950"):
        warp_gemm("gfx950", exact=True)
    (tmp_path / "rule.yaml").write_text(
        "format: 1\nroundings: {mine: {method: complement, step: 2, evidence: assumed}}\n"
        "matrix: {mfma_f32_16x16x32_f16: {rounding: mine}}"
    )
    assert 0 < abs(warp_gemm("gfx950", exact=True, specs=tmp_path / "rule.yaml")).max() < 1e-4


def opusgen(*words):
    return CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


def test_the_run_command_takes_exact(tmp_path):
    arguments = [*["zeros:float16:16x32"] * 2, "zeros:float32:16x16", "int32:16", "int32:32"]
    launch = ["--arch", "gfx950", "--grid", 1, "--block", 64, "--out", tmp_path, *arguments]
    assert opusgen("run", ROOT / "examples/warp_gemm.hip", *launch).exit_code == 0
    assert "exact mode" in opusgen("run", ROOT / "examples/warp_gemm.hip", "--exact", *launch).stderr


def test_the_conformance_suite_passes_in_exact_mode_and_names_what_it_cannot_round():
    chosen = ["-k", "gfx1100/matrix/", "-k", "gfx950/matrix/mfma_f32_16x16x32_f16"]
    result = opusgen("test", "--exact", "-j1", "--arch", "gfx1100,gfx950", *chosen)
    (skipped,) = (line for line in result.stdout.splitlines() if line.startswith("skipped"))
    assert "mfma_f32_16x16x32_f16" in skipped and "no source gives its rounding" in skipped
    assert result.exit_code == 0


def test_the_conformance_suite_sees_a_chip_whose_layout_differs_in_exact_mode(monkeypatch):
    """Two values of k trade places in A alone, which is about the least that a layout can be wrong by."""

    def misplaced(layout, codes):
        is_a = any(bit.axis == "m" for bit in layout.lanes) and any(bit.axis == "k" for bit in layout.slots)
        return pack(layout, {0: codes[0][..., [1, 0, *range(2, 16)]]} if is_a else codes)

    monkeypatch.setattr("opusgen.conformance.tables.matrix.pack", misplaced)
    result = opusgen("test", "--exact", "-j1", "--arch", "gfx1100", "-k", "gfx1100/matrix/")
    assert result.stdout.splitlines()[-1].startswith("0 passed")


@pytest.mark.parametrize("arch", ["gfx1100", "gfx1201"])
def test_a_dot_product_takes_scalar_factors_and_neg_hi_of_its_addend_as_abs(arch):
    machine = Machine(arch, s0=0x40003C00, v2=-0.5).run("v_dot2_f32_f16 v0, s0, s0, v2 neg_hi:[0,0,1]")
    assert (machine["v0"].view(np.float32) == 5.5).all()


def test_a_sparse_product_negates_b_by_the_half_of_a_that_picks_it():
    """A's lower halves are 1 and its upper ones 0, and they pick values 1 and 2 of each four: an upper half first."""
    waves = make_waves(1, 32)
    waves.v[0:4], waves.v[8:16], waves.v[24:32], waves.v[32] = 0x3C00, 0x3C003C00, 0, 0x99999999
    execute(matrix.decode, "v_swmmac_f32_16x16x32_f16 v[24:31], v[0:3], v[8:15], v32 neg_lo:[0,1,0]", waves, "gfx1201")
    assert (waves.v[24:32].view(np.float32) == -8).all()
