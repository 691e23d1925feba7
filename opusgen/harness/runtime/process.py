"""What the HIP runtime keeps for a run, for each process in it, and for each thread."""

import itertools
import struct
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from opusgen.harness.contracts import Twin
from opusgen.harness.launch import Dim3
from opusgen.harness.module import Kernel, Module
from opusgen.harness.runtime.channel import Channel
from opusgen.harness.runtime.launcher import Launcher
from opusgen.harness.runtime.memory import Memory
from opusgen.harness.runtime.status import Refused, Status, require
from opusgen.model import Arch
from opusgen.spec.records import Simds

T = TypeVar("T")

_handles = itertools.count(0x100, 0x10)  # past the null, legacy and per-thread streams


@dataclass(frozen=True)
class Device:
    """The one GPU that a program sees. `load` makes a module for it of a file's bytes.

    `twin` checks the contracts of a program that opusgen has built. `unnoticed` tells, for each thread, of its first
    `<<<>>>` that failed since it last asked for an error.
    """

    arch: Arch
    compute_units: int
    load: Callable[[bytes], Module]
    launcher: Launcher
    twin: Twin | None = None
    hip_version: int = 6  # unless the name under which a program asks for the runtime says otherwise
    unnoticed: dict[Channel, str] = field(default_factory=dict)
    said: set[str] = field(default_factory=set)
    busy: threading.Lock = field(default_factory=threading.Lock)

    def say_once(self, note: str) -> None:
        """Tell the user something that a GPU's runtime would not."""
        if note not in self.said:
            self.said.add(note)
            print(f"opusgen: {note}", file=sys.stderr)

    @property
    def simds(self) -> Simds:
        """Those of one compute unit."""
        simds: Simds = self.arch.figure("simds")
        return simds


class Handles(dict[int, T]):
    """Objects that a program knows by opaque pointers. An unknown one fails the call with `status`."""

    def __init__(self, status: Status = Status.InvalidHandle) -> None:
        self.status = status

    def __missing__(self, handle: int) -> T:
        raise Refused(self.status)

    def add(self, value: T) -> int:
        """A new handle for `value`."""
        handle = next(_handles)
        self[handle] = value
        return handle


class Registered(NamedTuple):
    """A kernel or variable that is built into the program. The fields are the addresses of its bundle and its name."""

    binary: int
    name: int


class Stream(NamedTuple):
    """Work is done as it is queued, so a stream holds none."""

    flags: int = 0
    priority: int = 0


@dataclass
class Event:
    """`time` is in seconds, once it has been recorded."""

    flags: int
    time: float | None = None


@dataclass
class Process:
    """`registered` is by the address that stands for a kernel or variable on the host."""

    device: Device
    registered: dict[int, Registered] = field(default_factory=dict)
    symbols_of: dict[int, list[int]] = field(default_factory=dict)
    managed_variables: dict[Registered, int] = field(default_factory=dict)
    memory: Memory = field(default_factory=Memory)
    binaries: dict[int, Module] = field(default_factory=dict)
    modules: Handles[Module] = field(default_factory=Handles)
    functions: Handles[Kernel] = field(default_factory=lambda: Handles(Status.InvalidDeviceFunction))
    streams: Handles[Stream] = field(default_factory=Handles)
    events: Handles[Event] = field(default_factory=Handles)
    settings: dict[Any, int] = field(default_factory=dict)
    strings: dict[str, int] = field(default_factory=dict)

    def stream(self, handle: int) -> Stream:
        """Handles up to 2 are the default streams."""
        return Stream() if handle <= 2 else self.streams[handle]


class Configuration(NamedTuple):
    """What stands between `<<<` and `>>>`, and where in the program."""

    grid: Dim3
    block: Dim3
    dynamic_lds: int
    stream: int
    site: int


@dataclass
class Caller:
    """One thread, and the call that it is making: its `name`, and the `site` in the program that it returns to."""

    process: Process
    channel: Channel
    name: str = ""
    site: int = 0
    last_error: Status = Status.Success
    configurations: list[Configuration] = field(default_factory=list)
    launch_site: int = 0
    launched: Kernel | None = None

    def put(self, address: int, layout: str, *values: object) -> None:
        """Store a result where the program asked for it, in `struct`'s notation."""
        require(address)
        self.channel.write(address, struct.pack(layout, *values))

    def lasting_string(self, text: str) -> int:
        """The address of a copy that the program may keep."""
        strings = self.process.strings
        if text not in strings:
            data = text.encode() + b"\0"
            address = self.channel.map(len(data))
            if address is None:
                raise Refused(Status.OutOfMemory)
            self.channel.write(address, data)
            strings[text] = address
        return strings[text]

    @property
    def hip_version(self) -> int:
        """The major version of HIP that the program asked the loader for."""
        suffix = self.channel.locate(0)[0].name.partition(".so.")[2].partition(".")[0]
        return int(suffix) if suffix.isdecimal() else self.process.device.hip_version
