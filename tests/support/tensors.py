"""A tensor of some other library, which shows a NumPy array's layout through DLPack."""

import ctypes

import numpy as np

CPU, CUDA, ROCM = 1, 2, 10
# Code, bits and lanes, from dlpack.h.
BF16, FP8_E4M3, FP8_E4M3_FNUZ, FP4_PAIRS, FP16_PAIRS = (4, 16, 1), (10, 8, 1), (11, 8, 1), (17, 4, 2), (2, 16, 2)

_contents = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class _Head(ctypes.Structure):
    """The start of a DLTensor."""

    _fields_ = (
        ("data", ctypes.c_uint64),
        ("device", ctypes.c_int32 * 2),
        ("rank", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
    )


class Foreign:
    """With an `address`, only the array's shape, strides and type count. `streams` lists those it was exported for."""

    def __init__(self, array, dtype=None, device=(CPU, 0), address=None):
        self.array = array.view(f"u{array.itemsize}") if dtype else array
        self.dtype, self.device, self.address = dtype, device, address
        self.streams = []

    def __dlpack_device__(self):
        return self.device

    def __dlpack__(self, *, stream=None, max_version=None):
        self.streams.append(stream)
        capsule = self.array.__dlpack__(max_version=max_version)
        start = _contents(capsule, b"dltensor_versioned") + 32 if max_version else _contents(capsule, b"dltensor")
        head = _Head.from_address(start)
        head.device[:] = self.device
        if self.dtype:
            head.code, head.bits, head.lanes = self.dtype
        if self.address is not None:
            head.data = self.address
        return capsule


def read_only(array):
    view = np.asarray(array).view()
    view.flags.writeable = False
    return view
