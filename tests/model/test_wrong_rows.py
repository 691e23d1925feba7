"""Rows that are well formed, but that their names, their archs or another table contradict."""

import re

import ml_dtypes
import numpy as np
import pytest

from opusgen.model.resolve.foreign_types import NUMPY_FORMATS, cxx_format
from tests.support.host import assert_compiles
from tests.support.overlays import overlaid, problems

WRONG = {
    "matrix": {
        "mfma_f32_16x16x16f16: {wave: 32}": "no arch with mfma has waves of 32",
        "wmma_f32_16x16x32_f16: {wave: 64}": "no arch with wmma_wide_k has waves of 64",
        "mfma_f32_32x32x8f16: {ab: bf16}": "has f16 where its row has bf16",
        "mfma_f32_16x16x32_fp8_bf8: {b: fp8}": "has bf8 where its row has fp8",
        "mfma_f32_16x16x8_xf32: {ab: fp32}": "has xf32 where its row has fp32",
        "wmma_f16_16x16x32_f16: {c: fp32}": "has f16 where its row has fp32",
        "wmma_bf16f32_16x16x32_bf16: {d: fp32}": "has bf16 where its row has fp32",
        "mfma_f32_32x32x4bf16: {shape: 32x32x8}": "is not the 32x32x4 in the name",
        "mfma_f32_32x32x4f16: {blocks: 1}": "has 2 blocks, not 1",
        "smfmac_f32_32x32x16_f16: {call: mfma}": "is a call of mfma builtins",
        "wmma_scale16_f32_16x16x128_f8f6f4: {scale_block: 32}": "a scale for each 16, not 32",
        "mfma_f32_32x32x16_f16: {mnemonic: v_mfma_f32_8x8x16_f16}": "is not of the shape 32x32x16",
    },
    "dtypes": {
        "fp16: {exponent: 6}": "but float16 has 5",
        "fp8_fnuz: {bias: 7}": "but float8_e4m3fnuz has 8",
        "bf8_ocp: {specials: nan}": "but float8_e5m2 has ieee",
        "e3m4: {kind: float, bits: 8, exponent: 3, numpy: nope}": "unknown NumPy type 'nope'",
        "i16: {cxx: [unsigned char16_t]}": "is no built-in type",
        "u64: {cxx: [_BitInt(64)]}": "has 'signed: false', but _BitInt",
        "fp32: {cxx: [_Float16]}": "has 'bits: 32', but _Float16 has 16",
        "word: {kind: int, bits: 32, cxx: [int]}": "are both int",
        "fp32x2: {kind: int, bits: 8}": "is the name of a vector",
        "index: {kind: int, bits: 8}": "has its own 'index_t'",
    },
    "transposes": {
        "ds_read_b64_tr_b16: {bits: 8}": "moves elements of 16 bits, not 8",
        "global_load_tr_b128: {bits: 8}": "gives a lane 128 bits",
        "ds_load_tr8_b64: {builtin: ds_load_tr4_b64_v2i32}": "moves elements of 4 bits, not 8",
        "ds_read_b64_tr_b8: {c_type: short}": "gives no vector of short",
        "ds_read_b64_tr_b4: {lane: [e0, e1, e2, e3, l4]}": "a wave of 32",
    },
    "conversions": {
        "cvt_pk_fp8_f32: {result: bf8}": "'result' contradicts the name",
        "cvt_scalef32_pk8_fp4_f16: {source: bf16}": "'source' contradicts the name",
        "cvt_scalef32_pk8_fp8_f32: {count: 16}": "'count' contradicts the name",
        "cvt_sr_fp8_f32: {call: [x0, old, part]}": "'call' contradicts the name",
    },
    "memory": {
        "raw_buffer_load_b32: {bytes: 8}": "moves 32 bits by its name",
        "again: {op: atomic_add, bytes: 4, dtype: i32, intrinsic: add.i32, mnemonics: x}": "has both",
        "raw_buffer_load_b64: {op: store}": "is a load by its name",
        "buffer_load_lds_b128: {lane_stride: 4}": "puts 16 bytes every 4",
        "buffer_atomic_add_f16x2: {dtype: bf16}": "which its intrinsic fadd.v2f16 does not",
    },
    "descriptors": {
        "tdm_group2: {dwords: 8}": "as 4 dwords, not 8",
        "tdm_group3: {fields: {class: {bits: 100}}}": "'class' cannot be a name in C",
        "cache_policy: {fields: {temporal_hint: {bits: 1..0}}}": "temporal_hint goes up to",
        "tdm_group0: {needs: [mfma]}": "has no tdm_group0 descriptor",
        "buffer_gfx12: {fields: {oob_select: {codes: byte_bounds_modes}}}": "gives no range check for 3",
    },
    "codes": {
        "stride_scale: {values+: {1: four}}": "a stride scale is a number",
        "scope: {values: {0: cu, 1: cu, 2: dev}}": "two values are called 'cu'",
    },
    "wait_families": {
        "gfx1250: {counters+: {tensorcnt: [tensr]}}": "did you mean 'tensor'",
        "gfx12: {counters+: {bvhcnt: [sample]}}": "samplecnt and bvhcnt counts 'sample'",
    },
    "matrix_controls": {
        "signed: {c_type: bool, means: x}": "'signed' cannot be a name in C",
        "index: {c_type: bool, means: x}": "'index' is an operand",
        "row: {c_type: bool, means: x}": "has its own 'row'",
    },
    "matrix_types": {
        "bf8: {dtypes: [bf8_ocp]}": "has the name of a dtype",
        "type: {dtypes: [fp8], c_type: int}": "has its own 'type'",
    },
    "features": {"buffer_atomic_fadd_f32: {about: x}": "has its own OPUS_HAS_"},
    "dpp_controls": {"far: {base: 500, amounts: [0, 15]}": "a DPP control has 9 bits"},
}


@pytest.mark.parametrize("section", WRONG)
def test_each_wrong_row_is_refused_at_its_line(section):
    found = problems(f"{section}:\n" + "".join(f"  {row}\n" for row in WRONG[section]))
    for line, (row, message) in enumerate(WRONG[section].items(), start=3):
        assert any(re.match(rf"t\.yaml:{line}:\d+: .*{message}", one) for one in found), (row, found)


def test_rows_that_only_look_wrong_are_taken():
    model = overlaid("""archs: {gfx11-generic: {wave_sizes: [32]}}
dtypes:
  e3m4: {kind: float, bits: 8, exponent: 3, specials: ieee, numpy: float8_e3m4}
  fp16: {numpy: half}
conversions: {cvt_pk_fp8_f32: {result: e3m4}}""")
    assert model.conversions["cvt_pk_fp8_f32"].result.name == "e3m4"
    assert model.dtypes["fp16"].numpy == np.float16


@pytest.mark.parametrize("name", NUMPY_FORMATS)
def test_the_listed_formats_are_numpys(name):
    listed, dtype = NUMPY_FORMATS[name], np.dtype(getattr(ml_dtypes, name, name))
    if listed.kind == "int":
        assert (listed.bits, listed.signed) == (ml_dtypes.iinfo(dtype).bits, ml_dtypes.iinfo(dtype).min < 0)
        return
    info = ml_dtypes.finfo(dtype)
    bias = -info.minexp + (info.nmant > 0)
    assert (listed.bits, listed.signed, listed.exponent, listed.bias) == (info.bits, info.min < 0, info.nexp, bias)
    infinity, nan, minus_zero = np.array([np.inf, np.nan, -0.0]).astype(dtype).astype(float)
    has_nan = "fnuz" if listed.signed and not np.signbit(minus_zero) else "nan"
    assert listed.specials == ("ieee" if np.isinf(infinity) else has_nan if np.isnan(nan) else "none")


def test_the_formats_of_integer_types_are_clangs():
    names = ["short", "unsigned", "long long int", "signed char", "unsigned short int", "char16_t", "_BitInt(17)"]
    claims = (f"sizeof({n}) * 8 == {f.bits} && (({n})-1 < 0) == {f.signed:d}" for n in names for f in [cxx_format(n)])
    assert_compiles("".join(f"static_assert({claim});\n" for claim in claims), "-x", "c++", "-fsyntax-only")
