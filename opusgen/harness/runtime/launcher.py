"""Runs a program's launch in the emulator, on the program's memory."""

import hashlib
from collections import OrderedDict
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from opusgen.harness.arguments import with_hidden_arguments
from opusgen.harness.backends import emulate
from opusgen.harness.faults import FaultLog
from opusgen.harness.launch import Arguments, Buffer, Dim3, Launch, Resident
from opusgen.harness.module import Kernel
from opusgen.harness.runtime.channel import Bytes, Channel
from opusgen.harness.runtime.memory import Allocation, Memory

_REMEMBERED_LAUNCHES = 256


class Request(NamedTuple):
    """`values` are the kernel's arguments as it reads them."""

    kernel: Kernel
    grid: Dim3
    block: Dim3
    dynamic_lds: int
    values: bytes
    cooperative: bool = False


class _Reach:
    """The memory that one launch touches. What lies in the program is copied in when it is first reached."""

    def __init__(self, memory: Memory, channel: Channel, *, takes_digests: bool) -> None:
        self._memory = memory
        self._channel = channel
        self._takes_digests = takes_digests
        self._as_fetched: dict[Allocation, Bytes] = {}
        self.data: dict[Allocation, Bytes] = {}
        self.digests_before: dict[Allocation, bytes] = {}

    def resident_near(self, address: int) -> Resident | None:
        found = self._memory.near(address)
        if found is None:
            return None
        return Resident(found.address, Buffer(found.name, self.of(found)), found.freed_at is not None)

    def of(self, allocation: Allocation) -> Bytes:
        if allocation not in self.data:
            if allocation.freed_at is not None:
                self.data[allocation] = np.empty(0, np.uint8)
            elif allocation.on_host:
                self._as_fetched[allocation] = self._channel.read(allocation.address, allocation.size)
                self.data[allocation] = self._as_fetched[allocation].copy()
            else:
                self.data[allocation] = allocation.data()
            if self._takes_digests:
                self.digests_before[allocation] = _digest(self.data[allocation])
        return self.data[allocation]

    def write_back(self) -> None:
        for allocation, old in self._as_fetched.items():
            self._channel.merge(allocation.address, old, self.data[allocation])


class _Effect(NamedTuple):
    """What a launch did. It is `settled` if it began on memory as the same launch had last left it."""

    before: dict[Allocation, bytes]
    after: dict[Allocation, bytes]
    written: dict[Allocation, Bytes]
    printed: list[tuple[int, bytes]]
    settled: bool


@dataclass
class Launcher:
    """`skipped` counts the launches that `skip_repeats` has saved, and `lossy` names the kernels whose work it lost."""

    faults: FaultLog
    check: bool = True
    max_steps: int | None = None
    skip_repeats: bool = False
    exact: bool = False
    skipped: int = 0
    lossy: set[str] = field(default_factory=set)
    _effects: OrderedDict[object, _Effect] = field(default_factory=OrderedDict)

    def run(self, request: Request, memory: Memory, channel: Channel) -> None:
        """Run one launch to its end. What it prints goes to the program's standard output."""
        reach = _Reach(memory, channel, takes_digests=self.skip_repeats)
        if self.skip_repeats:
            self._run_unless_repeated(request, reach, memory, channel)
        else:
            self._emulate(request, reach, channel)
        reach.write_back()

    def _emulate(self, request: Request, reach: _Reach, channel: Channel) -> list[tuple[int, bytes]]:
        kernel, grid, block, dynamic_lds, values, cooperative = request
        module, printed = kernel.module, []

        def write(stream: int, text: bytes) -> None:
            printed.append((stream, text))
            channel.print(stream, text)

        launch = Launch(
            model=module.model,
            arch=module.arch,
            code=module.code,
            kernel=kernel.info,
            image=module.image,
            grid=grid,
            block=block,
            arguments=Arguments((), (), with_hidden_arguments(values, kernel.info.metadata, grid, block, dynamic_lds)),
            dynamic_lds=dynamic_lds,
            check=self.check,
            exact=self.exact,
            max_steps=self.max_steps,
            resident_near=reach.resident_near,
            faults=self.faults,
            cooperative=cooperative,
            write=write,
        )
        emulate(launch, module.twin)
        return printed

    def _run_unless_repeated(self, request: Request, reach: _Reach, memory: Memory, channel: Channel) -> None:
        kernel = request.kernel
        key = (kernel.module, kernel.name, request.grid, request.block, request.dynamic_lds, request.values)
        last = self._effects.pop(key, None)
        for allocation in [memory.holding(kernel.module.code.base), *(last.before if last else ())]:
            if allocation:
                reach.of(allocation)
        now = dict(reach.digests_before)
        if last and (now == last.before or (now == last.after and last.settled)):
            for allocation, data in last.written.items():
                reach.of(allocation)[:] = data
            for stream, text in last.printed:
                channel.print(stream, text)
            self.skipped += 1
            if now != last.before:
                self.lossy.add(kernel.cxx_name)
        else:
            printed = self._emulate(request, reach, channel)
            after = {found: _digest(data) for found, data in reach.data.items()}
            before = {found: reach.digests_before[found] for found in after}
            written = {found: reach.data[found].copy() for found in after if after[found] != before[found]}
            last = _Effect(before, after, written, printed, settled=last is not None and now == last.after)
        self._effects[key] = last
        if len(self._effects) > _REMEMBERED_LAUNCHES:
            self._effects.popitem(last=False)


def _digest(data: Bytes) -> bytes:
    return hashlib.sha1(data.data, usedforsecurity=False).digest()
