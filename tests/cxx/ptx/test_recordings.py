"""Every operation that was recorded on an H100, on every target. Neighbouring cases share a wave of 64."""

import functools

import numpy as np
import pytest

from tests.cxx.ptx.expected import math_errors, mma_errors
from tests.cxx.ptx.operations import BAR_RED_FORMS, BITS, LANES, MATH, MATRICES, MMA, OPERATIONS, every_kernel, run
from tests.support.kernels import CLANGS
from tests.support.paths import DATA
from tests.support.targets import TARGETS


@pytest.fixture(
    params=[pytest.param((target, None), id=str(target)) for target in TARGETS]
    + [
        pytest.param((target, version), id=f"{target}-clang{version}", marks=pytest.mark.exhaustive)
        for version in CLANGS
        for target in TARGETS
    ]
)
def module(request):
    target, version = request.param
    return every_kernel(target, version and (CLANGS[version] or pytest.skip(f"clang {version} is not installed")))


@functools.cache
def recordings():
    found = {}
    with np.load(DATA / "ptx-h100.npz") as arrays:
        for key, array in arrays.items():
            name, operand = key.split(".")
            found.setdefault(name, {})[operand] = array
    return found


def results(module, name):
    return run(module, name, recordings()[name], like=recordings()[name])


def failing(errors):
    """The first wrong cases of each operation that has any."""
    return {name: np.unique(np.nonzero(wrong)[0])[:5].tolist() for name, wrong in errors.items() if wrong.any()}


def test_every_recording_has_a_kernel():
    assert set(recordings()) == {*OPERATIONS, "sreg", *(f"bar_red_{form}" for form in BAR_RED_FORMS)}


def test_the_h100_meets_the_bounds_that_judge_us():
    errors = {name: math_errors(name, recordings()[name], recordings()[name]["d"]) for name in MATH}
    errors |= {name: mma_errors(name, recordings()[name], recordings()[name]["d"]) for name in MMA}
    assert not failing(errors)


@pytest.mark.parametrize("operations", [BITS, LANES, MATRICES], ids=["bits", "lanes", "matrices"])
def test_exact_operations(module, operations):
    errors = {
        f"{name}.{output}": bits != recordings()[name][output]
        for name in operations
        for output, bits in results(module, name).items()
    }
    assert not failing(errors)


def test_math(module):
    errors = {}
    for name in MATH:
        recorded, bits = recordings()[name], results(module, name)["d"]
        errors[name] = bits != recorded["d"] if "_rn" in name else math_errors(name, recorded, bits)
    assert not failing(errors)


@pytest.mark.parametrize("lone_warps", [False, True], ids=["together", "alone"])
def test_mma(module, lone_warps):
    errors = {}
    for name in MMA:
        recorded = recordings()[name]
        bits = run(module, name, recorded, like=recorded, block=32 if lone_warps else 128)["d"]
        errors[name] = mma_errors(name, recorded, bits)
        errors[f"{name}, exact"] = (bits != recorded["d"]) & (recorded["exact"] > 0)[:, None, None]
    assert not failing(errors)


def test_special_registers(module):
    recorded = recordings()["sreg"]
    found = {x: np.zeros_like(recorded[x]) for x in ("tid", "ntid", "ctaid", "nctaid", "laneid", "activemask")}
    module.kernel("sreg").launch((2, 3, 2), (5, 3, 4), list(found.values()))
    assert not failing({x: found[x] != recorded[x] for x in found})


def test_bar_red(module):
    forms = [recordings()[f"bar_red_{form}"] for form in BAR_RED_FORMS]
    a, sizes, wanted = (np.concatenate([form[x] for form in forms]) for x in ("a", "nthreads", "d"))
    which = np.repeat(range(len(forms)), [len(form["d"]) for form in forms])
    for size in np.unique(sizes).tolist():
        (cases,) = np.nonzero(sizes == size)
        d = np.zeros((len(cases), size, len(forms)), np.uint32)
        module.kernel("bar_red").launch(len(cases), size, [a[cases, :size].copy(), d, np.uint32(size)])
        assert (d[range(len(cases)), :, which[cases]] == wanted[cases, None]).all(), size
