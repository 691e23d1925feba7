"""What a framework does with kernels, through the real HIP Python. It runs under `opusgen exec`, and checks itself."""

import ml_dtypes
import numpy as np
import pytest
from hip import hip

from opusgen import dsl
from opusgen.errors import OpusgenError
from opusgen.harness import build_source
from tests.support.tensors import BF16, ROCM, Foreign, read_only

SOURCE = 'extern "C" __global__ void add(float* x, float amount) { x[__builtin_amdgcn_workitem_id_x()] += amount; }'


@dsl.kernel
def axpy(x: dsl.Matrix[dsl.TypeParameter("dtype", dsl.fp32)], y: dsl.Matrix[dsl.fp32], a: dsl.fp32, *, sign=1):
    dsl.store(y, dsl.load(y, (4, 16)) + sign * a * dsl.load(x, (4, 16)))


def ok(results):
    assert results[0] == hip.hipError_t.hipSuccess, results
    return results[-1]


def upload(array, dtype=None, view=...):
    address = int(ok(hip.hipMalloc(array.nbytes)))
    ok(hip.hipMemcpy(address, array.ctypes.data, array.nbytes, hip.hipMemcpyKind.hipMemcpyHostToDevice))
    return Foreign(array[view], dtype, (ROCM, 0), address + array[view].ctypes.data - array.ctypes.data)


def download(tensor):
    array = np.empty_like(tensor.array)
    ok(hip.hipMemcpy(array.ctypes.data, tensor.address, array.nbytes, hip.hipMemcpyKind.hipMemcpyDeviceToHost))
    return array


def stage(name):
    """The test cuts the runtime's calls at this one, and pairs the parts with these names."""
    print(name)
    ok(hip.hipDriverGetVersion())


stream = ok(hip.hipStreamCreate())
print(int(stream))
values = np.arange(128).reshape(4, 32).astype(ml_dtypes.bfloat16)
x, y = upload(values, BF16, np.s_[:, 8:24]), upload(np.zeros((4, 16), np.float32))
part = values[:, 8:24].astype(np.float32)
add = build_source(SOURCE, "gfx942").kernel("add")

stage("harness")
for given in stream, int(stream), stream:
    assert add.launch(1, 64, [y, np.float32(1)], stream=given).backend == "gpu"
stage("language")
for a in 1, 2, 3:
    axpy.using(sign=-1).launch(1, [x, y, a], stream=stream, flags=["-DUNUSED"])
assert set(x.streams + y.streams) == {int(stream)}
stage("default stream")
add.launch(1, 64, [y, np.float32(1)])
stage("check")
np.testing.assert_array_equal(download(y), 4 - 6 * part)

stage("mixed")
out = np.zeros((4, 16), np.float32)
axpy.using(sign=-1).launch(1, [x, out, 1], stream=stream, flags=["-DUNUSED"])
np.testing.assert_array_equal(out, -part)
stage("emulator")
assert add.launch(1, 64, [y, np.float32(-4)], backend="emulator").backend == "emulator"
np.testing.assert_array_equal(download(y), -6 * part)

stage("time")
assert add.time(1, 64, [y, np.float32(1)], stream=stream, warmup=1, repeats=3) > 0
stage("time on the host")
assert axpy.using(sign=-1).time(1, [x, out, 1], warmup=0, repeats=1, flags=["-DUNUSED"]) > 0
np.testing.assert_array_equal(out, -part)
np.testing.assert_array_equal(download(y), 4 - 6 * part)

stage("refusals")
with pytest.raises(OpusgenError, match="the emulator was asked for"):
    add.time(1, 64, [y, np.float32(1)], backend="emulator")
with pytest.raises(OpusgenError, match="built for gfx950, but its tensors are on GPU 0, a gfx942"):
    build_source(SOURCE, "gfx950").kernel("add").launch(1, 64, [y, np.float32(1)])
with pytest.raises(OpusgenError, match="'y' is read-only"):
    axpy.using(sign=-1).launch(1, [x, Foreign(read_only(out), None, y.device, y.address), 1], flags=["-DUNUSED"])
