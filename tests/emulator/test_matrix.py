"""Single matrix instructions in the emulator, against NumPy on whole matrices."""

import itertools

import numpy as np
import pytest

from opusgen.emulator import matrix
from opusgen.emulator.decode.decoder import Decoder
from opusgen.emulator.decode.instruction import parse
from opusgen.emulator.faults import Fault, Refusal
from opusgen.emulator.matrix.values import value_reader
from opusgen.emulator.registers import EXEC, MODE
from opusgen.model import load_model
from tests.emulator.matrix_registers import get, numpy_type, put, registers
from tests.support.targets import FIRST_CLASS_TARGETS
from tests.support.waves import make_waves

MODEL = load_model()
A, B, C, D, INDEX, SCALE_A, SCALE_B = 0, 16, 32, 64, 96, 100, 102
WAVES = 3
PAIRS = np.array(list(itertools.combinations(range(4), 2)), np.uint8)


class Trial:
    """One instruction on random operands, small enough that every sum is exact. Change them, then `run`."""

    def __init__(self, arch, mnemonic, wave=None, a=None, b=None):
        self.arch = MODEL.arch(arch)
        self.row = row = MODEL.matrix.by_mnemonic(self.arch, wave or self.arch.wave_size)[mnemonic]
        self.waves = make_waves(WAVES, row.wave)
        self.dtypes = {"a": a or row.a.dtypes[0], "b": b or row.b.dtypes[0], "c": row.c.dtypes[0]}
        random = np.random.default_rng(7)
        self.a, self.b, self.c = (
            random.integers(0 if dtype.startswith("u") else -4, 5, (WAVES, *row.operands[name].layout.shape)) * 1.0
            for name, dtype in self.dtypes.items()
        )
        if row.sparse:
            self.index = PAIRS[random.integers(0, 6, (WAVES, 1, row.m, row.k // 4))].reshape(self.a.shape)
        if row.scaled:
            self.scale_a = 2.0 ** random.integers(-2, 3, (WAVES, *row.scale_a.layout.shape))
            self.scale_b = 2.0 ** random.integers(-2, 3, (WAVES, *row.scale_b.layout.shape))

    def product(self):
        a, b = self.a, self.b
        if self.row.sparse:
            a = np.zeros((*a.shape[:3], self.row.k))
            for at in np.ndindex(self.a.shape):
                a[(*at[:3], at[3] // 2 * 4 + self.index[at])] = self.a[at]
        if self.row.scaled:
            a = a * self.scale_a.repeat(self.row.scale_block, axis=3)
            b = b * self.scale_b.repeat(self.row.scale_block, axis=2)
        return a @ b

    def load(self, sets=(0, 0), c_set=0, scale_dtype="e8m0"):
        row, texts = self.row, {}
        for name, first in (("a", A), ("b", B), ("c", D if row.sparse else C)):
            dtype = self.dtypes[name]
            values = getattr(self, name).astype(numpy_type(dtype, self.arch))
            texts[name] = put(self.waves, first, row.operands[name].layout_of(dtype), values, c_set * (name == "c"))
        if row.sparse:
            texts["c"] = put(self.waves, INDEX, row.index.layout, self.index, sets[0])
        if row.scaled:
            for name, first, chosen in zip(("scale_a", "scale_b"), (SCALE_A, SCALE_B), sets, strict=True):
                values = getattr(self, name).astype(numpy_type(scale_dtype, self.arch))
                texts[name] = put(self.waves, first, row.operands[name].layout, values, chosen)
        return texts

    def execute(self, texts, modifiers="", c_set=0):
        row = self.row
        if row.scaled and row.family == "mfma" and "op_sel_hi" not in modifiers:
            modifiers += " op_sel_hi:[0,0,0]"
        target = registers(D, row.c.registers if row.sparse else row.d.registers)
        text = f"{row.mnemonic} {target}, {', '.join(texts.values())} {modifiers}"
        decoder = Decoder(parse(text), MODEL, self.arch.name, row.wave)
        step = matrix.decode(decoder)
        decoder.finish()
        self.waves.forget(-1)
        with np.errstate(all="ignore"):
            step(self.waves)
        return get(self.waves, D, row.d.layout, numpy_type(row.d.dtypes[0], self.arch), c_set).astype(np.float64)

    def run(self, modifiers="", *, c_set=0, operands=(), **loading):
        return self.execute(self.load(c_set=c_set, **loading) | dict(operands), modifiers, c_set)

    def expected(self):
        return (self.product() + self.c).astype(numpy_type(self.row.d.dtypes[0], self.arch)).astype(np.float64)


def assert_equal(found, expected):
    np.testing.assert_array_equal(found, np.broadcast_to(expected, found.shape))


@pytest.mark.parametrize(("arch", "wave"), FIRST_CLASS_TARGETS)
def test_every_instruction_multiplies(arch, wave):
    rows = MODEL.matrix.by_mnemonic(MODEL.arch(arch), wave)
    assert rows
    for mnemonic in rows:
        trial = Trial(arch, mnemonic, wave)
        np.testing.assert_array_equal(trial.run(), trial.expected(), err_msg=mnemonic)


@pytest.mark.parametrize(
    ("arch", "mnemonic", "spelling"),
    [
        ("gfx950", "v_mfma_f32_32x32x64_f8f6f4", "cbsz:{0} blgp:{1}"),
        ("gfx950", "v_mfma_scale_f32_16x16x128_f8f6f4", "cbsz:{0} blgp:{1}"),
        ("gfx1250", "v_wmma_scale16_f32_16x16x128_f8f6f4", "matrix_a_fmt:MATRIX_FMT_{2} matrix_b_fmt:MATRIX_FMT_{3}"),
    ],
)
def test_every_pair_of_formats(arch, mnemonic, spelling):
    for (i, a), (j, b) in itertools.product(enumerate(["fp8", "bf8", "fp6", "bf6", "fp4"]), repeat=2):
        trial = Trial(arch, mnemonic, a=a, b=b)
        assert_equal(trial.run(spelling.format(i, j, a.upper(), b.upper())), trial.expected())


@pytest.mark.parametrize(
    ("arch", "mnemonic", "modifiers", "sets"),
    [
        ("gfx950", "v_mfma_scale_f32_32x32x64_f8f6f4", "op_sel:[1,0,0] op_sel_hi:[0,1,0]", (1, 2)),
        ("gfx950", "v_mfma_scale_f32_16x16x128_f8f6f4", "op_sel:[0,1,0] op_sel_hi:[0,1,0]", (0, 3)),
        ("gfx1250", "v_wmma_scale_f32_16x16x128_f8f6f4", "matrix_a_scale:MATRIX_SCALE_ROW1 matrix_a_reuse", (1, 0)),
        ("gfx1250", "v_wmma_scale16_f32_32x16x128_f4", "matrix_b_scale:MATRIX_SCALE_ROW1", (0, 1)),
        ("gfx942", "v_smfmac_f32_16x16x32_f16", "abid:3", (3,)),
        ("gfx942", "v_smfmac_f32_16x16x32_f16", "cbsz:1 abid:3", (0,)),
        ("gfx942", "v_smfmac_i32_32x32x32_i8", "abid:3", (1,)),
        ("gfx950", "v_smfmac_i32_16x16x128_i8", "abid:1", (0,)),
        ("gfx1201", "v_swmmac_f32_16x16x32_f16", "index_key:1", (1,)),
    ],
)
def test_modifiers_pick_a_set_of_scales_or_indices(arch, mnemonic, modifiers, sets):
    trial = Trial(arch, mnemonic)
    assert_equal(trial.run(modifiers, sets=sets), trial.expected())


def test_scales_in_e4m3_and_e5m3():
    trial = Trial("gfx1250", "v_wmma_scale_f32_32x16x128_f4")
    trial.scale_a *= 1.25
    formats = "matrix_a_scale_fmt:MATRIX_SCALE_FMT_{0} matrix_b_scale_fmt:MATRIX_SCALE_FMT_{0}"
    assert_equal(trial.run(formats.format("E4M3"), scale_dtype="fp8"), trial.expected())
    # The same bits read with a bias of 15 rather than 7.
    assert_equal(trial.run(formats.format("E5M3"), scale_dtype="fp8", operands={"c": "0"}), trial.product() / 2**16)


def test_opposite_extreme_scales_cancel_and_a_nan_scale_spreads():
    trial = Trial("gfx950", "v_mfma_scale_f32_16x16x128_f8f6f4")
    trial.scale_a[:], trial.scale_b[:] = 2.0**127, 2.0**-127
    trial.scale_a[1, 0, 5, 2] = np.nan
    found = trial.run()
    assert np.isnan(found).sum() == 16
    assert_equal(found, trial.expected())


def test_scalar_scales_apply_to_the_whole_matrix():
    trial = Trial("gfx1250", "v_wmma_scale_f32_16x16x128_f8f6f4")
    trial.waves.s[4] = 0x11223380 + np.arange(WAVES)
    trial.scale_a[:], trial.scale_b[:] = 2.0 ** np.arange(1, WAVES + 1)[:, None, None, None], 1
    assert_equal(trial.run(operands={"scale_a": "s4", "scale_b": "0"}), trial.expected())
    trial = Trial("gfx950", "v_mfma_scale_f32_16x16x128_f8f6f4")
    trial.scale_a[:] = 4
    assert_equal(trial.run(operands={"scale_a": "4.0"}), trial.expected())


@pytest.mark.parametrize(("cbsz", "abid", "blocks"), [(1, 0, [0, 0, 2, 2]), (1, 1, [1, 1, 3, 3]), (2, 2, [2, 2, 2, 2])])
def test_cbsz_and_abid_broadcast_a_block_of_a(cbsz, abid, blocks):
    trial = Trial("gfx942", "v_mfma_f32_16x16x4_4b_f16")
    assert_equal(trial.run(f"cbsz:{cbsz} abid:{abid}"), trial.a[:, blocks] @ trial.b + trial.c)


@pytest.mark.parametrize(
    ("blgp", "blocks"), list(enumerate(["0123", "0101", "2323", "1230", "0000", "1111", "2222", "3333"]))
)
def test_blgp_permutes_the_lanes_of_b(blgp, blocks):
    trial = Trial("gfx90a", "v_mfma_f32_16x16x1f32")
    assert_equal(trial.run(f"blgp:{blgp}"), trial.a @ trial.b[:, list(map(int, blocks))] + trial.c)


def test_fp64_negates_and_keeps_all_its_bits():
    trial = Trial("gfx942", "v_mfma_f64_4x4x4_4b_f64")
    trial.a += 2.0**-40
    assert_equal(trial.run("cbsz:1 neg:[1,0,1]"), -trial.product() - trial.c)
    assert_equal(trial.run("neg:[1,1,0]"), trial.expected())


def test_neg_acts_on_each_half_of_a_and_b_and_on_c():
    trial = Trial("gfx1100", "v_wmma_f32_16x16x16_bf16")
    even = np.tile([-1, 1], 8)
    found = trial.run("neg_lo:[1,0,1] neg_hi:[0,0,1]")
    assert_equal(found, (trial.a * even) @ trial.b - abs(trial.c))
    assert_equal(trial.run("neg_hi:[0,1,0]"), trial.a @ (trial.b * -even[:, None]) + trial.c)


@pytest.mark.parametrize(
    "mnemonic", ["v_wmma_i32_16x16x16_iu8", "v_wmma_i32_16x16x32_iu4", "v_swmmac_i32_16x16x64_iu4"]
)
def test_integers_are_signed_by_neg_and_saturate_by_clamp(mnemonic):
    bits = mnemonic[-1]
    trial = Trial("gfx1201", mnemonic, a=f"i{bits}", b=f"u{bits}")
    trial.b += 2 ** int(bits) - 5
    trial.c = np.where(trial.c > 0, 2.0**31 - 3, 3 - 2.0**31)
    exact = (trial.product() + trial.c).astype(np.int64)
    assert (exact != exact.astype(np.int32)).any()
    assert_equal(trial.run("neg_lo:[1,0,0]"), exact.astype(np.int32))
    # With one sign in each row, it makes no difference after which products a sum saturates.
    trial.a = np.where(trial.a[..., :1] > 0, np.abs(trial.a), -np.abs(trial.a))
    exact = (trial.product() + trial.c).astype(np.int64)
    assert (exact != exact.astype(np.int32)).any()
    assert_equal(trial.run("neg_lo:[1,0,0] clamp"), exact.clip(-(2**31), 2**31 - 1))


def test_the_largest_integer_products_are_exact():
    trial = Trial("gfx1250", "v_wmma_i32_16x16x64_iu8")
    trial.a, trial.b = 255 - trial.a, 255 - trial.b
    assert_equal(trial.run(), trial.expected())


@pytest.mark.parametrize("half", [0, 1])
def test_opsel_writes_one_half_and_keeps_the_other(half):
    trial = Trial("gfx1100", "v_wmma_f16_16x16x16_f16")
    trial.waves.v[D : D + 8] = 0x42004200
    assert_equal(trial.run(f"op_sel:[0,0,{half}]", c_set=half), trial.expected())
    assert_equal(get(trial.waves, D, trial.row.d.layout, np.float16, 1 - half), 3)


@pytest.mark.parametrize(
    ("arch", "mnemonic", "constant"),
    [
        ("gfx950", "v_mfma_f32_16x16x32_f16", "-2.0"),
        ("gfx950", "v_mfma_i32_16x16x64_i8", "-7"),
        ("gfx950", "v_mfma_f64_16x16x4_f64", "0.5"),
        ("gfx1250", "v_wmma_f16_16x16x32_f16", "1.0"),
        ("gfx1250", "v_wmma_bf16_16x16x32_bf16", "4.0"),
        ("gfx1100", "v_wmma_f16_16x16x16_f16", "0"),
    ],
)
def test_c_may_be_a_constant(arch, mnemonic, constant):
    trial = Trial(arch, mnemonic)
    trial.c[:] = float(constant)
    assert_equal(trial.run(operands={"c": constant}), trial.expected())


def test_xf32_drops_all_but_ten_mantissa_bits():
    trial = Trial("gfx942", "v_mfma_f32_16x16x8_xf32")
    trial.a[:], trial.b[:], trial.c[:] = 1 + 2.0**-10 + 2.0**-12, 1, 0
    assert_equal(trial.run(), 8 + 2.0**-7)


@pytest.mark.parametrize(
    ("arch", "mnemonic", "expected"),
    [("gfx90a", "v_mfma_f32_16x16x16f16", 0), ("gfx942", "v_mfma_f32_16x16x16_f16", 2.0**-16)],
)
def test_only_cdna2_flushes_fp16_denormals(arch, mnemonic, expected):
    trial = Trial(arch, mnemonic)
    trial.a[:], trial.b[:], trial.c[:] = 2.0**-20, 1, 0
    assert_equal(trial.run(), expected)


def test_an_infinity_that_no_index_picks_stays_out_of_the_sum():
    trial = Trial("gfx942", "v_smfmac_f32_16x16x32_f16")
    trial.index[..., :2] = 0, 2
    expected = trial.expected()
    trial.b[:, :, 1] = np.inf
    assert_equal(trial.run(), expected)


def test_exec_is_ignored_and_only_running_waves_change():
    trial = Trial("gfx950", "v_mfma_f32_32x32x16_bf16")
    trial.waves.s[EXEC : EXEC + 2] = 0
    trial.waves.select(np.array([0, 2]))
    for dense in (True, False):
        trial.waves.dense, trial.waves.rows = dense, trial.waves.rows if dense else np.array([0, 2])
        trial.waves.v[D : D + 16] = 0
        assert_equal(trial.run(), trial.expected() * np.array([1, 0, 1])[:, None, None, None])


def test_lanes_that_should_repeat_an_operand_must_agree():
    trial = Trial("gfx1100", "v_wmma_f32_16x16x16_f16")
    texts = trial.load()
    trial.waves.v[B + 2, 1, 21] ^= 1
    with pytest.raises(Fault, match="B differs between lanes 5 and 21") as caught:
        trial.execute(texts)
    assert caught.value.wave == 1


def test_sparse_indices_must_ascend_unless_their_values_are_zero():
    trial = Trial("gfx942", "v_smfmac_f32_16x16x32_f16")
    trial.index[2, 0, 3, 4:6], trial.a[2, 0, 3, 4:6] = (3, 1), 0
    assert_equal(trial.run(), trial.expected())
    trial.a[2, 0, 3, 4] = 1
    with pytest.raises(Fault, match="indices 3 and 1 of group 2"):
        trial.run()


@pytest.mark.parametrize(
    ("arch", "mnemonic", "modifiers", "message"),
    [
        ("gfx942", "v_mfma_f32_32x32x1_2b_f32", "cbsz:2", "2 blocks allow 0 to 1"),
        ("gfx942", "v_mfma_f32_32x32x1_2b_f32", "cbsz:1 abid:2", "must be below 2"),
        ("gfx942", "v_mfma_f32_32x32x8_f16", "blgp:1", "modifier 'blgp'"),
        ("gfx950", "v_mfma_f32_16x16x128_f8f6f4", "cbsz:5", "format 5"),
        ("gfx1250", "v_wmma_f32_16x16x32_f16", "neg_lo:[1,0,0]", "requires to be zero"),
    ],
)
def test_what_the_guides_leave_undefined_is_refused(arch, mnemonic, modifiers, message):
    with pytest.raises(Refusal, match=message):
        Trial(arch, mnemonic).run(modifiers)


def test_a_16_bit_result_overflows_to_infinity_and_the_saturating_mode_is_refused():
    trial = Trial("gfx1250", "v_wmma_f16_16x16x32_f16")
    trial.a[:], trial.b[:] = 100, 100
    assert_equal(trial.run(), np.inf)
    trial.waves.s[MODE] |= 1 << 23
    with pytest.raises(Refusal, match="FP16_OVFL"):
        trial.run()


@pytest.mark.parametrize("name", ["fp16", "bf16"])
def test_every_16_bit_code_is_read_as_numpy_reads_it(name):
    read = value_reader(MODEL.dtypes[name], np.float32)
    for codes in np.arange(1 << 16, dtype=np.uint16).reshape(-1, 128):  # some hold no infinity or NaN, and some do
        with np.errstate(invalid="ignore"):
            expected = codes.view(numpy_type(name, MODEL.arch("gfx950"))).astype(np.float32)
        assert_equal(read(codes.view(np.uint32).reshape(1, 1, 64))[0].T.ravel(), expected)
