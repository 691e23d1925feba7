"""Stands in for `hip.hip`, with the signatures and statuses that HIP Python documents.

Device memory is host memory apart from the caller's, and a kernel is a Python function of its argument bytes.
"""

import ctypes
import enum
from io import BytesIO
from types import SimpleNamespace

from elftools.elf.elffile import ELFFile


class Status(enum.IntEnum):
    hipSuccess = 0
    hipErrorInvalidValue = 1
    hipErrorOutOfMemory = 2
    hipErrorNoDevice = 100
    hipErrorInvalidImage = 200
    hipErrorNotFound = 500
    hipErrorIllegalAddress = 700


class Direction(enum.IntEnum):
    hipMemcpyDefault = 4


class StandInHip:
    hipError_t = Status
    hipMemcpyKind = Direction

    def __init__(self, *devices):
        self.devices = devices
        self.current = 0
        self.kernels = {}
        self.allocations = {}
        self.modules = {}
        self.launches = []
        self.streams = []
        self.queue = []
        self.free_bytes = 1 << 20

    def hipGetDeviceCount(self):
        return Status.hipSuccess if self.devices else Status.hipErrorNoDevice, len(self.devices)

    def hipGetDeviceProperties(self, device):
        return Status.hipSuccess, SimpleNamespace(gcnArchName=self.devices[device])

    def hipGetDevice(self):
        return Status.hipSuccess, self.current

    def hipSetDevice(self, device):
        self.current = device
        return (Status.hipSuccess,)

    def hipModuleLoadData(self, image):
        if not image.startswith(b"\x7fELF"):
            return Status.hipErrorInvalidImage, None
        handle = object()
        self.modules[handle] = ELFFile(BytesIO(image)).get_section_by_name(".dynsym")
        return Status.hipSuccess, handle

    def hipModuleUnload(self, module):
        del self.modules[module]
        return (Status.hipSuccess,)

    def hipModuleGetFunction(self, module, name):
        if not self.modules[module].get_symbol_by_name(f"{name.decode()}.kd"):
            return Status.hipErrorNotFound, None
        return Status.hipSuccess, self.kernels[name.decode()]

    def hipMalloc(self, size):
        if size > self.free_bytes:
            return Status.hipErrorOutOfMemory, None
        if size == 0:
            return Status.hipSuccess, 0
        memory = ctypes.create_string_buffer(b"\xab" * size, size)
        self.allocations[ctypes.addressof(memory)] = memory
        return Status.hipSuccess, ctypes.addressof(memory)

    def hipFree(self, address):
        del self.allocations[address]
        return (Status.hipSuccess,)

    def hipMemcpyWithStream(self, destination, source, size, kind, stream):
        if self.holds(destination, size) == self.holds(source, size):
            return (Status.hipErrorInvalidValue,)
        ctypes.memmove(destination, source, size)
        return (Status.hipSuccess,)

    def hipModuleLaunchKernel(self, f, gx, gy, gz, bx, by, bz, shared_bytes, stream, kernelParams, extra):
        if kernelParams is not None or not all(isinstance(entry, ctypes.Structure) for entry in extra or ()):
            return (Status.hipErrorInvalidValue,)
        self.launches.append((self.current, (gx, gy, gz), (bx, by, bz), shared_bytes))
        self.streams.append(stream)
        self.queue.append((f, b"".join(map(bytes, extra or ()))))
        return (Status.hipSuccess,)

    def hipStreamSynchronize(self, stream):
        """Launches are asynchronous, so kernels run, and their faults show, only here."""
        queue, self.queue = self.queue, []
        try:
            for kernel, arguments in queue:
                kernel(arguments)
        except MemoryError:
            return (Status.hipErrorIllegalAddress,)
        return (Status.hipSuccess,)

    def holds(self, address, size):
        return any(start <= address <= start + len(memory) - size for start, memory in self.allocations.items())

    def ints(self, address, count):
        """Device memory, as a kernel sees it."""
        if not self.holds(address, 4 * count):
            raise MemoryError
        return (ctypes.c_int * count).from_address(address)
