"""HIP's device functions and the device libraries run, against the C library and plain Python."""

import ctypes
import ctypes.util
import re

import numpy as np
import pytest

from opusgen.harness import KernelFault
from tests.support.emulated import module
from tests.support.kernels import ARCHS, needs_rocm

pytestmark = needs_rocm

# x lies in (0, 1) and y in (1, 50).
CALLS = re.findall(
    r"(\w+)\((.*?)\)",
    """sin(y) sin(y*1048576) cos(y) tan(y) asin(x) acos(x) atan(y) atan2(x,-y) sinh(y) cosh(x) tanh(x) asinh(y) acosh(y)
    atanh(x) exp(y) exp2(-y) exp10(x) expm1(x) log(y) log2(x) log10(y) log1p(x) logb(y) pow(y,x) sqrt(y) cbrt(y)
    hypot(x,y) erf(x) erfc(x) tgamma(x) lgamma(x) j0(x) y1(x) fmod(y,x) remainder(y,x) fdim(y,x) round(y) rint(y)
    floor(-y) nextafter(x,y) fma(x,y,x) copysign(x,-y)""",
)
MATHS = "-DMATHS=" + "".join(f"CALL({name}({arguments}))" for name, arguments in CALLS)
# At -O0 the libraries keep their branches for gfx9, which do not compile for later archs.
LEVELS = {arch: ("-O0" if arch.startswith("gfx9") else "-O1", "-O3") for arch in ARCHS}
EVERY = [pytest.param((arch, level), marks=pytest.mark.exhaustive) for arch in ARCHS for level in LEVELS[arch]]


@pytest.fixture(params=[("gfx90a", "-O2"), *EVERY], ids="".join)
def kernel(request):
    arch, level = request.param
    return module("hip_library", arch, flags=(level, MATHS)).kernel


@pytest.mark.parametrize(("name", "dtype"), [("maths_float", np.float32), ("maths_double", np.float64)])
def test_maths_agrees_with_the_c_library(kernel, name, dtype):
    random, library = np.random.default_rng(0), ctypes.CDLL(ctypes.util.find_library("m"))
    x, y = random.uniform(0.01, 0.99, 64).astype(dtype), random.uniform(1.01, 50, 64).astype(dtype)
    out, c_type = np.zeros((len(CALLS), 64), dtype), np.ctypeslib.as_ctypes_type(dtype)
    kernel(name).launch(1, 64, [x, y, out])
    inputs = {"x": x, "y": y, "-y": -y, "y*1048576": y * 1048576}
    for (called, arguments), actual in zip(CALLS, out, strict=True):
        function = library[called + "f" * (dtype is np.float32)]
        function.restype = c_type
        rows = zip(*(inputs[argument] for argument in arguments.split(",")), strict=True)
        expected = [function(*map(c_type, row)) for row in rows]
        np.testing.assert_allclose(actual, expected, rtol=16 * np.finfo(dtype).eps, err_msg=called)  # OpenCL's bound


def test_atomics(kernel):
    arrays = [np.zeros(8, np.int32), *(np.zeros(2, dtype) for dtype in (np.uint32, np.uint64, np.float32, np.float64))]
    kernel("atomics").launch(1, 128, arrays)
    assert [array.tolist() for array in arrays] == [
        [127 * 64, -256, -127, 127, 127, 128, 9, 4],
        [28, 72],
        [1 << 40, 1 << 49],
        [64, 128],
        [32, 256],
    ]


def test_shuffles_votes_and_bits(kernel):
    out = np.zeros((12, 128), np.int32)
    kernel("lanes").launch(1, 128, [out])
    for t, actual in enumerate(out.T.tolist()):
        shuffles = [t // 16 * 16 + 3, t ^ 5, t + 2 * (t % 8 < 6), t - (t % 32 > 0)]
        bits = [32 - t.bit_length() + 100 * (t & -t).bit_length(), int(f"{t:08b}"[::-1], 2), -t]
        assert actual == [*shuffles, 3, 1, 43, 1, *bits, t % 16]


def test_virtual_and_recursive_calls(kernel):
    out = np.zeros(70, np.int32)
    kernel("calls").launch(1, 70, [out])
    assert out.tolist() == [t * t // (1 if t % 3 else 2) + 1000 * [0, 1, 1, 2, 3, 5, 8][t % 7] for t in range(70)]


def test_a_grid_synchronises_across_batches(kernel):
    if "rotates" not in kernel("calls").module.code.kernels:
        pytest.skip("these device libraries cannot synchronise a grid on this arch")
    cells = np.arange(40, dtype=np.int32)
    kernel("rotates").launch(40, 1024, [cells, np.int32(3)], cooperative=True)
    assert cells.tolist() == [*range(3, 40), 0, 1, 2]
    with pytest.raises(KernelFault, match="needs a cooperative launch"):
        kernel("rotates").launch(2, 64, [cells, np.int32(1)])
