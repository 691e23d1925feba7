"""opusgen's side of the pipes to one thread of a program. shim.hpp is the other side."""

import mmap
import os
import struct
from enum import IntEnum, auto
from io import BufferedReader, BufferedWriter
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opusgen.errors import OpusgenError
from opusgen.harness.runtime.status import HostFault

Bytes = NDArray[np.uint8]

TOTAL_BYTES = os.sysconf("SC_PHYS_PAGES") * mmap.PAGESIZE

_FAILED_MAPPING = 2**64 - 1


class _Request(IntEnum):
    FINISH = 0
    READ = auto()
    WRITE = auto()
    FLIP = auto()
    MAP = auto()
    UNMAP = auto()
    CALL = auto()
    PRINT = auto()
    LOCATE = auto()
    STOP = auto()


class HungUp(Exception):
    """The thread has ended."""


def check_host_range(address: int, size: int, verb: str) -> None:
    """Refuse what no program's memory could hold, before a buffer of that size is made."""
    if size > TOTAL_BYTES or address + size >= 2**64:
        raise _not_the_programs(address, size, verb)


def _not_the_programs(address: int, size: int, verb: str) -> HostFault:
    return HostFault("out-of-bounds", f"{size} bytes are {verb} at {address:#x}, past the program's own memory")


class Channel:
    """What can be asked of a thread while it waits for the result of a call."""

    def __init__(self, requests: BufferedWriter, calls: BufferedReader, pid: int) -> None:
        self._requests = requests
        self._calls = calls
        self._pid = pid

    @property
    def folder(self) -> Path:
        """The program's present working folder."""
        return Path(f"/proc/{self._pid}/cwd")

    def receive(self, layout: str) -> tuple[Any, ...]:
        """The next values that the thread sends, in `struct`'s notation."""
        size = struct.calcsize(layout)
        data = self._calls.read(size)
        if len(data) < size:
            raise HungUp
        return struct.unpack(layout, data)

    def finish(self, result: int) -> None:
        """Let the call return."""
        self._send(_Request.FINISH, result % 2**64)

    def stop(self) -> None:
        """End the program, once it has flushed its output."""
        self._send(_Request.STOP)

    def read(self, address: int, size: int) -> Bytes:
        """A copy of the program's memory."""
        check_host_range(address, size, "read")
        data = np.empty(size, np.uint8)
        self._send(_Request.READ, address, size)
        self._calls.readinto(data.data)
        self._check_access(address, size, "read")
        return data

    def unpack(self, layout: str, address: int) -> tuple[Any, ...]:
        """The values at an address, in `struct`'s notation."""
        return struct.unpack(layout, self.read(address, struct.calcsize(layout)).data)

    def string(self, address: int) -> str:
        """A C string. It is read a page at a time, since the next page may not exist."""
        text = b""
        while b"\0" not in text:
            start = address + len(text)
            text += self.read(start, mmap.PAGESIZE - start % mmap.PAGESIZE).tobytes()
        return text.partition(b"\0")[0].decode(errors="surrogateescape")

    def write(self, address: int, data: bytes | Bytes) -> None:
        """Overwrite the program's memory."""
        check_host_range(address, len(data), "written")
        self._send(_Request.WRITE, address, len(data), payload=data)
        self._check_access(address, len(data), "written")

    def merge(self, address: int, old: Bytes, new: Bytes) -> None:
        """Write only the bytes in which `new` differs from `old`."""
        if (bits := old ^ new).any():
            self._ask(_Request.FLIP, address, len(bits), payload=bits)

    def map(self, size: int) -> int | None:
        """The address of new pages in the program, if it can have them."""
        self._send(_Request.MAP, 0, size)
        address: int = self.receive("2Q")[0]
        return None if address == _FAILED_MAPPING else address

    def unmap(self, address: int, size: int) -> None:
        """Take pages away for good."""
        self._ask(_Request.UNMAP, address, size)

    def call(self, function: int, *arguments: int) -> None:
        """Run one of the program's functions, with up to three integer arguments."""
        self._send(_Request.CALL, function, *arguments)
        if self.receive("Q") != (0,):
            raise OpusgenError("a stream callback makes a HIP call, which HIP forbids")

    def print(self, stream: int, text: bytes) -> None:
        """Write to the program's standard output (1) or error (2), after all that it has printed itself."""
        self._ask(_Request.PRINT, 0, len(text), stream, payload=text)

    def locate(self, address: int) -> tuple[Path, int]:
        """The file that an address lies in, and the address as that file counts it. 0 gives the stand-in's own file."""
        self._send(_Request.LOCATE, address)
        offset, name, _ = self.receive("3Q")
        return Path((name and self.string(name)) or f"/proc/{self._pid}/exe"), offset

    def _check_access(self, address: int, size: int, verb: str) -> None:
        if self.receive("Q") != (0,):
            raise _not_the_programs(address, size, verb)

    def _ask(self, request: _Request, *values: int, payload: bytes | Bytes = b"") -> None:
        self._send(request, *values, payload=payload)
        self.receive("Q")

    def _send(self, request: _Request, *values: int, payload: bytes | Bytes = b"") -> None:
        try:
            self._requests.write(struct.pack("5Q", request, *values, *[0] * (4 - len(values))))
            self._requests.write(payload if isinstance(payload, bytes) else payload.data)
            self._requests.flush()
        except BrokenPipeError:
            raise HungUp from None
