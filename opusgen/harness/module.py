"""A built module and its kernels: what they cost, and how to launch them."""

import math
import re
from collections.abc import Hashable, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from opusgen.cache import remember
from opusgen.errors import OpusgenError, unknown
from opusgen.harness import gpu
from opusgen.harness.arguments import Argument, Layout, Raw, Values, lay_out, with_hidden_arguments
from opusgen.harness.backends import emulate, require_gpu, runs_on_gpu
from opusgen.harness.buffers import arguments_of, regions_of
from opusgen.harness.code_object import CodeObject
from opusgen.harness.compiler import Build
from opusgen.harness.contracts import Twin
from opusgen.harness.disassembly import Instruction
from opusgen.harness.dlpack import stream_handle
from opusgen.harness.faults import FaultLog
from opusgen.harness.kernel_info import KernelInfo
from opusgen.harness.launch import Dim3, Launch, LaunchResult, Packed, Shape
from opusgen.harness.options import LAUNCH_OPTIONS, TIME_OPTIONS, Checks, Repetitions, refuse_unknown
from opusgen.harness.signatures import Signatures
from opusgen.harness.spills import warn_of_spills
from opusgen.harness.tools import llvm_tool, tool_output
from opusgen.model import Model

Extent = int | Sequence[int]

_MAX_WORK_ITEMS_ALONG_AXIS = 2**32 - 1
_MOST_REPEATS = 100_000
_ON_GPU = LaunchResult("gpu")

# No call tells when a queued kernel, or a graph that has captured it, is done with its code. So that stays loaded.
_queued: set["Module"] = set()


class Module:
    """What `build` and `load` return. Its `__device__` variables keep their values from one launch to the next."""

    def __init__(self, code: CodeObject, model: Model, arch: str, build: Build | None = None) -> None:
        self.code = code
        self.model = model
        self.arch = arch
        self.toolchain = build.job.toolchain if build else None
        self.warnings = build.compilation.warnings if build else ""
        self.twin = Twin(build) if build else None
        self._occupancy = build.compilation.occupancy if build else {}
        self._signatures = Signatures(code, model, model.arch(arch), build)
        self._on_gpu = gpu.Image(code.data, arch)
        self._named: dict[str, Kernel] = {}
        if build:
            self.warn_of_spills()

    def warn_of_spills(self) -> None:
        """Raise a `SpillWarning` for each kernel that keeps registers elsewhere."""
        for name, info in self.code.kernels.items():
            if info.metadata.vgpr_spill_count or info.metadata.sgpr_spill_count:
                warn_of_spills(self._cxx_names[name], info.metadata, self.model.arch(self.arch))

    @property
    def kernels(self) -> list["Kernel"]:
        """Every entry point."""
        return [Kernel(self, info) for info in self.code.kernels.values()]

    def kernel(self, name: str) -> "Kernel":
        """The kernel with this linker name or C++ name. Namespaces and template arguments may be left out."""
        if name in self._named:
            return self._named[name]
        matches = self.kernels_called(name)
        if len(matches) == 1:
            return self._named.setdefault(name, matches[0])
        if matches:
            choices = ", ".join(f"{match.cxx_name} ({match.name})" for match in matches)
            raise OpusgenError(f"several kernels are called '{name}'; choose from {choices}")
        if not self.code.kernels:
            raise OpusgenError(f"no kernel '{name}': the source has no __global__ function for {self.arch}")
        raise OpusgenError(unknown("kernel", name, self._cxx_names.values()))

    def kernels_called(self, name: str) -> list["Kernel"]:
        """The kernels that `name` could mean."""
        if name in self.code.kernels:
            return [Kernel(self, self.code.kernels[name])]
        spelling = re.compile(rf"([^<]*::)?{re.escape(name.replace(' ', ''))}(<.*>)?")
        matches = [symbol for symbol, cxx in self._cxx_names.items() if spelling.fullmatch(cxx.replace(" ", ""))]
        exact = [symbol for symbol in matches if self._cxx_names[symbol] == name]
        return [Kernel(self, self.code.kernels[symbol]) for symbol in exact or matches]

    @cached_property
    def image(self) -> NDArray[np.uint8]:
        """The code object in memory, with its `__device__` variables as the last launch left them."""
        return np.frombuffer(self.code.image(self.code.base), np.uint8)

    @cached_property
    def _cxx_names(self) -> dict[str, str]:
        mangled = [name for name in self.code.kernels if re.fullmatch(r"_Z[\w.$]+", name)]

        def demangle() -> tuple[str, list[Path]]:
            program = llvm_tool("llvm-cxxfilt")
            return tool_output([program, "--no-params"], stdin="\n".join(mangled)), [program]

        names = remember(("demangled", mangled), str, demangle) if mangled else ""
        return {name: name for name in self.code.kernels} | dict(zip(mangled, names.splitlines(), strict=True))


class Kernel:
    """One entry point. `vgprs` includes `agprs` where they share a file; `scratch_bytes` is for one lane."""

    def __init__(self, module: Module, info: KernelInfo) -> None:
        self.module = module
        self.info = info
        self.name = info.name
        self.wave_size = info.wave_size
        self.vgprs = info.metadata.vgpr_count
        self.agprs = info.metadata.agpr_count
        self.sgprs = info.metadata.sgpr_count
        self.vgpr_spills = info.metadata.vgpr_spill_count
        self.sgpr_spills = info.metadata.sgpr_spill_count
        self.lds_bytes = info.metadata.group_segment_fixed_size
        self.scratch_bytes = info.metadata.private_segment_fixed_size
        # Frameworks launch in loops, so nothing is checked twice.
        self._known_shape = lru_cache(maxsize=1024, typed=True)(self._shape)
        self._known_layout = lru_cache(maxsize=64)(self._layout)

    @property
    def cxx_name(self) -> str:
        """The name in the source, where `name` is the linker's."""
        return self.module._cxx_names[self.name]

    @property
    def spills(self) -> int:
        """Vector and scalar registers together."""
        return self.vgpr_spills + self.sgpr_spills

    @property
    def occupancy(self) -> int | None:
        """Waves for each SIMD, as the compiler counts them: without dynamic LDS. None if it gave no number."""
        return self.module._occupancy.get(self.name)

    @property
    def resources(self) -> str:
        """The figures above, as one line."""
        return (
            f"{self.vgprs} VGPRs, {self.sgprs} SGPRs, {self.lds_bytes} bytes of LDS, "
            f"{self.scratch_bytes} of scratch, {self.spills} spills, occupancy {self.occupancy or 'unknown'}"
        )

    @property
    def instructions(self) -> list[Instruction]:
        """The linked code, in order."""
        return self.module.code.instructions_of(self.info)

    @property
    def assembly(self) -> str:
        """The linked code, as text."""
        return "".join(f"{instruction.text}\n" for instruction in self.instructions)

    def launch(
        self,
        grid: Extent,
        block: Extent,
        args: Sequence[Argument] | Raw = (),
        *,
        stream: object = None,
        dynamic_lds: int = 0,
        backend: str | None = None,
        check_types: bool = True,
        **checks: Unpack[Checks],
    ) -> LaunchResult:
        """Run `grid` workgroups of `block` threads. Arrays and DLPack tensors in `args` are updated in place.

        If they all lie on a GPU, the kernel is only queued on `stream`. Otherwise this returns when it has finished.
        docs/harness.md lists the `checks`.
        """
        if checks:
            refuse_unknown(checks, (*LAUNCH_OPTIONS, "check_types"), "launch")
        handle = stream_handle(stream)
        shape = self.shape(grid, block, dynamic_lds)
        return self.launch_packed(shape, self._pack(args, handle, check_types), handle, backend, checks)

    def time(
        self,
        grid: Extent,
        block: Extent,
        args: Sequence[Argument] | Raw = (),
        *,
        stream: object = None,
        dynamic_lds: int = 0,
        backend: str | None = None,
        check_types: bool = True,
        **repetitions: Unpack[Repetitions],
    ) -> float:
        """The milliseconds that a launch takes on a GPU: the median of `repeats`, after `warmup` that are not timed."""
        refuse_unknown(repetitions, (*TIME_OPTIONS, "check_types"), "time")
        handle = stream_handle(stream)
        shape = self.shape(grid, block, dynamic_lds)
        return self.time_packed(shape, self._pack(args, handle, check_types), handle, backend, **repetitions)

    def shape(self, grid: Extent, block: Extent, dynamic_lds: int = 0) -> Shape:
        """The checked shape of a launch."""
        try:
            return self._known_shape(grid, block, dynamic_lds)
        except TypeError:  # a list is no key
            return self._shape(grid, block, dynamic_lds)

    def launch_packed(
        self, shape: Shape, packed: Packed, stream: int | None, backend: str | None, checks: Checks
    ) -> LaunchResult:
        """`launch`, for a caller that has laid out the arguments itself."""
        device = gpu.device_of(packed)
        if runs_on_gpu(self.module.arch, device, backend, checks):
            if self._on_gpu.run(shape, packed, device, stream):
                _queued.add(self.module)
            return _ON_GPU
        max_steps = checks.get("max_steps")
        if max_steps is not None and not (_is_integer(max_steps) and max_steps > 0):
            raise OpusgenError(f"max_steps must be a positive integer, not {max_steps!r}")
        faults = FaultLog(checks.get("waive", ()), keep_going=checks.get("keep_going", False))
        faults.check_lines([self.module.code])
        regions = regions_of(packed)
        with gpu.on_host(packed, regions, device, stream) as contents:
            launch = Launch(
                model=self.module.model,
                arch=self.module.arch,
                code=self.module.code,
                kernel=self.info,
                image=self.module.image,
                grid=shape.grid,
                block=shape.block,
                arguments=arguments_of(
                    with_hidden_arguments(packed.values, self.info.metadata, *shape), regions, contents
                ),
                dynamic_lds=shape.dynamic_lds,
                check=checks.get("check", True),
                statistics=checks.get("statistics", False),
                exact=checks.get("exact", False),
                max_steps=max_steps,
                faults=faults,
                cooperative=checks.get("cooperative", False),
            )
            return emulate(launch, self.module.twin)

    def time_packed(
        self, shape: Shape, packed: Packed, stream: int | None, backend: str | None, warmup: int = 5, repeats: int = 50
    ) -> float:
        """`time`, for a caller that has laid out the arguments itself."""
        for name, count, least in ("warmup", warmup, 0), ("repeats", repeats, 1):
            if not (_is_integer(count) and least <= count <= _MOST_REPEATS):
                raise OpusgenError(f"{name} must be an integer from {least} to {_MOST_REPEATS}, not {count!r}")
        device = gpu.device_of(packed)
        require_gpu(self.module.arch, device, backend)
        return float(np.median(self._on_gpu.times(shape, packed, device, stream, warmup, repeats)))

    @cached_property
    def _on_gpu(self) -> gpu.Function:
        return gpu.Function(self.module._on_gpu, self.info.metadata)

    def _pack(self, args: Sequence[Argument] | Raw, stream: int | None, check_types: bool) -> Packed:
        values = Values(args, stream)
        return self._known_layout(values.kinds, check_types).pack(values)

    def _layout(self, kinds: Sequence[Hashable], check_types: bool) -> Layout:
        layout = lay_out(self.info.metadata, self.cxx_name, kinds)
        if check_types and any(layout.types):
            self.module._signatures.check(self.name, self.cxx_name, layout.types)
        return layout

    def _shape(self, grid: Extent, block: Extent, dynamic_lds: int) -> Shape:
        grid, block = _three_axes("grid", grid), _three_axes("block", block)
        self._check_shape(grid, block)
        self._check_lds(dynamic_lds)
        return Shape(grid, block, int(dynamic_lds))

    def _check_shape(self, grid: Dim3, block: Dim3) -> None:
        metadata = self.info.metadata
        if math.prod(block) > metadata.max_flat_workgroup_size:
            limit = metadata.max_flat_workgroup_size
            raise OpusgenError(f"block {block} has {math.prod(block)} threads; {self.cxx_name} allows at most {limit}")
        if metadata.reqd_workgroup_size not in (None, block):
            raise OpusgenError(f"{self.cxx_name} requires block {metadata.reqd_workgroup_size}, not {block}")
        if any(count * size > _MAX_WORK_ITEMS_ALONG_AXIS for count, size in zip(grid, block, strict=True)):
            raise OpusgenError(f"grid {grid} of block {block} has 2**32 threads or more along one axis")
        if any(size and count % size for count, size in zip(grid, metadata.cluster_dims or (), strict=False)):
            raise OpusgenError(
                f"grid {grid} is not a whole number of {self.cxx_name}'s {metadata.cluster_dims} clusters"
            )

    def _check_lds(self, dynamic_lds: int) -> None:
        if not _is_integer(dynamic_lds) or dynamic_lds < 0:
            raise OpusgenError(f"dynamic_lds must be a number of bytes, not {dynamic_lds!r}")
        limit = self.module.model.arch(self.module.arch).lds_bytes
        if self.lds_bytes + int(dynamic_lds) > limit:
            raise OpusgenError(
                f"{self.cxx_name} needs {self.lds_bytes} bytes of static and {dynamic_lds} of dynamic LDS; "
                f"{self.module.arch} has {limit}"
            )


def _is_integer(value: object) -> bool:
    return isinstance(value, int | np.integer) and not isinstance(value, bool)


def _three_axes(name: str, extent: Extent) -> Dim3:
    sizes: list[Any] = list(extent) if isinstance(extent, tuple | list) else [extent]
    if not 1 <= len(sizes) <= 3 or not all(_is_integer(size) and size > 0 for size in sizes):
        raise OpusgenError(f"{name} must be one to three positive integers, not {extent!r}")
    x, y, z = (*map(int, sizes), 1, 1)[:3]
    return x, y, z
