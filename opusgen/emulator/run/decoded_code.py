"""A code object's instructions, each decoded when a wave first reaches it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import reduce
from operator import or_
from weakref import WeakKeyDictionary, proxy

from opusgen.emulator import alu, matrix
from opusgen.emulator.access import Stream
from opusgen.emulator.checks.intents import Intent, Intents
from opusgen.emulator.decode.target import Target
from opusgen.emulator.faults import Fault
from opusgen.emulator.memory import buffer, ds, flat, scalar, tensor
from opusgen.emulator.registers import BANKS, BANKS_LSB, SKIPS_VECTORS, Array
from opusgen.emulator.run import control, hardware_registers, synchronisation
from opusgen.emulator.run.wait_state_watch import Watches
from opusgen.emulator.state.batch import Batch, BatchDecoder, BatchStep, nothing
from opusgen.harness.code_object import CodeObject
from opusgen.harness.launch import Launch

_FAMILIES = (control, synchronisation, hardware_registers, scalar, ds, buffer, flat, tensor, matrix)
_LONGEST_STRETCH = 48
_ARRIVE_AT_BARRIER = ("s_barrier", "s_barrier_signal")
_CHANGE_MODE = ("s_setreg", "s_setvskip", "s_set_vgpr_msb")
_UNDEFINED = {".long": "a meaning for a word that llvm-objdump cannot decode"} | dict.fromkeys(
    ("v_wmma_ld_scale_paired_b32", "v_wmma_ld_scale16_paired_b64", "v_mfma_ld_scale_b32"),
    "a meaning for a load of scales that no matrix instruction follows, as the guides give none",
)


@dataclass(frozen=True, slots=True)
class Decoded:
    """One instruction, ready to run. `registers` are those that it reads or writes."""

    step: BatchStep
    address: int
    next: int
    kind: str
    reads: int
    writes: int
    registers: int
    streams: tuple[Stream, ...]
    bare_step: BatchStep  # with nothing counted or checked
    is_plain: bool  # whether all that it does is to compute registers from registers
    indexes: bool  # whether M0 may choose its registers, which may then be any


@dataclass(frozen=True, slots=True, eq=False)
class Stretch:
    """Instructions that run one after another, of which only the last may reach past the registers.

    Nothing in flight can change within it, so one check of `registers` serves for them all.
    """

    steps: tuple[tuple[int, BatchStep], ...]  # each after its address, and without those that do nothing
    last: Decoded
    end: int  # its address
    keys: tuple[int, ...]
    registers: int
    writes: int


class DecodedCode:
    """The steps of one code object, for one wave size."""

    def __init__(self, code: CodeObject, target: Target, wave_size: int) -> None:
        self.code = code
        self.target = target
        self.wave_size = wave_size
        self.intents = Intents(code, target)
        self.operations: dict[int, Decoded] = {}  # by address plus `Batch.variant`
        self.stretches: dict[int, Stretch] = {}  # by the key of their first instruction
        self.kinds: dict[int, str] = {}  # by address
        mnemonics = {listed.mnemonic for listed in code.instructions.values()}
        changes_mode = any(mnemonic.startswith(_CHANGE_MODE) for mnemonic in mnemonics)
        self.arrivals = {at for at, listed in code.instructions.items() if listed.mnemonic in _ARRIVE_AT_BARRIER}
        self._may_index = changes_mode or "s_set_gpr_idx_on" in mnemonics
        self.variant_bits = target.variant_bits if changes_mode else 0
        self._unwatched: dict[int, Decoded] = {}  # `operations`, before any count of wait states is added
        self._watches = Watches(code.instructions, target, wave_size)

    def forget(self, addresses: Iterable[int]) -> None:
        """These instructions have been replaced, and must be decoded anew."""
        replaced = set(addresses)
        self._unwatched = {key: one for key, one in self._unwatched.items() if one.address not in replaced}
        self.operations, self._watches = {}, Watches(self.code.instructions, self.target, self.wave_size)
        self.intents = Intents(self.code, self.target)
        self.stretches.clear()

    def stretch_from(self, key: int) -> Stretch | None:
        """Add one to `stretches`. None for an instruction that no wave has reached before."""
        if key not in self.operations:
            return None
        members = {key: (last := self.operations[key])}
        variant = key - last.address
        while last.is_plain and len(members) < _LONGEST_STRETCH and last.next not in self.arrivals:
            if (following := variant + last.next) not in self.operations:
                break
            members[following] = last = self.operations[following]
        steps = tuple((one.address, one.step) for one in members.values() if one.step is not nothing or one is last)
        registers = reduce(or_, (one.registers for one in members.values()))
        writes = reduce(or_, (one.writes for one in members.values()))
        stretch = self.stretches[key] = Stretch(steps, last, last.address, tuple(members), registers, writes)
        return stretch

    def decode(self, key: int) -> Decoded:
        """Add an instruction to `operations`."""
        self.operations[key] = self._unwatched[key] = self._unwatched.get(key) or self._decoded(key)
        for watched, wrap in self._watches.add(key):
            self.operations[watched] = replace(
                self.operations[watched], step=wrap(self.operations[watched].step), is_plain=False
            )
            self.stretches.clear()
        return self.operations[key]

    def _decoded(self, key: int) -> Decoded:
        mode, address = divmod(key, 1 << 32)
        d = BatchDecoder(self.code, address, self.target, self.wave_size, (mode & BANKS) >> BANKS_LSB)
        d.may_index = self._may_index
        step: BatchStep | None
        if mode & SKIPS_VECTORS and not d.opcode.startswith("s_"):
            d.ignore()
            step, is_plain = nothing, True
        else:
            step = next(filter(None, (family.decode(d) for family in _FAMILIES)), None)
            if is_plain := step is None:
                step = alu.decode(d)
        if step is None:
            d.refuse(_UNDEFINED.get(d.opcode, f"the opcode {d.opcode}"))
        d.finish()
        bare_step, indexes = step, "movrel" in d.opcode or "gpr_idx" in d.opcode
        registers = -1 if indexes else d.reads | d.writes
        if d.streams:
            step = _counted(step, d, self.intents[address])
        if d.next not in self.code.instructions:
            step = _last(step)
        self.kinds[address] = d.kind
        is_plain = (is_plain and not indexes) or (bare_step is nothing and not d.streams)
        return Decoded(
            step, address, d.next, d.kind, d.reads, d.writes, registers, d.streams, bare_step, is_plain, indexes
        )


def _counted(step: BatchStep, d: BatchDecoder, intent: Intent) -> BatchStep:
    address, registers = d.address, d.writes
    streams = [stream for stream in d.streams if stream in d.target.counters]
    # Of a flat access's two counters, only that of LDS tells when LDS is done. With no LDS it needs no wait.
    lds_stream = (Stream.LDS if Stream.LDS in streams else d.streams[0]) if d.reaches_lds else None
    writes_memory = d.kind == "vmem" and not intent.loads and not intent.returns
    store_stream = d.target.stream[Stream.STORE] if writes_memory else None
    roles = [(stream, stream is lds_stream, stream is store_stream) for stream in streams]

    def counted(b: Batch) -> None:
        if b.checked:
            time = b.plan.timeline.tick(address, b.clocks.first_wave)
            for stream, is_lds, is_store in roles if b.plan.lds_bytes else roles[:1]:
                b.counters.issue(stream, registers, address, time * is_lds, time * is_store)
        step(b)

    return counted


def _last(step: BatchStep) -> BatchStep:
    def last(b: Batch) -> int | Array:
        target = step(b)
        if target is None:
            raise Fault("invalid-jump", "the wave runs past the end of the code")
        return target

    return last


_programs: WeakKeyDictionary[CodeObject, dict[int, DecodedCode]] = WeakKeyDictionary()


def decoded_code(launch: Launch) -> DecodedCode:
    """Decoded instructions are kept for as long as their code object lives."""
    by_wave_size, wave_size = _programs.setdefault(launch.code, {}), launch.kernel.wave_size
    decoded = by_wave_size.get(wave_size)
    if decoded is None or decoded.target.model is not launch.model:
        decoded = by_wave_size[wave_size] = DecodedCode(
            proxy(launch.code), Target(launch.model, launch.arch), wave_size
        )
    return decoded
