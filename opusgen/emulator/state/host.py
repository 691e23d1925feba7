"""What a kernel asks of the host: printf, in both of clang's forms, and through that assert.

The device libraries share one queue of requests, and one print buffer, among all waves. Here each wave finds a copy of
its own at the same address, so none waits for another, and printing orders nothing that would hide a race.
"""

import mmap
import struct
from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

import numpy as np

from opusgen.emulator.access import Access, Span, Storage
from opusgen.emulator.faults import Refusal
from opusgen.emulator.registers import Array
from opusgen.emulator.state.printf import Words, format_message
from opusgen.harness.code_object import CodeObject

HOST_BASE = 1 << 47  # just past all that a process can map

# Offsets in a wave's copy. The queue has one packet: a header, and eight words for each lane.
_QUEUE, _DOORBELL, _HEADER, _PAYLOAD, _PRINT_BUFFER, _END = 0, 64, 128, 256, 8192, 1 << 18
_READY_PACKET = _QUEUE + 32
_RECORDS = _PRINT_BUFFER + 8
HOST_ARGUMENTS = {
    "hidden_hostcall_buffer": HOST_BASE + _QUEUE,
    "hidden_printf_buffer": HOST_BASE + _PRINT_BUFFER,
    "hidden_heap_v1": HOST_BASE + _END,
}

_PRINTF_SERVICE, _MEMORY_SERVICE = 2, 3
_BEGINS, _ENDS = 1, 2
_TO_STDERR, _CONSTANT_FORMAT = 1, 2
_ASSERTION = b"Device-side assertion `%s' failed"
_HEAP = "a device heap, for malloc, free, new and delete in a kernel"


class Printed(NamedTuple):
    """The text of one call by one lane. Sorting gives the order in which it is shown."""

    workgroup: int
    barriers: int
    wave: int
    serial: int
    stream: int  # 1 or 2, as a file descriptor
    text: bytes


class Host:
    """Serves one batch. `workgroups` has each wave's workgroup, by its number in the grid."""

    def __init__(self, code: CodeObject, workgroups: Array, barriers_passed: Array) -> None:
        self._code = code
        self._workgroups = workgroups
        self._messages: defaultdict[tuple[int, int], bytes] = defaultdict(bytes)  # unfinished, by wave and lane
        self._buffering: dict[int, int] = {}  # the waves that have records, and the barriers that came before those
        self._assertions: dict[int, str] = {}
        self._printed: list[Printed] = []
        self._barriers_passed = barriers_passed

    @cached_property
    def _storage(self) -> Storage:
        data = np.frombuffer(mmap.mmap(-1, len(self._workgroups) * _END), np.uint8)  # untouched pages cost nothing
        queue = (HOST_BASE + _HEADER, HOST_BASE + _PAYLOAD, HOST_BASE + _DOORBELL, 1)
        data.view(np.uint64).reshape(-1, _END // 8)[:, : len(queue)] = queue
        data.view(np.uint32).reshape(-1, _END // 4)[:, _PRINT_BUFFER // 4 + 1] = _END - _PRINT_BUFFER
        return Storage(data)

    def _copy_of(self, wave: int) -> Array:
        return self._storage.data[wave * _END : (wave + 1) * _END]

    def span(self, waves: Array, access: Access, verb: str, low: int, high: int) -> Span:
        """Where an access from `low` to `high` lies. What these waves have asked for is done first."""
        if high + access.size > HOST_BASE + _END:
            raise Refusal(_HEAP)
        for wave in waves[self._storage.gather(waves * _END + _READY_PACKET, 4) != 0].tolist():
            self._serve(wave)
        if verb == "read" and low == HOST_BASE + _PRINT_BUFFER:  # a call begins, so the last one's records are whole
            for wave in waves.tolist():
                self._take_records(wave)
                self._buffering[wave] = int(self._barriers_passed[wave])
        offsets = access.address + (waves * _END - HOST_BASE)[:, None]
        return Span(self._storage, offsets if access.mask is None else offsets[access.mask], access.mask)

    def failed_assertion(self, wave: int) -> str | None:
        """What a wave said before it trapped, if that was HIP's message for an assertion."""
        self._take_records(wave)
        return self._assertions.get(wave)

    def printed(self) -> list[Printed]:
        """All that the batch has printed."""
        for wave in list(self._buffering):
            self._take_records(wave)
        return self._printed

    def _serve(self, wave: int) -> None:
        """Each request adds up to seven words to a lane's message, whose first word tells the stream."""
        copy = self._copy_of(wave)
        lanes, service = struct.unpack_from("<8xQI", copy.data, _HEADER)
        if service != _PRINTF_SERVICE:
            raise Refusal(_HEAP if service == _MEMORY_SERVICE else f"the host's service number {service}")
        for lane, words in enumerate(copy[_PAYLOAD : _PAYLOAD + 64 * 64].view(np.uint64).reshape(64, 8)):
            if lanes >> lane & 1:
                descriptor = int(words[0])
                self._messages[wave, lane] += words[1 : 1 + (descriptor >> 5 & 7)].tobytes()
                words[0] = descriptor & ~_BEGINS
                if descriptor & _ENDS:
                    message = self._messages.pop((wave, lane))
                    arguments = Words(message[8:] + b"\0")
                    barriers = int(self._barriers_passed[wave])
                    words[0] = self._print(wave, barriers, message[0] & _TO_STDERR, arguments.string(), arguments)
        copy[_READY_PACKET : _READY_PACKET + 8] = copy[_HEADER + 20 : _HEADER + 24] = 0

    def _take_records(self, wave: int) -> None:
        """A record is a dword with its size and two flags, then the format or its hash, then the arguments."""
        if (barriers := self._buffering.pop(wave, None)) is None:
            return
        copy = self._copy_of(wave)
        (used,) = struct.unpack_from("<I", copy.data, _PRINT_BUFFER)
        records = copy[_RECORDS : _RECORDS + used].tobytes()
        copy[_PRINT_BUFFER : _PRINT_BUFFER + 4] = copy[_RECORDS : _RECORDS + used] = 0
        while (control := int.from_bytes(records[:4], "little")) >> 2:
            arguments, records = Words(records[4 : control >> 2] + b"\0"), records[control >> 2 :]
            form = (
                self._code.printf_formats.get(int(arguments.number("Q")))
                if control & _CONSTANT_FORMAT
                else arguments.string()
            )
            if form is None:
                raise Refusal("a printf whose format the code object does not list, as OpenCL's are")
            self._print(wave, barriers, control & _TO_STDERR, form, arguments)

    def _print(self, wave: int, barriers: int, to_stderr: int, form: bytes, arguments: Words) -> int:
        text = format_message(form, arguments)
        if _ASSERTION in form:
            self._assertions.setdefault(wave, text.decode(errors="replace").strip())
        else:
            workgroup = int(self._workgroups[wave])
            self._printed.append(Printed(workgroup, barriers, wave, len(self._printed), 1 + to_stderr, text))
        return len(text)
