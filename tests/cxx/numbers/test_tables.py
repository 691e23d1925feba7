"""The dtype and conversion tables against the oracle, their mistakes, and a format that a user adds."""

import pytest

from opusgen.conformance.cast_trial import CastTrial
from opusgen.errors import OpusgenError
from opusgen.model import load_model
from tests.support.casts import MODEL, build_trials


def overlay(folder, text):
    (folder / "extra.yaml").write_text(f"format: 1\n{text}\n")
    return [folder]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("dtypes: {a: {kind: float, bits: 8}}", "0 exponent bits"),
        ("dtypes: {a: {kind: float, bits: 4, exponent: 4}}", "give it 2 to 3"),
        ("dtypes: {a: {kind: float, bits: 16, exponent: 6}}", "at most 8"),
        ("dtypes: {a: {kind: float, bits: 8, exponent: 4, bias: 120}}", "change its 'bias'"),
        ("dtypes: {a: {kind: int, bits: 8, exponent: 4}}", "is an int"),
        ("dtypes: {a: {kind: int, bits: 8, stem: fp6}}", "both spelled fp6_t"),
        ("dtypes: {fp16: {gate: fp16_is_storrage}}", "did you mean 'fp16_is_storage'"),
        ("dtypes: {fp32: {cxx: ['float; int x']}}", "C\\+\\+ type"),
        ("flavoured_dtypes: {fp8: {fnuz: fp4}}", "differ in width"),
        ("conversions: {cvt_pk_fp8_f32: {source: fp23}}", "unknown dtype 'fp23'"),
        ("conversions: {cvt_pk_fp8_f32: {call: [x0, old, part]}}", "reads 2 register"),
        ("conversions: {cvt_pk_fp8_f32: {call: [x0, x1, part]}}", "must take 'old'"),
        ("conversions: {cvt_pk_fp8_f32: {call: [x0, x1, seed, old, part]}}", "takes 'seed'"),
        ("conversions: {cvt_pk_f32_fp8: {count: 4, call: [x0, part]}}", "not a byte or a half"),
        ("conversions: {cvt_pk_f32_fp8: {result: bf8}}", "two 8-bit types"),
    ],
)
def test_a_bad_row_is_located_and_explained(tmp_path, text, message):
    with pytest.raises(OpusgenError, match=rf"extra\.yaml:2:\d+: .*{message}"):
        load_model(overlay(tmp_path, text))


def test_a_new_format_is_one_row(tmp_path):
    specs = overlay(tmp_path, "dtypes: {e3m4: {kind: float, bits: 8, exponent: 3, specials: ieee, numpy: float8_e3m4}}")
    dtypes = load_model(specs).dtypes
    trials = [CastTrial(dtypes["e3m4"], dtypes["fp32"], 4), CastTrial(dtypes["bf16"], dtypes["e3m4"], 4, scaled=True)]
    module = build_trials(trials, "gfx950", specs=specs)
    for trial in trials:
        trial.check(module.kernel(trial.name), MODEL.arch("gfx950"))
