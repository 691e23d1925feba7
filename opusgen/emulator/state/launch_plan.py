"""The sizes that a launch implies, and the order in which its workgroups run."""

import math
import struct
from collections.abc import Iterator

import numpy as np

from opusgen.emulator.checks.atomic_accesses import AtomicAccesses
from opusgen.emulator.decode.target import Target
from opusgen.emulator.registers import AGPR, Array
from opusgen.harness.launch import Launch

_BATCH_LANES = 32768  # enough to hide Python's cost for each step, few enough for a register to stay in the cache
_BATCH_LDS_BYTES = 12 << 20
_BATCH_SCRATCH_BYTES = 64 << 20
_DYNAMIC_STACK_BYTES = 8192
DEFAULT_MAX_STEPS = 2_000_000

# What the device libraries know of a cooperative launch: its number of grids, of threads and of workgroups.
GRID_RECORD = struct.Struct("<12xI8xQ8xI4x")
GRID_ARGUMENT = "hidden_multigrid_sync_arg"
NEEDS_COOPERATION = "a kernel that synchronises its grid needs a cooperative launch"


class LaunchPlan:
    """What follows from a launch and is the same for all its batches."""

    def __init__(self, launch: Launch, target: Target) -> None:
        metadata = launch.kernel.metadata
        self.launch = launch
        self.target = target
        self.lanes = metadata.wavefront_size
        self.width = -(-math.prod(launch.block) // self.lanes)  # waves in a workgroup
        self.lds_bytes = metadata.group_segment_fixed_size + launch.dynamic_lds
        self.scratch_bytes = metadata.private_segment_fixed_size + _DYNAMIC_STACK_BYTES * metadata.uses_dynamic_stack
        self.vector_rows = target.arch.vgprs
        self.used_rows = [slice(0, max(metadata.vgpr_count, 3)), slice(AGPR, AGPR + metadata.agpr_count)]
        self.max_steps = launch.max_steps or DEFAULT_MAX_STEPS
        dims = metadata.cluster_dims
        self.cluster = dims if dims and all(dims) else (1, 1, 1)
        self.cluster_size = math.prod(self.cluster)
        self.atomic_accesses = AtomicAccesses(launch.code, launch.kernel)
        # A cluster's barrier orders workgroups, which the stamps cannot express.
        waves = self.width * math.prod(launch.grid)
        self.checks_global_races = launch.check and waves > 1 and self.cluster_size == 1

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

    def batches(self) -> Iterator[Array]:
        """Workgroup ids as [workgroup, xyz], a batch at a time. A cluster's workgroups are neighbours."""
        fitting = min(
            _BATCH_LANES // (self.width * self.lanes),
            _BATCH_LDS_BYTES // max(self.lds_bytes, 1),
            _BATCH_SCRATCH_BYTES // max(self.scratch_bytes * self.width * self.lanes, 1),
        )
        size = max(fitting // self.cluster_size, 1) * self.cluster_size
        clusters = tuple(extent // side for extent, side in zip(self.launch.grid, self.cluster, strict=True))
        total = math.prod(self.launch.grid)
        for start in range(0, total, size):
            cluster, member = np.divmod(np.arange(start, min(start + size, total)), self.cluster_size)
            yield coordinates(cluster, clusters) * self.cluster + coordinates(member, self.cluster)


def coordinates(flat: Array, extents: tuple[int, ...]) -> Array:
    """[..., xyz], where x varies fastest."""
    return np.stack([flat % extents[0], flat // extents[0] % extents[1], flat // (extents[0] * extents[1])], axis=-1)
