"""The registers with which a wave starts, as the kernel descriptor asks for them (LLVM's AMDGPU guide)."""

import math
import struct
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from opusgen.emulator.arrays import UINT32, as_scalar
from opusgen.emulator.decode.decoder import PRIVATE_BASE, SHARED_BASE
from opusgen.emulator.registers import EXEC, MODE, SCC, TTMP, Array, pack_lanes
from opusgen.emulator.state.batch import Batch
from opusgen.emulator.state.global_memory import GlobalMemory
from opusgen.emulator.state.host import HOST_ARGUMENTS
from opusgen.emulator.state.launch_plan import GRID_ARGUMENT, GRID_BARRIER, GRID_RECORD, LaunchPlan, coordinates
from opusgen.emulator.state.spaces import SCRATCH_BUFFER
from opusgen.harness.launch import Buffer, Dim3, Launch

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
    place = np.arange(plan.width).repeat(b.workgroups)
    workgroup = b.workgroup_ids[b.workgroup_of]
    b.vgprs.blank.update(plan.used_rows)
    b.sgprs.update(enumerate(user_sgprs.tolist()))
    b.sgprs[SCC], b.sgprs[MODE] = 0, _mode(descriptor.compute_pgm_rsrc1)

    rsrc2 = descriptor.compute_pgm_rsrc2
    if arch.has("ids_in_ttmp"):
        ids = _trap_registers(plan, workgroup, place, has_z=bool(rsrc2 >> 9 & 1))
    else:
        workgroup_info = (place == 0) << 31 | place << 20 | plan.width if rsrc2 >> 10 & 1 else place
        offered = {7: workgroup[:, 0], 8: workgroup[:, 1], 9: workgroup[:, 2], 10: workgroup_info, 0: np.zeros(1)}
        ids = dict(enumerate((value for bit, value in offered.items() if rsrc2 >> bit & 1), start=rsrc2 >> 1 & 31))
    threads, masks = _threads(plan.launch.block, b.lanes, (rsrc2 >> 11 & 3) + 1, arch.has("packed_thread_ids"))
    b.vgprs.update(enumerate(threads.repeat(b.workgroups, axis=1)))
    b.sgprs[EXEC + 1] = 0
    for row, value in (*ids.items(), *enumerate(masks.repeat(b.workgroups, axis=1), start=EXEC)):
        b.sgprs[row] = as_scalar(value.astype(UINT32), UINT32)
    b.exec_changed()


@lru_cache(maxsize=64)
def _threads(block: Dim3, lanes: int, axes: int, packed: bool) -> tuple[Array, Array]:
    """Of one workgroup: the threads' ids as [register, wave, lane], and EXEC as [dword, wave]."""
    thread = np.arange(-(-math.prod(block) // lanes) * lanes).reshape(-1, lanes)
    ids = coordinates(thread, block)[..., :axes]
    if packed:
        ids = (ids << 10 * np.arange(axes)).sum(axis=-1, keepdims=True)
    return np.moveaxis(ids, -1, 0).astype(UINT32), pack_lanes(thread < math.prod(block))


def _mode(rsrc1: int) -> int:
    rounding_and_denormals, dx10_clamp, ieee, fp16_overflow = rsrc1 >> 12 & 0xFF, rsrc1 >> 21, rsrc1 >> 23, rsrc1 >> 26
    return rounding_and_denormals | (dx10_clamp & 1) << 8 | (ieee & 1) << 9 | (fp16_overflow & 1) << 23


def _trap_registers(plan: LaunchPlan, workgroup: Array, place: Array, *, has_z: bool) -> dict[int, Array]:
    cluster, in_cluster = workgroup, np.zeros(1)
    if plan.cluster_size > 1:
        sides, nibbles = np.array(plan.cluster), 4 * np.arange(3)
        cluster, member = np.divmod(workgroup, sides)
        shape = ((sides - 1) << nibbles + 12).sum() | (plan.cluster_size - 1) << 24
        in_cluster = (member << nibbles).sum(axis=1) | shape
    y_and_z = cluster[:, 1] | cluster[:, 2] << 16 if has_z else cluster[:, 1]
    return {TTMP + 6: in_cluster, TTMP + 7: y_and_z, TTMP + 8: place << 25, TTMP + 9: cluster[:, 0]}
