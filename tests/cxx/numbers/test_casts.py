"""Casts in the emulator, against the values that ml_dtypes gives each code."""

import itertools
import random

import ml_dtypes
import numpy as np
import pytest

from opusgen.conformance.number_values import probes, rounded, values_of
from tests.support.casts import DTYPES, MODEL, build_trials, failures, trial
from tests.support.kernels import CLANGS, conformance_failures

SMALL_FLOATS = [name for name, dtype in DTYPES.items() if dtype.is_float and dtype.bits <= 8]
INTEGERS = [name for name, dtype in DTYPES.items() if not dtype.is_float]
LENGTHS = [0, 0, 1, 2, 3, 4, 6, 7, 8, 17]


def random_trial(rng, source, result, lengths=LENGTHS):
    """A cast between two types, in any form that they allow."""
    small = [name for name in (source, result) if name in SMALL_FLOATS]
    scalable = len(small) == 1 and DTYPES[small[0]].signed and source != "fp64"
    return trial(
        source,
        result,
        rng.choice(lengths),
        scaled=scalable and rng.random() < 0.4,
        saturating=rng.random() < 0.3,
        stochastic=DTYPES[result].bits < 32
        and DTYPES[source].is_float
        and DTYPES[source].bits <= 32
        and rng.random() < 0.25,
    )


def test_every_row_and_every_small_float(arch):
    assert not conformance_failures("conversions", arch)


@pytest.mark.exhaustive
def test_every_row_under_every_compiler(arch, cxx):
    assert not conformance_failures("conversions", arch, cxx=cxx)


def test_a_sample_of_pairs_lengths_and_forms(arch):
    rng = random.Random(arch)
    assert not failures([random_trial(rng, *rng.choices(list(DTYPES), k=2)) for _ in range(24)], arch)


@pytest.mark.exhaustive
@pytest.mark.parametrize("source", DTYPES)
def test_every_pair(source, arch):
    rng = random.Random(source + arch)
    trials = [trial(source, result, rng.choice(LENGTHS)) for result in DTYPES]
    assert not failures(trials + [random_trial(rng, source, result) for result in DTYPES], arch)


@pytest.mark.parametrize("arch", ["gfx942", "gfx1201"])
def test_each_compiler_agrees(arch, cxx):
    """Under clang 19, bf16_t is unsigned short, and a long vector once converted its bits as integers."""
    pairs = [("bf16", "fp32"), ("fp32", "bf16"), ("fp16", "bf16"), ("bf16", "fp8"), ("u16", "fp32"), ("fp32", "i8")]
    assert not failures([trial(*pair, length) for pair in pairs for length in (0, 32)], arch, cxx=cxx)


@pytest.mark.parametrize("arch", ["gfx950", "gfx1250"])
def test_lengths_that_fill_no_instruction(arch):
    pairs = [("fp32", "fp6"), ("bf6", "bf16"), ("fp16", "fp4"), ("fp4", "fp32")]
    trials = [trial(*pair, length, scaled=True) for pair in pairs for length in (0, 9, 35)]
    trials += [trial("fp8", result, 0, scaled=True) for result in ("fp32", "fp16", "i32", "fp64")]
    trials += [trial(*pair, 5) for pair in itertools.permutations(["fp32", "fp16", "bf16"], 2)]
    assert not failures(trials, arch)


@pytest.mark.exhaustive
def test_every_length(arch, cxx):
    pairs = [("fp32", "fp16"), ("fp16", "fp32"), ("fp32", "bf16"), ("bf16", "fp8"), ("fp8", "fp16"), ("fp32", "i8")]
    lengths = [*range(1, 18), 24, 33, 64]
    assert not failures([trial(*pair, length) for pair in pairs for length in lengths], arch, cxx=cxx)


@pytest.mark.parametrize("arch", ["gfx942", "gfx1100"])
def test_wide_sources_round_once(arch):
    pairs = [("fp64", "fp16"), ("fp64", "bf16"), ("fp64", "fp8"), ("i32", "bf16"), ("u64", "bf16"), ("i64", "e8m0")]
    assert not failures([trial(*pair, 2) for pair in pairs], arch)


@pytest.mark.parametrize("arch", ["gfx90a", "gfx950"])
def test_floats_saturate_into_every_integer(arch):
    trials = [trial("fp32", name, length) for name in INTEGERS for length in (0, 4)]
    assert not failures([*trials, trial("fp64", "i64", 0), trial("fp64", "u32", 2)], arch)


@pytest.mark.parametrize("arch", ["gfx942", "gfx950", "gfx1100"])
def test_saturating_and_stochastic_forms(arch):
    results = ["fp8", "bf8", "fp4", "bf16", "fp16"]
    forms = [{"saturating": True}, {"stochastic": True}]
    assert not failures([trial("fp32", result, 4, **form) for result in results for form in forms], arch)


@pytest.mark.parametrize("name", [n for n, d in DTYPES.items() if d.is_float and d.bits < 32 and d.numpy_name])
@pytest.mark.parametrize("source", ["fp32", "fp16", "bf16"])
def test_the_expected_values_are_those_of_ml_dtypes(name, source):
    result = DTYPES[name]
    values = values_of(DTYPES[source], probes(result, DTYPES[source], np.random.default_rng(0)))
    if result.specials == "none":  # ml_dtypes turns NaN into a zero; the hardware saturates
        values = values[~np.isnan(values)]
    if name == "e8m0":  # ml_dtypes turns zero into NaN; as a scale, it is the smallest
        values = values[values != 0]
    with np.errstate(over="ignore", invalid="ignore"):
        theirs = values.astype(np.float32).astype(result.numpy).astype(np.float32)
    ours = rounded(result, values).astype(np.float32)
    np.testing.assert_array_equal(ours, theirs)
    np.testing.assert_array_equal(np.signbit(ours[ours == 0]), np.signbit(theirs[ours == 0]))


def test_hardware_and_software_give_the_same_bits():
    """NaN's bits too, which the other tests take as one value."""
    trials = [trial("fp32", name, 32) for name in ("fp8_ocp", "bf8_ocp", "fp6", "fp4")]
    modules = [build_trials(trials, arch) for arch in ("gfx1100", "gfx950", "gfx1250")]
    for each in trials:
        codes = np.resize(probes(each.result, each.source, np.random.default_rng(1)), (128, 32))
        software, *hardware = (each.run(module.kernel(each.name), codes) for module in modules)
        np.testing.assert_array_equal(hardware, [software, software])


@pytest.mark.parametrize("name", ["fp8", "fp4", "bf16", "i8"])
def test_stochastic_rounding_is_unbiased(name):
    """Against the mean, which owes nothing to how the draws are made."""
    each = trial("fp32", name, 8, stochastic=True)
    kernel = build_trials([each], "gfx950").kernel(each.name)
    values = np.float32([1.03, -1.3, 2.2, 0.3, 5.01, 0.0013, -0.77, 3.999])
    seeds = np.random.default_rng(2).integers(0, 2**32, 16384, dtype=np.uint32)
    got = values_of(
        each.result.on(MODEL.arch("gfx950")), each.run(kernel, np.tile(values.view(np.uint32), (16384, 1)), None, seeds)
    )
    step = np.ptp(got, axis=0)
    assert (step > 0).all()
    assert (np.abs(got.mean(axis=0) - values) < 0.016 * step).all()


@pytest.mark.skipif(not CLANGS[22], reason="clang 22 is not installed")
def test_a_wrong_row_fails(tmp_path):
    (tmp_path / "wrong.yaml").write_text("format: 1\nconversions:\n  cvt_pk_fp8_f32: {call: [x1, x0, old, part]}\n")
    assert conformance_failures("conversions", "gfx942", ["cvt_pk_fp8_f32"], specs=[tmp_path])


def test_formats_match_ml_dtypes():
    for dtype in DTYPES.values():
        if dtype.numpy_name and dtype.is_float:
            info = ml_dtypes.finfo(dtype.numpy)
            assert (dtype.bits, dtype.mantissa, dtype.magnitude(dtype.max_code)) == (
                info.bits,
                info.nmant,
                float(info.max),
            )
        elif dtype.numpy_name:
            assert dtype.max_code == ml_dtypes.iinfo(dtype.numpy).max
