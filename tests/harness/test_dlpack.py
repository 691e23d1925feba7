"""Tensors of other libraries on the host, in the harness and in the kernel language. Torch's need it installed."""

import random

import ml_dtypes
import numpy as np
import pytest

from opusgen import dsl
from opusgen.errors import OpusgenError
from opusgen.harness import KernelFault, Strided
from tests.support.kernels import build_kernels
from tests.support.tensors import BF16, CUDA, FP4_PAIRS, FP8_E4M3, FP8_E4M3_FNUZ, FP16_PAIRS, ROCM, Foreign, read_only

T = dsl.TypeParameter("dtype", dsl.fp32)


@dsl.kernel
def widen(x: dsl.Matrix[T], out: dsl.Matrix[dsl.fp32]):
    dsl.store(out, dsl.load(x, (8, 16)).to(dsl.fp32) + 1)


@pytest.fixture(scope="module")
def gather():
    source = """struct Job { int stride; const float* in; };
        KERNEL gather(Job job, float* out) { out[thread_id_x()] = job.in[thread_id_x() * job.stride]; }"""
    kernel = build_kernels(source, "gfx942").kernel("gather")
    return lambda x, out, stride=1: kernel.launch(1, 4, [(np.int32(stride), x), out])


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def test_the_harness_writes_a_tensor_in_place(gather):
    x, out = np.arange(12, dtype=np.float32), np.zeros(4, np.float32)
    gather(Foreign(read_only(x[2:])), Foreign(out))
    assert out.tolist() == [2, 3, 4, 5]
    gather(Strided(Foreign(x[1::3])), Foreign(out), 3)
    assert out.tolist() == [1, 4, 7, 10]


def test_a_read_only_tensor_is_not_written(gather):
    out = np.zeros(4, np.float32)
    with pytest.raises(KernelFault, match="read-only"):
        gather(out + 1, Foreign(read_only(out)))
    assert not out.any()


@pytest.mark.parametrize(
    ("tensor", "message"),
    [
        (Foreign(np.zeros(8, np.float32)[::2]), "not C-contiguous.*Strided"),
        (Strided(Foreign(np.zeros(8, np.float32)[::-1])), "negative stride"),
        (Strided([1.0]), "Strided of a list"),
        (Foreign(np.zeros(4, np.uint16), BF16), "bfloat16"),
        (Foreign(np.zeros(4, np.uint32), FP16_PAIRS), "float16x2.*view it as uint8"),
        (Foreign(np.zeros(4, np.complex64)), "complex.*view it as floats"),
        (Foreign(np.zeros(4, np.float32), device=(CUDA, 0)), "neither on the CPU nor on an AMD GPU"),
        (Foreign(np.zeros(4, np.float32), device=(ROCM, 99)), "a tensor is on GPU 99, but"),
        (Foreign(np.zeros(4, np.float32), address=0), "no memory of its own"),
        (Foreign(np.zeros(4, object)), r"args\[0\]\[1\] cannot be shared through DLPack"),
    ],
)
def test_a_tensor_that_a_kernel_would_misread_is_refused(gather, tensor, message):
    with pytest.raises(OpusgenError, match=message):
        gather(tensor, np.zeros(4, np.float32))


@pytest.mark.parametrize(("dtype", "code"), [(ml_dtypes.bfloat16, BF16), (ml_dtypes.float8_e4m3fnuz, FP8_E4M3_FNUZ)])
def test_the_language_takes_its_type_and_strides_from_any_view_with_contiguous_rows(dtype, code):
    rng = random.Random(0)
    whole = np.random.default_rng(0).integers(-8, 8, (24, 32)).astype(dtype)
    for _ in range(12):
        top, left, step, rows, columns = (rng.randrange(*span) for span in [(4,), (9,), (1, 3), (9,), (17,)])
        view = np.s_[top : top + rows * step : step, left : left + columns]
        out, expected = np.zeros((2, 24, 32), np.float32)
        widen.launch(1, [Foreign(whole[view], code), Foreign(out[view])], arch="gfx942")
        expected[view] = whole[view].astype(np.float32) + 1
        np.testing.assert_array_equal(out, expected)


def test_pairs_of_fp4_count_as_two_columns():
    out = np.zeros((1, 8), np.float32)
    widen.launch(1, [Foreign(np.array([[0x21, 0x43, 0x65, 0xF7]], np.uint8), FP4_PAIRS), out], arch="gfx950")
    assert (out[0] - 1).tolist() == [0.5, 1, 1.5, 2, 3, 4, 6, -6]


def test_the_language_refuses_the_other_fp8_and_columns_that_lie_apart():
    x, out = np.zeros((8, 16), np.uint8), np.zeros((8, 16), np.float32)
    with pytest.raises(OpusgenError, match=r"gfx942 is an array of float8_e4m3fnuz, not an array of float8_e4m3fn$"):
        widen.using(dtype=dsl.fp8).launch(1, [Foreign(x, FP8_E4M3), out], arch="gfx942")
    with pytest.raises(OpusgenError, match="'x' must have contiguous rows"):
        widen.launch(1, [Foreign(out.T), out], arch="gfx942")


@pytest.mark.parametrize("name", ["bfloat16", "float16", "float8_e4m3fnuz", "float8_e4m3fn", "float8_e5m2", "int8"])
def test_torch_s_types(torch, name):
    x = torch.arange(-4, 4).repeat(8, 4).to(getattr(torch, name))[::2, 3:16]
    out = torch.nn.Parameter(torch.zeros(4, 13))
    widen.launch(1, [x, out], arch="gfx942")
    assert torch.equal(out, x.float() + 1) and out.requires_grad


def test_torch_s_tensors_with_a_history_or_repeated_rows(torch, gather):
    x, out = torch.arange(16.0, requires_grad=True) * 2, torch.zeros(8, 16)
    widen.launch(1, [x.expand(8, 16), out], arch="gfx942")
    assert torch.equal(out, x.expand(8, 16) + 1)
    gather(x[4:], out[1])
    assert out[1, :4].tolist() == [8, 10, 12, 14]


def test_torch_s_tensors_that_hold_other_values_than_they_show_are_refused(torch, gather):
    negated = torch.ones(4, dtype=torch.complex64).conj().imag
    for tensor in negated, torch.zeros(4, device="meta"), torch.zeros(4).to_sparse():
        with pytest.raises(OpusgenError, match="cannot be shared"):
            gather(Strided(tensor), torch.zeros(4))
