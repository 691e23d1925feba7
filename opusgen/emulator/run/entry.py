"""The registers with which a wave starts, as the kernel descriptor asks for them (LLVM's AMDGPU guide)."""

import math
import struct
from typing import NamedTuple

import numpy as np

from opusgen.emulator.decode.decoder import PRIVATE_BASE, SHARED_BASE
from opusgen.emulator.registers import EXEC, MODE, POISON, SCC, TTMP, Array, pack_lanes
from opusgen.emulator.state.batch import Batch
from opusgen.emulator.state.global_memory import GlobalMemory
from opusgen.emulator.state.host import HOST_ARGUMENTS
from opusgen.emulator.state.launch_plan import GRID_ARGUMENT, GRID_BARRIER, GRID_RECORD, LaunchPlan, coordinates
from opusgen.emulator.state.spaces import SCRATCH_BUFFER
from opusgen.harness.launch import Buffer, Launch

_KERNARG_SLACK = 64  # the compiler widens its loads of the last arguments


class _UserSgprs(NamedTuple):
    """In the order of their enable bits and of their registers."""

    scratch_descriptor: bytes
    dispatch_packet: bytes
    queue: bytes
    kernarg: bytes
    dispatch_id: bytes
    flat_scratch: bytes
    scratch_size: bytes


def load_launch(plan: LaunchPlan, memory: GlobalMemory) -> Array:
    """Put the code, the arguments and the dispatch packet in memory. Gives the user SGPRs, alike in all waves."""
    launch, descriptor = plan.launch, plan.launch.kernel.descriptor
    memory.map_image(launch.image, launch.code)
    kernarg = launch.arguments.kernarg([memory.map(buffer) for buffer in launch.arguments.buffers])
    kernarg = _with_services(kernarg, launch, memory) + bytes(_KERNARG_SLACK)
    kernarg_address = _map_bytes(memory, "the kernel's arguments", kernarg)
    threads = (groups * size for groups, size in zip(launch.grid, launch.block, strict=True))
    packet = struct.pack(
        "<2x4H2x5I2Q16x",
        *(3, *launch.block, *threads, plan.scratch_bytes, plan.lds_bytes),
        *(launch.code.base + launch.kernel.entry, kernarg_address),
    )
    queue = struct.pack("<64x2I184x", SHARED_BASE >> 32, PRIVATE_BASE >> 32)
    offered = _UserSgprs(
        scratch_descriptor=struct.pack("<Q2I", SCRATCH_BUFFER, 0xFFFFFFFF, 0),
        dispatch_packet=struct.pack("<Q", _map_bytes(memory, "the dispatch packet", packet)),
        queue=struct.pack("<Q", _map_bytes(memory, "the queue", queue)),
        kernarg=struct.pack("<Q", kernarg_address),
        dispatch_id=bytes(8),
        flat_scratch=bytes(8),
        scratch_size=struct.pack("<I", plan.scratch_bytes),
    )
    wanted = [value for bit, value in enumerate(offered) if descriptor.kernel_code_properties >> bit & 1]
    preload_start, preload_dwords = divmod(descriptor.kernarg_preload, 128)
    wanted.append(kernarg[4 * preload_start : 4 * (preload_start + preload_dwords)])
    return np.frombuffer(b"".join(wanted), np.uint32)


def _map_bytes(memory: GlobalMemory, name: str, data: bytes | bytearray) -> int:
    return memory.map(Buffer(name, np.frombuffer(data, np.uint8)))


def _with_services(kernarg: bytes, launch: Launch, memory: GlobalMemory) -> bytes:
    """Fill in the hidden arguments through which the device libraries reach the runtime."""
    addresses, filled = dict(HOST_ARGUMENTS), bytearray(kernarg)
    if launch.cooperative:
        workgroups = math.prod(launch.grid)
        record = bytearray(GRID_RECORD.pack(1, workgroups * math.prod(launch.block), workgroups))
        addresses[GRID_ARGUMENT] = _map_bytes(memory, GRID_BARRIER, record)
    for parameter in launch.kernel.metadata.args:
        if parameter.value_kind in addresses:
            struct.pack_into("<Q", filled, parameter.offset, addresses[parameter.value_kind])
    return bytes(filled)


def start_waves(b: Batch, user_sgprs: Array) -> None:
    """Give a new batch's registers their first values."""
    plan = b.plan
    descriptor, arch = plan.launch.kernel.descriptor, plan.target.arch
    place = np.arange(b.total) // b.workgroups
    workgroup = np.tile(b.workgroup_ids, (plan.width, 1))
    for rows in plan.used_rows:
        b.v[rows] = POISON
    b.s[: len(user_sgprs)] = user_sgprs[:, None]
    b.s[SCC] = 0
    b.s[MODE] = _mode(descriptor.compute_pgm_rsrc1)

    rsrc2 = descriptor.compute_pgm_rsrc2
    if arch.has("ids_in_ttmp"):
        _set_trap_registers(b, workgroup, place, has_z=bool(rsrc2 >> 9 & 1))
    else:
        workgroup_info = (place == 0) << 31 | place << 20 | plan.width
        offered = {7: workgroup[:, 0], 8: workgroup[:, 1], 9: workgroup[:, 2], 10: workgroup_info, 0: 0}
        wanted = [value for bit, value in offered.items() if rsrc2 >> bit & 1]
        for row, value in enumerate(wanted, start=rsrc2 >> 1 & 31):
            b.s[row] = value

    thread = np.arange(plan.width * b.lanes).reshape(plan.width, b.lanes)
    ids = coordinates(thread, plan.launch.block)[..., : (rsrc2 >> 11 & 3) + 1]
    if arch.has("packed_thread_ids"):
        ids = (ids << 10 * np.arange(ids.shape[-1])).sum(axis=-1, keepdims=True)
    b.v[: ids.shape[-1]] = np.moveaxis(ids, -1, 0)[:, place]
    b.s[EXEC + 1] = 0
    b.s[EXEC : EXEC + b.lanes // 32] = pack_lanes(thread < math.prod(plan.launch.block))[:, place]
    b.exec_changed()


def _mode(rsrc1: int) -> int:
    rounding_and_denormals, dx10_clamp, ieee, fp16_overflow = rsrc1 >> 12 & 0xFF, rsrc1 >> 21, rsrc1 >> 23, rsrc1 >> 26
    return rounding_and_denormals | (dx10_clamp & 1) << 8 | (ieee & 1) << 9 | (fp16_overflow & 1) << 23


def _set_trap_registers(b: Batch, workgroup: Array, place: Array, *, has_z: bool) -> None:
    sides = np.array(b.plan.cluster)
    cluster, member = np.divmod(workgroup, sides)
    nibbles = 4 * np.arange(3)
    shape = ((sides - 1) << nibbles + 12).sum() | (b.plan.cluster_size - 1) << 24
    b.s[TTMP + 6] = (member << nibbles).sum(axis=1) | shape
    b.s[TTMP + 7] = cluster[:, 1] | cluster[:, 2] * has_z << 16
    b.s[TTMP + 8] = place << 25
    b.s[TTMP + 9] = cluster[:, 0]
