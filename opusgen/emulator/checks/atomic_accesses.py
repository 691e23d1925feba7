"""Finds the atomic loads and stores that compile to the same instructions as plain ones, by their line of source.

That is slow, so it is asked only about a race that would otherwise be reported.
"""

import functools
import re
from contextlib import suppress
from pathlib import Path

from opusgen.emulator.instruction import has_cache_policy, parse
from opusgen.harness.code_object import CodeObject
from opusgen.harness.kernel_info import KernelInfo

_ATOMIC_CALL = re.compile(rb"atomic_(load|store)\w*\s*\(")
_GLOBAL_ACCESS = re.compile(r"(global|flat|buffer)_(load|store)_")


class AtomicAccesses:
    def __init__(self, code: CodeObject, kernel: KernelInfo) -> None:
        self._code = code
        self._kernel = kernel
        self._files: dict[str, list[bytes]] = {}

    def is_lds_load(self, address: int) -> bool:
        return b"load" in self._calls(address)

    @functools.cached_property
    def any_in_global_memory(self) -> bool:
        """Whether the kernel has one that no cache policy marks, as one of a workgroup's scope may not be."""
        others = (kernel for kernel in self._code.kernels.values() if kernel is not self._kernel)
        foreign = {one for kernel in others for one in self._code.instructions_of(kernel)}  # the rest may be called
        listing = (one for one in set(self._code.instructions.values()) - foreign if _GLOBAL_ACCESS.match(one.mnemonic))
        unmarked = (one for one in listing if not has_cache_policy(parse(one.text)))
        return any(call.decode() in one.mnemonic for one in unmarked for call in self._calls(one.address))

    def _calls(self, address: int) -> list[bytes]:
        """`load` or `store`, for each call of an atomic on the instruction's line."""
        with suppress(OSError, IndexError):  # the source has gone, or changed
            if place := self._code.source_line(address):
                if place.file not in self._files:
                    self._files[place.file] = Path(place.file).read_bytes().splitlines()
                return _ATOMIC_CALL.findall(self._files[place.file][place.line - 1].lower())
        return []
