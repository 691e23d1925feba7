"""What each memory instruction means for order, by its machine code and the arch's row in specs/ordering.yaml."""

import re
from collections.abc import Iterable
from enum import IntEnum
from functools import cached_property

from opusgen.emulator.access import Stream
from opusgen.emulator.checks.idioms import Idioms
from opusgen.emulator.decode.instruction import CACHE_POLICIES, parse
from opusgen.emulator.decode.target import Target
from opusgen.harness.code_object import CodeObject
from opusgen.harness.disassembly import Instruction
from opusgen.harness.kernel_info import KernelInfo

_UPDATE = re.compile(r".*_atomic_|ds_(?!read|load|write|store(?!xchg))")
_STORE = re.compile(r".*_(store|write)")
_EXCHANGE = re.compile(r".*(swap|xchg|cmpst)")
_WIDE = re.compile(r".*(x[348]|x16|b96|b128|b256|b512|_lds|_tr|read2|write2|2addr)")
_GLOBAL = re.compile(r"(global|flat|buffer|cluster|s|s_buffer)_(load|atomic)")


class Scope(IntEnum):
    """The waves among which an access is atomic."""

    NONE = 0
    WORKGROUP = 1
    CLUSTER = 2
    DEVICE = 3


def has_any(listed: Instruction, items: Iterable[str]) -> bool:
    """Whether an instruction has every word of one of a row's items."""
    words = set(listed.text.split())
    return any(words.issuperset(item.split()) for item in items)


class Intent:
    """One load, store or atomic update. What takes a search of the code is found when it is first asked for."""

    def __init__(self, listed: Instruction, target: Target, idioms: Idioms) -> None:
        self._listed = listed
        self._target = target
        self._idioms = idioms
        self.address = listed.address
        mnemonic = listed.mnemonic
        self.updates = bool(_UPDATE.match(mnemonic))
        self.stores = not self.updates and bool(_STORE.match(mnemonic))
        self.loads = not (self.updates or self.stores)
        copies = "_from_lds" in mnemonic
        self.copy_stream = (Stream.TENSOR if "tensor" in mnemonic else Stream.ASYNC_STORE) if copies else None
        self.is_narrow = self.updates or not _WIDE.match(mnemonic)  # only such an access can be atomic
        self.reach = Scope.DEVICE if self.updates else self._marked_scope()  # how far it bypasses the caches
        self.is_streaming = target.ordering is not None and has_any(listed, target.ordering.streaming)
        self.scope = self.reach if self.updates or (self.is_narrow and not self.is_streaming) else Scope.NONE

    def _marked_scope(self) -> Scope:
        row, listed = self._target.ordering, self._listed
        if row is None:
            return Scope.NONE if parse(listed.text).modifiers.keys().isdisjoint(CACHE_POLICIES) else Scope.DEVICE
        scopes = (row.device, row.cluster, row.apart, row.together)
        for scope, marks in zip((Scope.DEVICE, Scope.CLUSTER, Scope.WORKGROUP, Scope.WORKGROUP), scopes, strict=True):
            if has_any(listed, marks.store if self.stores else marks.load):
                return scope
        return Scope.NONE

    @cached_property
    def returns(self) -> bool:
        """Whether it is an update that gives the old value."""
        mnemonic, text = self._listed.mnemonic, self._listed.text
        return self.updates and ("_rtn" in mnemonic or "RETURN" in text or has_any(self._listed, ("glc", "sc0")))

    @cached_property
    def polls(self) -> bool:
        """Whether it is how a wave waits for a flag or takes a lock, so that any store to its word is atomic."""
        if self.updates:
            return self.returns and bool(_EXCHANGE.match(self._listed.mnemonic) or self._idioms.spins(self._listed))
        if not (self.loads and self.is_narrow):
            return False
        if self.scope and self._listed.mnemonic.startswith("flat"):  # even in LDS these are marked
            row = self._target.ordering
            if row and row.volatile and not has_any(self._listed, row.volatile):
                return True
            if self._idioms.is_in_loop(self._listed) and self._idioms.is_compared(self._listed):
                return True
        return self._idioms.spins(self._listed)

    @cached_property
    def continues_struct(self) -> bool:
        """Whether it is a store of bytes that closely follow those of another store."""
        return self.stores and self._idioms.continues_struct(self._listed)

    @cached_property
    def watches(self) -> bool:
        """Whether it is a load that may be of a flag, and not of data."""
        return self._idioms.is_in_loop(self._listed) or self._idioms.is_compared(self._listed)

    @cached_property
    def seeds(self) -> bool:
        """Whether it is a load that may give a compare and swap its first guess."""
        is_narrow = self.is_narrow or self._listed.mnemonic.startswith("s_")  # scalar loads are merged
        return self.loads and is_narrow and self._idioms.seeds_compare_and_swap(self._listed)

    @cached_property
    def is_volatile(self) -> bool:
        """Whether it is a store that is marked as volatile ones are, and is waited for at once."""
        row, target = self._target.ordering, self._target
        if not (self.stores and row and has_any(self._listed, row.volatile)):
            return False
        for listed in self._idioms.following(self._listed):
            if not listed.mnemonic.startswith("s_wait"):
                break
            if (target.stream[Stream.STORE], 0) in (
                target.wait_limits(listed.mnemonic, listed.words[0] & 0xFFFF) or ()
            ):
                return True
        return False


class Intents(dict[int, Intent]):
    """The intents of a code object's instructions, by address."""

    def __init__(self, code: CodeObject, target: Target) -> None:
        self._code = code
        self._target = target
        self._idioms = Idioms(code)
        self._observes: dict[int, bool] = {}
        self._waits_on_lds: dict[int, bool] = {}

    def __missing__(self, address: int) -> Intent:
        intent = self[address] = Intent(self._code.instructions[address], self._target, self._idioms)
        return intent

    def observes(self, kernel: KernelInfo) -> bool:
        """Whether a kernel, or a function that it may call, can learn through memory what other workgroups did."""
        if kernel.entry not in self._observes:
            listing = self._reachable(kernel)
            accesses = (self[one.address] for one in listing if _GLOBAL.match(one.mnemonic))
            self._observes[kernel.entry] = any(one.mnemonic == "ds_gws_barrier" for one in listing) or any(
                one.returns if one.updates else one.scope for one in accesses
            )
        return self._observes[kernel.entry]

    def waits_on_lds(self, kernel: KernelInfo) -> bool:
        """Whether it can learn through an atomic in LDS what other waves did."""
        if kernel.entry not in self._waits_on_lds:
            accesses = [
                self[one.address] for one in self._reachable(kernel) if one.mnemonic.startswith(("ds_", "flat"))
            ]
            has_atomics = any(one.updates for one in accesses)
            self._waits_on_lds[kernel.entry] = has_atomics and any(one.returns or one.polls for one in accesses)
        return self._waits_on_lds[kernel.entry]

    def _reachable(self, kernel: KernelInfo) -> list[Instruction]:
        code = self._code
        listing = list(code.instructions_of(kernel))
        if any(one.mnemonic.startswith(("s_swappc", "s_swap_pc", "s_call")) for one in listing):
            in_kernels = {one.address for other in code.kernels.values() for one in code.instructions_of(other)}
            listing += (one for at, one in code.instructions.items() if at not in in_kernels)
        return listing
