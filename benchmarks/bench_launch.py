"""What the host pays for a repeated launch on a GPU, through AMD's bindings, on a runtime that does nothing."""

import ctypes
import importlib
import importlib.util
import os
import sys
import time
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np
import tvm_ffi

from benchmarks.options import Options
from examples.gemm import gemm
from opusgen.cache import scratch_folder
from opusgen.harness import build_source
from opusgen.harness.tools import llvm_tool, tool_output

_ARCH = "gfx942"
_TURNS = 2000
_ROCM_DEVICE = 10  # in DLPack
_SOURCE = 'extern "C" __global__ void add(const float* a, const float* b, float* c, int i) { c[i] = a[i] + b[i]; }'
_RUNTIME = f"""
int hipGetDeviceCount(int* count) {{ *count = 1; return 0; }}
int hipGetDevice(int* device) {{ *device = 0; return 0; }}
int hipGetDevicePropertiesR0600(char* properties) {{
    __builtin_strcpy(properties + 1160, "{_ARCH}");  // gcnArchName
    return 0;
}}
int hipModuleLoadData() {{ return 0; }}
int hipModuleGetFunction() {{ return 0; }}
int hipModuleLaunchKernel() {{ return 0; }}
"""


def main(options: Options) -> None:
    if not importlib.util.find_spec("hip"):
        print("skipped: it needs the gpu extra")
        return
    with scratch_folder() as scratch:  # a process of its own, since a runtime is loaded for good
        (scratch / "lib").mkdir()
        library = scratch / "lib" / "libamdhip64.so"
        tool_output([llvm_tool("clang++"), "-x", "c", "-shared", "-fPIC", "-", "-o", library], stdin=_RUNTIME)
        settings = [f"ROCM_PATH={scratch}", "OPUSGEN_BACKEND=gpu", *[f"OPUSGEN_CXX={options.cxx}"] * bool(options.cxx)]
        print(tool_output(["env", *settings, sys.executable, "-m", __name__, str(options.repeats)]), end="")


def _on_gpu(dtype: type) -> Any:
    """A tensor that claims to be on the GPU. Its library exports it from compiled code, as frameworks do."""
    capsule = np.zeros((256, 256), dtype).__dlpack__()
    contents = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    described = contents(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
    ctypes.c_int32.from_address(described + 8).value = _ROCM_DEVICE
    return tvm_ffi.from_dlpack(capsule)


def _measure(repeats: int) -> None:
    hip: Any = importlib.import_module("hip").hip
    hip.hipGetDeviceCount()
    del os.environ["ROCM_PATH"]  # the bindings have their library now, and the compiler must not look there
    floats, halves = [_on_gpu(np.float32) for _ in "abc"], [_on_gpu(np.float16) for _ in "abc"]
    add, index = build_source(_SOURCE, _ARCH).kernel("add"), np.int32(0)
    built = gemm.using(dtype="fp16", result="fp16").build(_ARCH)
    bare = (*[ctypes.c_void_p(8)] * 3, ctypes.c_int(0))
    launches: dict[str, Callable[[], object]] = {
        "the bindings alone": lambda: hip.hipModuleLaunchKernel(None, 1, 1, 1, 64, 1, 1, 0, None, None, bare),
        "the harness's kernel.launch": lambda: add.launch(1, 64, [*floats, index], stream=0),
        "a built Python kernel's launch": lambda: built.launch((1, 1), halves, stream=0),
        "a Python kernel's launch": lambda: gemm.launch((1, 1), halves, stream=0),
        "the same, with using(...)": lambda: gemm.using(waves=8).launch((1, 1), halves, stream=0),
    }
    print("CPU microseconds for a launch with three tensors, without the HIP runtime's own work")
    timers = {name: timeit.Timer(launch, timer=time.process_time) for name, launch in launches.items()}
    runs = [{name: timer.timeit(_TURNS) for name, timer in timers.items()} for _ in range(repeats + 1)]
    for name in launches:
        print(f"{name}: {1e6 * min(run[name] for run in runs) / _TURNS:.1f}")


if __name__ == "__main__":
    _measure(int(sys.argv[1]))
