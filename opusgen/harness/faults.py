"""The faults of kernels, and the log that decides which of them stop a launch."""

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from opusgen.errors import OpusgenError, unknown
from opusgen.harness.code_object import CodeObject
from opusgen.harness.source_lines import SourceLine

SURVIVABLE_KINDS = (
    *("missing-wait", "lds-race", "global-race", "out-of-bounds", "use-after-free", "read-only", "split-dword"),
    *(
        "invalid-descriptor",
        "misaligned-atomic",
        "inactive-lane",
        "matrix-operand",
        "contract",
        "missing-fence",
        "missing-wait-state",
        "unwritten",
    ),
)
FATAL_KINDS = ("assertion", "trap", "barrier-deadlock", "runaway-loop", "invalid-jump")

_WAIVER = re.compile(r"(?:(?P<kind>[\w-]+)@)?(?P<file>.+):(?P<line>\d{1,9})")
_REGISTERS_IN_A_ROW = 6


class FaultSite(NamedTuple):
    """Where a fault was met. `registers` are the lane's and its wave's, by name, before the instruction ran."""

    workgroup: tuple[int, int, int]
    wave: int
    lane: int | None
    instruction: str
    source: SourceLine | None
    registers: Mapping[str, int] = {}

    def __str__(self) -> str:
        lane = "" if self.lane is None else f", lane {self.lane}"
        source = self.source or "an unknown source line"
        return f"  in workgroup {self.workgroup}, wave {self.wave}{lane}\n  at {source}: {self.instruction}"


class KernelFault(OpusgenError):
    """A bug in the kernel. `kind` is a short stable name, such as "lds-race". A GPU cannot give a `site`.

    `count` is how often a wave met it. `earlier` holds the faults that a launch went past before this one stopped it.
    `notes` say where in a whole program it came about.
    """

    def __init__(self, kind: str, problem: str, site: FaultSite | None = None, count: int = 1) -> None:
        super().__init__(kind, problem, site)
        self.kind = kind
        self.problem = problem
        self.site = site
        self.count = count
        self.notes: list[str] = []
        self.earlier: tuple[KernelFault, ...] = ()
        self.workgroup = site.workgroup if site else None
        self.wave = site.wave if site else None
        self.lane = site.lane if site else None
        self.instruction = site.instruction if site else None
        self.source = site.source if site else None
        self.registers = site.registers if site else {}

    def __str__(self) -> str:
        return "\n".join([*(fault.describe(count=True) for fault in self.earlier), self.describe()])

    def describe(self, *, count: bool = False, registers: bool = False) -> str:
        """This fault alone, with its count and its lane's registers if they are asked for."""
        lines = [f"{self.kind}: {self.problem}", *([str(self.site)] if self.site else [])]
        lines += [f"  {note}" for note in self.notes]
        if count:
            lines.append("  met once" if self.count == 1 else f"  met {self.count:,} times")
        cells = [f"{name:>7} {value:08x}" for name, value in self.registers.items() if registers]
        lines += ["  ".join(cells[at : at + _REGISTERS_IN_A_ROW]) for at in range(0, len(cells), _REGISTERS_IN_A_ROW)]
        return "\n".join(lines)


class UnsupportedInstruction(OpusgenError):
    """The emulator lacks an opcode or modifier, which the message names. The kernel may well be right."""


class Waiver(NamedTuple):
    """Leave to pass the faults of a kind, those at a line, or those that are both."""

    kind: str | None
    place: SourceLine | None

    @classmethod
    def parse(cls, text: str) -> "Waiver":
        """From `KIND`, `FILE:LINE` or `KIND@FILE:LINE`."""
        parts = _WAIVER.fullmatch(text.strip())
        kind = parts["kind"] if parts else text.strip()
        if kind in FATAL_KINDS:
            raise OpusgenError(f"cannot waive '{text}': no launch can go on after that kind of fault")
        if not parts and re.search("[.:@]", kind):
            raise OpusgenError(f"cannot read the waiver '{text}'; write KIND, FILE:LINE or KIND@FILE:LINE")
        if kind is not None and kind not in SURVIVABLE_KINDS:
            raise OpusgenError(f"cannot waive an {unknown('kind of fault', kind, SURVIVABLE_KINDS)}")
        return cls(kind, SourceLine(parts["file"], int(parts["line"])) if parts else None)

    def covers(self, fault: KernelFault) -> bool:
        """Only the line at which a fault is met counts, not that of the earlier access that it names."""
        return self.kind in (None, fault.kind) and (self.place is None or self.names(fault.source))

    def names(self, source: SourceLine | None) -> bool:
        """Whether this is the waiver's line."""
        return bool(source and self.place and source.line == self.place.line and _names(self.place.file, source.file))


def _names(given: str, file: str) -> bool:
    """Whether `given` is the file's path, or the end of it."""
    parts = Path(given).parts
    return Path(file).parts[-len(parts) :] == parts or Path(given).resolve() == Path(file).resolve()


class FaultLog:
    """Each distinct fault of one launch or of many, in the order in which they were first met."""

    def __init__(self, waive: Sequence[str] = (), *, keep_going: bool = False) -> None:
        if not isinstance(waive, list | tuple | set) or not all(isinstance(text, str) for text in waive):
            raise OpusgenError(f"waive must be a list of strings, such as ['lds-race', 'gemm.hip:57'], not {waive!r}")
        self.keep_going = keep_going
        self.faults: list[KernelFault] = []
        self.waived: list[KernelFault] = []
        self._waivers = [Waiver.parse(text) for text in waive]
        self._passed: dict[Hashable, KernelFault] = {}

    def check_lines(self, code_objects: Iterable[CodeObject]) -> None:
        """Refuse a waiver of a line from which none of this code was made, since it would waive nothing."""
        if not (places := [waiver.place for waiver in self._waivers if waiver.place]):
            return
        sources = {source for code in code_objects for at in code.instructions if (source := code.source_line(at))}
        files = sorted({source.file for source in sources})
        for place in places:
            named = {file for file in files if _names(place.file, file)}
            lines = sorted({source.line for source in sources if source.file in named})
            if not files:
                raise OpusgenError(f"cannot waive {place}: the code has no line tables; build it with -g")
            if not lines:
                names = (Path(file).name for file in files)
                raise OpusgenError(f"cannot waive {place}: {unknown('source file', place.file, names)}")
            if place.line not in lines:
                nearest = min(lines, key=lambda line: abs(line - place.line))
                raise OpusgenError(f"cannot waive {place}: that line made no code; the nearest that did is {nearest}")

    def waives(self, fault: KernelFault) -> bool:
        """Whether a waiver covers the fault."""
        return fault.kind in SURVIVABLE_KINDS and any(waiver.covers(fault) for waiver in self._waivers)

    def passes(self, fault: KernelFault) -> bool:
        """Whether a launch goes on after the fault."""
        return self.waives(fault) or (self.keep_going and fault.kind in SURVIVABLE_KINDS)

    def repeat(self, identity: Hashable, count: int) -> bool:
        """Count again a fault that has passed before. False if there is none with this identity."""
        if known := self._passed.get(identity):
            known.count += count
        return known is not None

    def add(self, fault: KernelFault, identity: Hashable = None) -> None:
        """Note a fault, and raise it unless it passes. Faults with one identity, by default their text, are one."""
        identity = identity or fault.describe()
        if self.repeat(identity, fault.count):
            return
        (self.waived if self.waives(fault) else self.faults).append(fault)
        if not self.passes(fault):
            fault.earlier = tuple(self.faults[:-1]) if self.keep_going else ()
            raise fault from None
        self._passed[identity] = fault

    def report(self, *, registers: bool = False) -> str:
        """Every fault and one line for each that was waived. Empty if there is neither."""
        return report(self.faults, self.waived, counts=self.keep_going, registers=registers)


def report(faults: Sequence[KernelFault], waived: Sequence[KernelFault], *, counts: bool, registers: bool) -> str:
    """These faults as text. `counts` suits a run that went on, since one that stopped has not counted."""
    lines = [fault.describe(count=counts, registers=registers) for fault in faults]
    lines += [f"waived: {one.kind} at {one.source or one.instruction or 'the host'} ({one.count:,})" for one in waived]
    if counts and faults:
        lines.append(f"{len(faults)} distinct fault{'s' * (len(faults) > 1)}")
    return "\n".join(lines)
