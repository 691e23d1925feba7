"""The GPU back end, against a stand-in for the HIP runtime. No hardware takes part."""

import gc
import struct
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from opusgen.errors import OpusgenError
from opusgen.harness import KernelFault, build_source, gpu
from opusgen.harness.backends import default_archs
from opusgen.model import load_model
from tests.harness.stand_in_hip import StandInHip
from tests.support.tensors import ROCM, Foreign

SOURCE = """
struct Job { short factor; const int* in; };
extern "C" __global__ void scale(char count, Job job, int* out) {
    for (int i = count - __builtin_amdgcn_workgroup_size_z(); i >= 0; --i) out[i] = job.in[i] * job.factor;
}
extern "C" __global__ void nothing() {}
"""


@pytest.fixture
def install(monkeypatch):
    def install(runtime):
        monkeypatch.setitem(sys.modules, "hip", runtime and SimpleNamespace(hip=runtime))
        gpu._runtime.cache_clear()
        return runtime

    monkeypatch.delenv("OPUSGEN_BACKEND")
    yield install
    gpu._runtime.cache_clear()


@pytest.fixture
def hip(install):
    runtime = install(StandInHip("gfx1030", "gfx942:sramecc+:xnack-"))

    def scale(arguments):
        count, factor, source, target = struct.unpack("<b7xh6xQQ", arguments)  # hidden arguments are HIP's to add
        for index in reversed(range(count)):
            runtime.ints(target, count)[index] = runtime.ints(source, count)[index] * factor

    runtime.kernels = {"scale": scale, "nothing": lambda arguments: struct.unpack("", arguments)}
    return runtime


def launch_scale(arch="gfx942", count=3, **options):
    """Scale an array into itself, one place up."""
    values = np.array([1, 2, 3, 0], np.int32)
    kernel = build_source(SOURCE, arch).kernel("scale")
    result = kernel.launch(1, 1, [np.int8(count), (np.int16(10), values[:3]), values[1:]], **options)
    assert values.tolist() == [1, 10, 20, 30]
    return result


def test_matching_gpu_is_used_and_left_as_it_was(hip):
    assert launch_scale().backend == "gpu"
    gc.collect()
    assert hip.launches == [(1, (1, 1, 1), (1, 1, 1), 0)]
    assert (hip.current, hip.allocations, hip.modules) == (0, {}, {})


def test_module_is_loaded_once_and_grid_counts_workgroups(hip):
    module = build_source(SOURCE, "gfx942")
    for _ in range(2):
        module.kernel("nothing").launch((2, 3, 4), (64, 2), dynamic_lds=512)
    assert hip.launches == [(1, (2, 3, 4), (64, 2, 1), 512)] * 2
    assert len(hip.modules) == 1


def test_emulator_is_used_when_asked_for_or_needed(hip, monkeypatch):
    results = [launch_scale("gfx90a"), launch_scale(backend="emulator"), launch_scale(statistics=True)]
    monkeypatch.setenv("OPUSGEN_BACKEND", "emulator")
    assert {result.backend for result in [*results, launch_scale()]} == {"emulator"}
    assert not hip.launches
    assert launch_scale(backend="gpu").backend == "gpu"


def test_forced_gpu_never_falls_back(hip, install):
    with pytest.raises(OpusgenError, match="gfx90a GPU: this machine has gfx1030, gfx942"):
        launch_scale("gfx90a", backend="gpu")
    with pytest.raises(OpusgenError, match="only the emulator collects statistics"):
        launch_scale(backend="gpu", statistics=True)

    def no_library():
        raise RuntimeError("failed to dlopen libamdhip64.so")

    absences = {
        "no GPU": StandInHip(),
        "bindings are missing": None,
        "dlopen": SimpleNamespace(hipGetDeviceCount=no_library),
    }
    for message, runtime in absences.items():
        install(runtime)
        assert launch_scale().backend == "emulator"
        with pytest.raises(OpusgenError, match=message):
            launch_scale(backend="gpu")


def test_fault_on_the_gpu_is_a_kernel_fault(hip):
    with pytest.raises(KernelFault, match="hipErrorIllegalAddress"):
        launch_scale(count=100)
    assert not hip.allocations


def test_other_failures_name_the_call(hip):
    hip.free_bytes = 8
    with pytest.raises(OpusgenError, match="hipMalloc failed with hipErrorOutOfMemory") as caught:
        launch_scale()
    assert not isinstance(caught.value, KernelFault)


def test_this_machine_s_gpus_are_tested_by_default(hip):
    model = load_model()
    assert set(default_archs(model, "gpu")) == {"gfx942", "gfx1030"}
    assert set(default_archs(model, "auto")) - set(default_archs(model, "emulator")) == {"gfx1030"}


def on_gpu(hip, device, values):
    array = np.array(values, np.int32)
    address = hip.hipMalloc(array.nbytes)[1]
    hip.ints(address, array.size)[:] = values
    return Foreign(array, device=(ROCM, device), address=address)


def test_a_launch_runs_on_the_gpu_of_its_tensors_and_its_code_outlives_the_module(hip):
    hip.devices += ("gfx942",)
    x, out = on_gpu(hip, 2, [1, 2]), on_gpu(hip, 2, [0, 0])
    build_source(SOURCE, "gfx942").kernel("scale").launch(1, 1, [np.int8(2), (np.int16(3), x), out])
    gc.collect()
    assert (hip.launches[0][0], hip.current, len(hip.modules), len(hip.queue)) == (2, 0, 1, 1)
    hip.hipStreamSynchronize(None)
    assert hip.ints(out.address, 2)[:] == [3, 6]


def test_tensors_of_two_gpus_are_refused(hip):
    args = [np.int8(1), (np.int16(3), on_gpu(hip, 0, [1])), on_gpu(hip, 1, [0])]
    with pytest.raises(OpusgenError, match=r"args\[1\]\[1\] is on GPU 0, and args\[2\] is on GPU 1"):
        build_source(SOURCE, "gfx942").kernel("scale").launch(1, 1, args)


def test_torch_s_current_stream_is_the_default(hip, monkeypatch):
    class Tensor(Foreign):
        def is_neg(self):
            return False

    cuda = SimpleNamespace(current_stream=lambda device: SimpleNamespace(cuda_stream=0x100 + device))
    other, place = on_gpu(hip, 1, [1]), on_gpu(hip, 1, [0])
    kernel = build_source(SOURCE, "gfx942").kernel("scale")
    kernel.launch(1, 1, [np.int8(1), (np.int16(3), other), place])
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(Tensor=Tensor, to_dlpack=Tensor.__dlpack__, cuda=cuda))
    args = [np.int8(1), (np.int16(3), other), Tensor(place.array, None, place.device, place.address)]
    kernel.launch(1, 1, args)
    assert other.streams[-1] == 0x101
    kernel.launch(1, 1, args, stream=cuda.current_stream(7))
    kernel.launch(1, 1, args, stream=0)
    assert hip.streams == [None, 0x101, 0x107, None]


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("launch", {"stream": "main"}, "stream must be"),
        ("launch", {"stream": -1}, "stream must be"),
        ("launch", {"statistic": True}, "did you mean 'statistics'"),
        ("time", {"repeats": 0}, "repeats must be"),
        ("time", {"statistics": True}, "unknown option"),
    ],
)
def test_bad_options_are_named(hip, method, options, message):
    with pytest.raises(OpusgenError, match=message):
        getattr(build_source(SOURCE, "gfx942").kernel("nothing"), method)(1, 1, **options)
    assert not hip.launches


def test_time_is_refused_without_a_gpu_of_the_arch(hip):
    with pytest.raises(OpusgenError, match="time needs a gfx90a GPU, and this machine has gfx1030, gfx942"):
        build_source(SOURCE, "gfx90a").kernel("nothing").time(1, 1)
