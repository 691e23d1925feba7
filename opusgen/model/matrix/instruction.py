"""One matrix builtin: its operands, its figures and how it is called."""

import functools
from collections.abc import Collection, Iterable
from typing import NamedTuple

import msgspec

from opusgen.model.archs import Arch
from opusgen.model.matrix.layout import REGISTER_BITS, Layout
from opusgen.spec.matrix_records import C_ELEMENT_BITS, ChangeRow, CTypeSpec

BUILTIN_PREFIX = "__builtin_amdgcn_"

Gate = tuple[frozenset[str], int, int]
"""The features, the wave size and the clang that a row needs."""

CONFIRMATIONS = {
    "calculator": "the ISA guide and AMD's matrix instruction calculator give this layout",
    "sources": "the ISA guide and at least one library or emulator give this layout",
    "guide": "only the ISA guide gives this layout",
    "disputed": "sources conflict; this is the best supported reading",
    "borrowed": "no guide describes this arch; LLVM gives it the builtin of another, whose layout this is",
}


class Operand(msgspec.Struct, frozen=True, dict=True):
    """A matrix, its scales or its sparse indices. A dtype's position is its code in the argument that picks it."""

    name: str
    type: str
    dtypes: tuple[str, ...]
    layouts: tuple[Layout, ...]
    c_type: CTypeSpec
    mantissa: int | None = None

    @property
    def layout(self) -> Layout:
        """That of its first dtype."""
        return self.layouts[0]

    @functools.cached_property
    def registers(self) -> int:
        """For the widest dtype."""
        return max(layout.registers for layout in self.layouts)

    def layout_of(self, dtype: str) -> Layout:
        """Where the elements lie when it holds this dtype."""
        return self.layouts[self.dtypes.index(dtype)]


class CType(msgspec.Struct, frozen=True):
    """A C scalar, or a vector of them."""

    element: str
    count: int  # 1 is a scalar

    @property
    def bits(self) -> int:
        """Of all its elements together."""
        return C_ELEMENT_BITS[self.element] * self.count

    def __str__(self) -> str:
        return f"{self.element} x{self.count}" if self.count > 1 else self.element


class Argument(msgspec.Struct, frozen=True):
    """A builtin's argument. Clang requires a `constant` one to be known when it compiles."""

    role: str
    type: CType
    constant: bool
    variadic: bool


class Signature(NamedTuple):
    """A builtin's type under some clang."""

    result: CType
    arguments: tuple[Argument, ...]


class Parameter(NamedTuple):
    """An argument before its operand is known. Only controls have a type of their own."""

    role: str
    c_type: CTypeSpec | None
    means: str
    variadic: bool


class Call(msgspec.Struct, frozen=True):
    """An order of arguments and their C types, which many builtins share."""

    name: str
    family: str
    since: int
    parameters: tuple[Parameter, ...]
    c_types: dict[str, CTypeSpec]
    c_types_before: dict[int, dict[str, CTypeSpec]]

    @property
    def roles(self) -> list[str]:
        """The names of the arguments, in order."""
        return [parameter.role for parameter in self.parameters]

    def c_type(self, operand: Operand, clang_major: int) -> CType:
        """The type in which this clang's builtin takes or returns an operand."""
        stated = self.c_types
        for version in sorted(self.c_types_before, reverse=True):
            if clang_major < version:
                stated = stated | self.c_types_before[version]
        spec = stated.get(operand.name) or stated.get(operand.type) or operand.c_type
        return CType(spec.element, spec.count or -(-operand.registers * REGISTER_BITS // C_ELEMENT_BITS[spec.element]))


class Change(msgspec.Struct, frozen=True):
    """What is different where `needs` hold. None keeps the earlier value."""

    needs: frozenset[str]
    mnemonic: str | None
    opcode: int | None
    cycles: int | None
    valu_delay: int | None
    flushes_denormals: bool | None
    modifiers: frozenset[str] | None
    borrowed: bool | None


class Instruction(msgspec.Struct, frozen=True, kw_only=True, dict=True):
    """D = A * B + C in each of `blocks` independent blocks. `k` is the dense depth, also where A is sparse."""

    name: str
    mnemonic: str
    unscaled_mnemonic: str | None
    needs: frozenset[str]
    call: Call
    layout: str
    since: int
    wave: int
    m: int
    n: int
    k: int
    blocks: int
    a: Operand
    b: Operand
    c: Operand
    d: Operand
    index: Operand | None
    scale_a: Operand | None
    scale_b: Operand | None
    scale_block: int
    opcode: int | None
    cycles: int | None
    narrow_cycles: int | None
    valu_delay: int | None
    modifiers: frozenset[str]
    flushes_denormals: bool
    rounding: tuple[str, ...]
    tied: bool
    double_rate: bool
    confirmed: str
    doubt: str
    changes: tuple[Change, ...]

    @property
    def builtin(self) -> str:
        """The name that clang knows."""
        return BUILTIN_PREFIX + self.name

    @property
    def gate(self) -> Gate:
        """What a target and a compiler must have for it."""
        return self.needs, self.wave, self.since

    @property
    def mnemonics(self) -> list[str]:
        """Every spelling, on any arch."""
        spellings = (self.mnemonic, self.unscaled_mnemonic, *(change.mnemonic for change in self.changes))
        return [spelling for spelling in spellings if spelling]

    @property
    def family(self) -> str:
        """`mfma` or `wmma`."""
        return self.call.family

    @property
    def shape(self) -> str:
        """As in `32x32x8`."""
        return f"{self.m}x{self.n}x{self.k}"

    @property
    def sparse(self) -> bool:
        """Whether A keeps two of each four values, which `index` places."""
        return self.index is not None

    @property
    def scaled(self) -> bool:
        """Whether A and B have a scale for each `scale_block` values of k."""
        return self.scale_a is not None

    @property
    def kind(self) -> str:
        """`dense`, `sparse`, `scaled` or `sparse scaled`."""
        return " ".join(["sparse"] * self.sparse + ["scaled"] * self.scaled) or "dense"

    @property
    def operands(self) -> dict[str, Operand]:
        """Those that it has, by name."""
        every = (self.a, self.b, self.c, self.d, self.index, self.scale_a, self.scale_b)
        return {operand.name: operand for operand in every if operand}

    @property
    def operations(self) -> int:
        """Multiplications and additions, with the zeros of a sparse A counted."""
        return 2 * self.m * self.n * self.k * self.blocks

    def cycles_with(self, a: Layout, b: Layout) -> int | None:
        """The cycles when A and B have these of their layouts."""
        return self.narrow_cycles if self.narrow_cycles and max(a.bits, b.bits) < 8 else self.cycles

    def cycles_on(self, dtypes: Collection[str]) -> int | None:
        """The cycles when A and B each hold the widest of these dtypes that they take, or else their first."""

        def widest(operand: Operand) -> Layout:
            taken = (operand.layout_of(dtype) for dtype in dtypes if dtype in operand.dtypes)
            return max(taken, key=lambda layout: layout.bits, default=operand.layout)

        return self.cycles_with(widest(self.a), widest(self.b))

    def signature(self, clang_major: int) -> Signature:
        """A clang older than `since` gets the first one."""
        return self.signatures[max((first for first in self.signatures if first <= clang_major), default=self.since)]

    def _signature(self, clang_major: int) -> Signature:
        operands = self.operands
        arguments = tuple(
            Argument(role, CType(control.element, control.count or 1), True, variadic)
            if control
            else Argument(role, self.call.c_type(operands[role], clang_major), False, variadic)
            for role, control, _, variadic in self.call.parameters
        )
        # A sparse instruction accumulates in place, so its builtin returns the type that it was given.
        return Signature(self.call.c_type(self.c if self.sparse else self.d, clang_major), arguments)

    @functools.cached_property
    def signatures(self) -> dict[int, Signature]:
        """Each distinct signature, by the first clang that has it."""
        found = {self.since: (latest := self._signature(self.since))}
        for version in sorted(self.call.c_types_before):
            if version > self.since and (signature := self._signature(version)) != latest:
                found[version] = latest = signature
        return found

    def runs_on(self, arch: Arch) -> bool:
        """Whether the arch has its features and its wave size."""
        return self.needs <= arch.features and self.wave in arch.wave_sizes

    def where(self, features: Iterable[str]) -> "Instruction":
        """This instruction as an arch with these features has it."""
        if not self.changes:
            return self
        stated = {
            field: value
            for change in self.changes
            if change.needs.issubset(features)
            for field in ChangeRow.__struct_fields__
            if (value := getattr(change, field)) is not None
        }
        if stated.pop("borrowed", False):
            stated |= {"confirmed": "borrowed", "cycles": None, "narrow_cycles": None, "valu_delay": None}
        return msgspec.structs.replace(self, changes=(), **stated)

    def without_scales(self) -> "Instruction":
        """What the compiler emits when both scales are a constant zero. Needs an `unscaled_mnemonic`."""
        return msgspec.structs.replace(
            self, mnemonic=self.unscaled_mnemonic, unscaled_mnemonic=None, scale_a=None, scale_b=None, scale_block=0
        )
