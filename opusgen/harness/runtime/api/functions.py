"""A kernel's attributes, and how many of its workgroups the device holds at once."""

from opusgen.harness.module import Kernel
from opusgen.harness.runtime.api.modules import kernel
from opusgen.harness.runtime.calls import Int, exported
from opusgen.harness.runtime.process import Caller, Device
from opusgen.harness.runtime.properties import MAX_BLOCK, binary_version
from opusgen.harness.runtime.status import require

_MAX_DYNAMIC_LDS, _CARVEOUT = 8, 9
_VGPR_BLOCKS = 64  # a SIMD's registers are handed out in this many blocks
_SGPR_BLOCK = 16


def _attributes(caller: Caller, function: int) -> list[int]:
    """In the order of `hipFunction_attribute`."""
    found, device, settings = kernel(caller, function), caller.process.device, caller.process.settings
    version = binary_version(device)
    return [
        *(found.info.metadata.max_flat_workgroup_size, found.lds_bytes, 0, found.scratch_bytes, found.vgprs),
        *(version, version, 0),
        settings.get((function, _MAX_DYNAMIC_LDS), device.arch.lds_bytes - found.lds_bytes),
        settings.get((function, _CARVEOUT), 0),
    ]


@exported("hipFuncGetAttribute", gives="i")
def _attribute(caller: Caller, attribute: Int, function: int) -> int:
    values = _attributes(caller, function)
    require(0 <= attribute < len(values))
    return values[attribute]


@exported("hipFuncGetAttributes", gives=["2i2Q5iQ"])
def _all_attributes(caller: Caller, function: int) -> tuple[int, ...]:
    threads, lds, constants, scratch, vgprs, ptx, binary, caching, dynamic_lds, carveout = _attributes(caller, function)
    return binary, caching, constants, scratch, dynamic_lds, threads, vgprs, carveout, ptx, lds


@exported("hipFuncSetAttribute")
def _set_attribute(caller: Caller, function: int, attribute: Int, value: Int) -> None:
    room = caller.process.device.arch.lds_bytes - kernel(caller, function).lds_bytes
    require(value in {_MAX_DYNAMIC_LDS: range(room + 1), _CARVEOUT: range(-1, 101)}.get(attribute, ()))
    caller.process.settings[function, attribute] = value


@exported("hipFuncSetCacheConfig hipFuncSetSharedMemConfig")
def _set_preference(caller: Caller, function: int) -> None:
    """AMD's GPUs have no such settings."""
    kernel(caller, function)


def resident_workgroups(device: Device, found: Kernel, threads: int, dynamic_lds: int) -> int:
    """How many workgroups fit in one compute unit, by its wave slots, registers and LDS."""
    arch, simds = device.arch, device.simds
    block = simds.vgprs * arch.wave_size // found.wave_size // _VGPR_BLOCKS
    waves = min(simds.waves, _VGPR_BLOCKS // -(-max(found.vgprs, 1) // block))
    if simds.sgprs and found.sgprs:
        waves = min(waves, simds.sgprs // (found.sgprs + -found.sgprs % _SGPR_BLOCK))
    by_waves = simds.count * waves // -(-threads // found.wave_size)
    return min(by_waves, arch.lds_bytes // max(found.lds_bytes + dynamic_lds, 1)) if threads <= MAX_BLOCK else 0


@exported(
    "hipOccupancyMaxActiveBlocksPerMultiprocessor hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags "
    "hipModuleOccupancyMaxActiveBlocksPerMultiprocessor hipModuleOccupancyMaxActiveBlocksPerMultiprocessorWithFlags",
    gives="i",
)
def _active_blocks(caller: Caller, function: int, threads: Int, dynamic_lds: int) -> int:
    require(threads > 0)
    return resident_workgroups(caller.process.device, kernel(caller, function), threads, dynamic_lds)


@exported(
    "hipOccupancyMaxPotentialBlockSize hipModuleOccupancyMaxPotentialBlockSize "
    "hipModuleOccupancyMaxPotentialBlockSizeWithFlags",
    gives="ii",
)
def _best_launch(caller: Caller, function: int, dynamic_lds: int, limit: Int) -> tuple[int, int]:
    """The grid that fills the device, and the largest block of those that keep the most threads resident."""
    found = kernel(caller, function)
    most = min(found.info.metadata.max_flat_workgroup_size, limit if limit > 0 else MAX_BLOCK)
    sizes = {most, *range(found.wave_size, most, found.wave_size)}
    counts = {threads: _active_blocks(caller, function, threads, dynamic_lds) for threads in sizes}
    best = max(sizes, key=lambda threads: (threads * counts[threads], threads))
    return counts[best] * caller.process.device.compute_units, best
