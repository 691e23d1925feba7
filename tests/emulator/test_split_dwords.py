"""A buffer's bound that cuts a dword loses the elements before the cut (iree-org/iree#22264)."""

from functools import cache

import numpy as np
import pytest

from opusgen.harness import KernelFault
from tests.support.kernels import build_kernels

SOURCE = """
template <int N, typename T> __device__ void copy(const T* in, T* out, int in_bytes, int out_bytes, int at) {
    make_gmem(out, out_bytes).template store<N>(make_gmem(in, in_bytes).template load<N>(at), 0);
}
#define COPY(name, N, T) KERNEL name(const T* in, T* out, int a, int b, int at) { copy<N>(in, out, a, b, at); }
COPY(halves, 8, fp16_t)
COPY(half, 1, fp16_t)
COPY(bytes, 2, i8_t)
COPY(floats, 4, float)
"""
DTYPES = {"halves": np.float16, "half": np.float16, "bytes": np.int8, "floats": np.float32}
built = cache(lambda arch: build_kernels(SOURCE, arch))


def copy(arch, name, in_bytes, out_bytes=16, at=0, **options):
    source, out = np.arange(1, 17).astype(DTYPES[name]), np.zeros(16, DTYPES[name])
    built(arch).kernel(name).launch(1, 1, [source, out, *np.int32([in_bytes, out_bytes, at])], **options)
    return np.trim_zeros(out, "b").tolist()


@pytest.mark.parametrize(
    "case", [("halves", 14), ("halves", 2), ("halves", 15), ("halves", 16, 6), ("halves", 16, 16, 1), ("bytes", 1)]
)
def test_a_lost_element_is_a_fault(arch, case):
    with pytest.raises(KernelFault, match=r"^split-dword"):
        copy(arch, *case)


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        (("halves", 12), [1, 2, 3, 4, 5, 6]),
        (("halves", 13), [1, 2, 3, 4, 5, 6]),
        (("halves", 18), [1, 2, 3, 4, 5, 6, 7, 8]),
        (("halves", 14, 16, 8), []),
        (("half", 14, 16, 6), [7]),
        (("floats", 14), [1, 2, 3]),
    ],
)
def test_a_bound_that_loses_no_whole_element_is_none(arch, case, expected):
    assert copy(arch, *case) == expected


def test_a_waived_one_loses_what_hardware_does():
    assert copy("gfx942", "halves", 14, waive=["split-dword"]) == [1, 2, 3, 4, 5, 6]
