"""What the emulated device says of itself, and where HIP's structs and enums keep each figure."""

import struct
from typing import Any, NamedTuple

from opusgen.harness.runtime.channel import TOTAL_BYTES
from opusgen.harness.runtime.process import Device

MAX_BLOCK = 1024
MAX_GRID = (2**31 - 1, 65536, 65536)
PITCH_ALIGNMENT = 256
_CLOCK_KHZ = 1_000_000  # nominal, like the bus and the cache: benchmarks divide by them
_ATOMICS_DOUBLES_VOTES_AND_SHUFFLES = 0b1011_0111_1111_1111  # the bits of hipDeviceArch_t

_STRUCT_SIZES = 792, 1472  # hipDeviceProp_t before HIP 6, and since


class Property(NamedTuple):
    """`offsets` are in the old struct and in the new. `attribute` is the `hipDeviceAttribute_t` of the first value."""

    layout: str
    values: tuple[int | bytes, ...]
    offsets: tuple[int | None, int | None]
    attribute: int | None


def properties(device: Device) -> dict[str, Property]:
    """By HIP's names. Any other is zero: a feature that the device lacks, such as textures."""
    arch = device.arch
    major, minor = divmod(binary_version(device), 10)
    unit_threads = device.simds.count * device.simds.waves * arch.wave_size
    unit_registers = device.simds.count * device.simds.vgprs * arch.wave_size
    rows: dict[str, tuple[str, Any, int | None, int | None, int | None]] = {
        "name": ("256s", device_name(device), 0, 0, None),
        "gcnArchName": ("256s", arch.name.encode(), 396, 1160, None),
        "major": ("i", major, 328, 360, 23),
        "minor": ("i", minor, 332, 364, 61),
        "warpSize": ("i", arch.wave_size, 276, 308, 87),
        "multiProcessorCount": ("i", device.compute_units, 336, 388, 63),
        "physicalMultiProcessorCount": ("i", device.compute_units, None, None, 10015),
        "maxThreadsPerMultiProcessor": ("i", unit_threads, 344, 624, 57),
        "maxBlocksPerMultiProcessor": ("i", unit_threads // arch.wave_size, None, 712, 25),
        "regsPerMultiprocessor": ("i", unit_registers, None, 648, 72),
        "regsPerBlock": ("i", unit_registers, 272, 304, 71),
        "maxThreadsPerBlock": ("i", MAX_BLOCK, 280, 320, 56),
        "maxThreadsDim": ("3i", (MAX_BLOCK,) * 3, 284, 324, 26),
        "maxGridSize": ("3i", MAX_GRID, 296, 336, 29),
        "totalGlobalMem": ("Q", TOTAL_BYTES, 256, 288, 84),
        "totalConstMem": ("Q", 2**31 - 1, 320, 352, 83),
        "sharedMemPerBlock": ("Q", arch.lds_bytes, 264, 296, 74),
        "sharedMemPerBlockOptin": ("Q", arch.lds_bytes, None, 696, 75),
        "sharedMemPerMultiprocessor": ("Q", arch.lds_bytes, None, 640, 76),
        "maxSharedMemoryPerMultiProcessor": ("Q", arch.lds_bytes, 376, 1416, 10002),
        "memPitch": ("Q", 2**31 - 1, 712, 312, 58),
        "textureAlignment": ("Q", PITCH_ALIGNMENT, 720, 368, 81),
        "texturePitchAlignment": ("Q", PITCH_ALIGNMENT, 728, 376, 82),
        "clockRate": ("i", _CLOCK_KHZ, 308, 348, 5),
        "clockInstructionRate": ("i", _CLOCK_KHZ, 352, 1424, 10000),
        "wallClockRate": ("i", _CLOCK_KHZ, None, None, 10017),
        "memoryClockRate": ("i", _CLOCK_KHZ, 312, 608, 60),
        "memoryBusWidth": ("i", 1024, 316, 612, 59),
        "l2CacheSize": ("i", 1 << 20, 340, 616, 19),
        "arch": ("I", _ATOMICS_DOUBLES_VOTES_AND_SHUFFLES, 356, 1428, None),
        "canMapHostMemory": ("i", 1, 388, 400, 3),
        "hostRegisterSupported": ("i", 1, None, 728, 90),
        "canUseHostPointerForRegisteredMem": ("i", 1, None, 684, 4),
        "unifiedAddressing": ("i", 1, None, 604, 85),
        "managedMemory": ("i", 1, 772, 652, 24),
        "concurrentManagedAccess": ("i", 1, 780, 676, 9),
        "cooperativeLaunch": ("i", 1, 656, 688, 10),
        "streamPrioritiesSupported": ("i", 1, None, 628, 78),
        "memoryPoolsSupported": ("i", 1, None, 744, 88),
    }
    return {
        name: Property(layout, value if isinstance(value, tuple) else (value,), (old, new), attribute)
        for name, (layout, value, old, new, attribute) in rows.items()
    }


def device_name(device: Device) -> bytes:
    """It says what the device is, since programs print it beside their timings."""
    return f"{device.arch.name} in opusgen's emulator".encode()


def binary_version(device: Device) -> int:
    """The major and minor version as one number, such as 94 for gfx942."""
    digits = device.arch.name.removeprefix("gfx")
    return int(digits[:-1]) if digits[:-1].isdecimal() else 10 * device.arch.generation


def packed(device: Device, *, since_hip_6: bool) -> bytes:
    """A `hipDeviceProp_t`."""
    data = bytearray(_STRUCT_SIZES[since_hip_6])
    for layout, values, offsets, _ in properties(device).values():
        if (offset := offsets[since_hip_6]) is not None:
            struct.pack_into(layout, data, offset, *values)
    return bytes(data)


def attributes(device: Device) -> dict[int, int]:
    """The figures by `hipDeviceAttribute_t`. One that no int holds is cut to the largest."""
    return {
        number: min(value, 2**31 - 1)
        for _, values, _, first in properties(device).values()
        if first is not None
        for number, value in enumerate(values, first)
        if isinstance(value, int)
    }
