"""A code object's instructions, each decoded when a wave first reaches it."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary, proxy

from opusgen.emulator import alu, matrix
from opusgen.emulator.access import Stream
from opusgen.emulator.checks.atomic_accesses import is_poll
from opusgen.emulator.decode.instruction import has_cache_policy
from opusgen.emulator.decode.target import Target
from opusgen.emulator.faults import Fault
from opusgen.emulator.memory import buffer, ds, flat, scalar, tensor
from opusgen.emulator.registers import Array
from opusgen.emulator.run import control, hardware_registers, synchronisation
from opusgen.emulator.state.batch import Batch, BatchDecoder, BatchStep
from opusgen.harness.code_object import CodeObject
from opusgen.harness.launch import Launch

_FAMILIES = (control, synchronisation, hardware_registers, scalar, ds, buffer, flat, tensor, matrix, alu)


@dataclass(frozen=True, slots=True)
class Decoded:
    """One instruction, ready to run. `registers` are those that it reads or writes."""

    step: BatchStep
    next: int
    kind: str
    reads: int
    writes: int
    registers: int
    streams: tuple[Stream, ...]


class DecodedCode:
    def __init__(self, code: CodeObject, target: Target, wave_size: int) -> None:
        self.code = code
        self.target = target
        self.wave_size = wave_size
        self.operations: dict[int, Decoded] = {}

    def decode(self, address: int) -> Decoded:
        d = BatchDecoder(self.code, address, self.target, self.wave_size)
        step: BatchStep | None = next(filter(None, (family.decode(d) for family in _FAMILIES)), None)
        if step is None:
            d.refuse(f"the opcode {d.opcode}")
        d.finish()
        if d.streams:
            step = _counted(step, d)
        if d.next not in self.code.instructions:
            step = _last(step)
        operation = Decoded(step, d.next, d.kind, d.reads, d.writes, d.reads | d.writes, d.streams)
        self.operations[address] = operation
        return operation

    def describe(self, address: int) -> str:
        source = self.code.source_line(address)
        return f"`{self.code.instructions[address].text}`" + (f" at {source}" if source else "")


def _counted(step: BatchStep, d: BatchDecoder) -> BatchStep:
    address, registers, reaches_lds, holds_lds = d.address, d.writes, d.reaches_lds, d.holds_lds
    streams = [stream for stream in d.streams if stream in d.target.counters]
    # Of a flat access's two counters, only that of LDS tells when LDS is done.
    holder = Stream.LDS if Stream.LDS in streams else d.streams[0]
    steers_caches = has_cache_policy(d.instruction)
    is_polling = bool(reaches_lds and registers) and is_poll(d.code, d.code.instructions[address])

    def counted(b: Batch) -> None:
        b.address, b.steers_caches, b.is_polling = address, steers_caches, is_polling
        time = b.clocks.tick(address) if reaches_lds else 0
        if b.checked:
            for stream in streams:
                b.counters.issue(stream, registers, address, time if holds_lds and stream is holder else 0)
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
