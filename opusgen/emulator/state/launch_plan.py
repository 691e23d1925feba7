"""The sizes that a launch implies, and the order in which its workgroups run."""

import math
import struct
from collections.abc import Iterator

import numpy as np

from opusgen.emulator.checks.flags import Flags
from opusgen.emulator.checks.intents import Intents
from opusgen.emulator.checks.rules import Rules
from opusgen.emulator.checks.timeline import Timeline
from opusgen.emulator.decode.target import Target
from opusgen.emulator.registers import AGPR, Array
from opusgen.harness.launch import Launch

_BATCH_LANES = 32768  # enough to hide Python's cost for each step, few enough for a register to stay in the cache
_FEW_REGISTERS = 48  # with so few, and no waits between workgroups, the cache holds twice as many lanes
_BATCH_LDS_BYTES = 12 << 20
_BATCH_SCRATCH_BYTES = 64 << 20
_DYNAMIC_STACK_BYTES = 8192
_CLOCKED_WAVES = 128  # of other workgroups, that a clock tells apart
DEFAULT_MAX_STEPS = 50_000_000

# What the device libraries know of a cooperative launch: its number of grids, of threads and of workgroups.
GRID_RECORD = struct.Struct("<12xI8xQ8xI4x")
GRID_BARRIER = "the grid's barrier"
GRID_ARGUMENT = "hidden_multigrid_sync_arg"
NEEDS_COOPERATION = "a kernel that synchronises its grid needs a cooperative launch"


class LaunchPlan:
    """What follows from a launch and is the same for all its batches."""

    def __init__(self, launch: Launch, target: Target, intents: Intents) -> None:
        metadata = launch.kernel.metadata
        self.launch = launch
        self.target = target
        self.lanes = metadata.wavefront_size
        self.width = -(-math.prod(launch.block) // self.lanes)  # waves in a workgroup
        self.lds_bytes = metadata.group_segment_fixed_size + launch.dynamic_lds
        self.scratch_bytes = metadata.private_segment_fixed_size + _DYNAMIC_STACK_BYTES * metadata.uses_dynamic_stack
        self.vector_rows = target.arch.vgprs
        self.used_rows = [*range(max(metadata.vgpr_count, 3)), *range(AGPR, AGPR + metadata.agpr_count)]
        self.max_steps = launch.max_steps or DEFAULT_MAX_STEPS
        dims = metadata.cluster_dims
        self.cluster = dims if dims and all(dims) else (1, 1, 1)
        self.cluster_size = math.prod(self.cluster)
        self.workgroups = math.prod(launch.grid)
        is_light = len(self.used_rows) <= _FEW_REGISTERS and not intents.observes(launch.kernel)
        fitting = min(
            _BATCH_LANES * (2 if is_light else 1) // (self.width * self.lanes),
            _BATCH_LDS_BYTES // max(self.lds_bytes, 1),
            _BATCH_SCRATCH_BYTES // max(self.scratch_bytes * self.width * self.lanes, 1),
        )
        self._batch_size = min(max(fitting // self.cluster_size, 1) * self.cluster_size, self.workgroups)
        self.checks_global_races = launch.check and self.width * self.workgroups > 1
        self.rules = Rules(launch, target, intents)
        self.timeline = Timeline(self._batch_size * self.width, has_one_batch=self._batch_size == self.workgroups)
        has_far_clocks = self.checks_global_races and (self.cluster_size > 1 or intents.observes(launch.kernel))
        self.buckets = has_far_clocks * min(self.workgroups, max(_CLOCKED_WAVES // self.width, 16))
        self.flags = Flags(self.buckets, self.width)

    @property
    def lacks_grid_record(self) -> bool:
        """Whether the kernel asks for what only a cooperative launch gives, and this is none."""
        return not self.launch.cooperative and any(
            a.value_kind == GRID_ARGUMENT for a in self.launch.kernel.metadata.args
        )

    def workgroup_numbers(self, ids: Array) -> Array:
        """From [workgroup, xyz] to numbers in which x varies fastest."""
        (x, y, z), (columns, rows, _) = ids.T, self.launch.grid
        return np.asarray(x + columns * (y + rows * z))

    def batches(self) -> Iterator[range]:
        """The turns in which the workgroups of each batch start."""
        for start in range(0, self.workgroups, self._batch_size):
            yield range(start, min(start + self._batch_size, self.workgroups))

    def workgroup_ids(self, numbers: Array) -> Array:
        """[workgroup, xyz] of the workgroups that start in these turns. A cluster's workgroups are neighbours."""
        if self.cluster_size == 1:
            return coordinates(numbers, self.launch.grid)
        clusters = tuple(extent // side for extent, side in zip(self.launch.grid, self.cluster, strict=True))
        cluster, member = np.divmod(numbers, self.cluster_size)
        return np.asarray(coordinates(cluster, clusters) * self.cluster + coordinates(member, self.cluster))


def coordinates(flat: Array, extents: tuple[int, ...]) -> Array:
    """[..., xyz], where x varies fastest."""
    xyz = np.empty((*flat.shape, 3), flat.dtype)
    rest, xyz[..., 0] = np.divmod(flat, extents[0])
    xyz[..., 2], xyz[..., 1] = np.divmod(rest, extents[1])
    return xyz
