"""The row types of every table but the matrix ones. docs/tables.md explains them."""

from typing import Annotated, ClassVar, Literal

import msgspec

from opusgen.spec.types import BitRange, Count, Identifier, Record

_MACRO_NAME = r"^[a-z][a-z0-9_]{0,63}$"

Glob = Annotated[str, msgspec.Meta(pattern=r"^[a-z0-9_*]{1,64}$", description="a mnemonic, with * for any text")]
Product = Annotated[
    str, msgspec.Meta(pattern=r"^[A-Za-z0-9 +-]{0,40}[0-9][A-Za-z0-9 +-]{0,20}$", description="a name such as MI300X")
]


class FeatureRow(Record, frozen=True, kw_only=True):
    """Something that an arch has or lacks. Every other table names features, never chips."""

    name_pattern: ClassVar[str] = _MACRO_NAME

    about: str
    slot: Annotated[
        Identifier | None, msgspec.Meta(description="each arch has exactly one of the features that share a slot")
    ] = None
    brings: Annotated[tuple[Identifier, ...], msgspec.Meta(description="features that an arch gains with it")] = ()
    silent: Annotated[bool, msgspec.Meta(description="a kernel builds with it and without, to other results")] = False
    instructions: Annotated[
        tuple[Glob, ...], msgspec.Meta(description="the mnemonics by which `opusgen diff --source` sees it in use")
    ] = ()


class Simds(Record, frozen=True, kw_only=True):
    """The SIMDs of what HIP calls a multiprocessor, and what each holds. `vgprs` are of the default wave size."""

    count: Count
    waves: Count
    vgprs: Count
    sgprs: Count | None = None


class ArchRow(Record, frozen=True, kw_only=True):
    """A compile target: its parent plus a difference. An arch without a parent states every figure."""

    name_pattern: ClassVar[str] = r"^gfx[0-9a-z]{1,12}(-[0-9a-z]{1,12}){0,3}$"
    opposed_lists: ClassVar[tuple[str, ...]] = ("add", "remove")

    extends: str | None = None
    add: tuple[Identifier, ...] = ()
    remove: tuple[Identifier, ...] = ()
    first_class: bool = False
    draft: bool = False
    products: tuple[Product, ...] = ()
    covers: Annotated[tuple[str, ...], msgspec.Meta(description="the archs that run code built for this one")] = ()
    family: str | None = None
    generation: Count | None = None
    since_clang: Count | None = None
    wave_sizes: Annotated[tuple[Literal[32, 64], ...], msgspec.Meta(min_length=1)] | None = None
    lds_bytes: Count | None = None
    lds_banks: Count | None = None
    vgprs: Count | None = None
    simds: Simds | None = None
    unknown: Annotated[
        tuple[Literal["lds_banks", "simds"], ...], msgspec.Meta(description="figures that no source gives")
    ] = ()


class CompilerGateRow(Record, frozen=True, kw_only=True):
    """Something that holds from clang `since` up to, but not including, clang `before`."""

    name_pattern: ClassVar[str] = _MACRO_NAME

    about: str
    since: Count | None = None
    before: Count | None = None


_DTYPE_NAME = r"^[a-z][a-z0-9_]{0,31}$"

Kind = Literal["float", "int"]
Specials = Literal["ieee", "nan", "fnuz", "none"]
CxxType = Annotated[
    str,
    msgspec.Meta(pattern=r"^[A-Za-z_]\w{0,31}( [A-Za-z_]\w{0,31}){0,3}(\(\d{1,3}\))?$", description="a C++ type"),
]


class DtypeRow(Record, frozen=True, kw_only=True):
    """A number type. One without `cxx` becomes a struct around its code, which arrays and vectors pack."""

    name_pattern: ClassVar[str] = _DTYPE_NAME

    kind: Kind
    bits: Literal[4, 6, 8, 16, 32, 64]
    signed: bool = True
    exponent: Annotated[int, msgspec.Meta(ge=0, le=11)] = 0
    bias: Annotated[int, msgspec.Meta(ge=1, le=1023)] | None = None
    specials: Specials = "none"
    numpy: Identifier | None = None
    stem: Identifier | None = None
    cxx: Annotated[tuple[CxxType, ...], msgspec.Meta(max_length=2)] = ()
    gate: Identifier | None = None


class FlavouredDtypeRow(Record, frozen=True, kw_only=True):
    """A type that has the format of `fnuz` on archs with the feature fp8_fnuz, and that of `ocp` on the others."""

    name_pattern: ClassVar[str] = _DTYPE_NAME

    ocp: Identifier
    fnuz: Identifier
    cxx: tuple[CxxType]


Argument = Literal["x", "x0", "x1", "even", "odd", "old", "part", "scale", "seed", "unit_scales", "zero"]


class ConversionRow(Record, frozen=True, kw_only=True):
    """A builtin that converts `count` values of type `source` into `result`."""

    result: Identifier
    source: Identifier
    count: Literal[1, 2, 4, 8, 16, 32]
    call: Annotated[tuple[Argument, ...], msgspec.Meta(min_length=1, max_length=8)]
    needs: tuple[Identifier, ...] = ()
    since: Count | None = None
    saturates: bool = False
    mnemonic: Identifier | None = None
    modifier: Annotated[
        Identifier | None, msgspec.Meta(description="what sets it apart from another row with its mnemonic")
    ] = None


class BareConversionRow(Record, frozen=True, kw_only=True):
    """A convert instruction that no cast uses, named by its mnemonic."""

    result: Identifier
    source: Identifier
    count: Literal[1, 2, 4, 8, 16, 32]
    takes: tuple[Literal["even", "odd", "scale", "seed", "unit_scales"], ...] = ()


Meaning = Annotated[str, msgspec.Meta(pattern=r"^[A-Za-z0-9_]{1,64}$", description="a name or a whole number")]


class CodesRow(Record, frozen=True, kw_only=True):
    """What each value of a field means."""

    values: dict[Annotated[int, msgspec.Meta(ge=0, le=255)], Meaning]


ESSENTIAL_FIELDS = {
    "buffer": "base stride num_records",
    "tdm_group0": "gather_index_32bit gather_enable lds_addr global_addr",
    "tdm_group1": "workgroup_mask data_size pad_enable pad_interval pad_amount tensor_dim0 tensor_dim1 tile_dim0 "
    "tile_dim1 tile_dim2 tensor_dim0_stride tensor_dim1_stride",
    "tdm_group2": "tensor_dim2 tensor_dim3 tensor_dim2_stride tile_dim3",
    "tdm_group3": "tensor_dim3_stride tensor_dim4 tile_dim4",
    "cache_policy": "temporal_hint scope non_volatile",
    "atomic_policy": "cascade non_temporal returning scope",
}
"""By a descriptor's role: the fields that the header uses."""


class FieldRecord(Record, frozen=True, kw_only=True):
    """A descriptor's field: its bits, and what they hold unless it is set."""

    bits: BitRange
    default: Annotated[int, msgspec.Meta(ge=0)] = 0
    codes: Annotated[Identifier | None, msgspec.Meta(description="the row of `codes` that explains its values")] = None


class DescriptorRow(Record, frozen=True, kw_only=True):
    """Bit fields over consecutive registers."""

    needs: tuple[Identifier, ...]
    role: Annotated[
        Identifier | None, msgspec.Meta(description="what it is for, if not its name; an arch has one for each role")
    ] = None
    dwords: Annotated[int, msgspec.Meta(ge=1, le=16)]
    config: Annotated[
        BitRange | None, msgspec.Meta(description="the bits of a buffer that make_buffer_rsrc takes as its config")
    ] = None
    bounds: Annotated[
        Identifier | None, msgspec.Meta(description="the range check of a buffer that has no oob_select")
    ] = None
    fields: dict[Identifier, FieldRecord]


Span = Annotated[
    tuple[Annotated[int, msgspec.Meta(ge=0, le=255)], ...],
    msgspec.Meta(min_length=2, max_length=2, description="the lowest and the highest"),
]
Pattern = Literal["xor_masks", "broadcast_widths", "shift_widths", "step_widths"]


class DppControlRow(Record, frozen=True, kw_only=True):
    """A run of values of the DPP control operand."""

    needs: tuple[Identifier, ...] = ()
    base: Annotated[int, msgspec.Meta(ge=0, le=511)]
    amounts: Span = (0, 0)


class LaneExchangeRow(Record, frozen=True, kw_only=True):
    """A way to move a register between lanes, and the patterns that it is chosen for."""

    needs: tuple[Identifier, ...] = ()
    xor_masks: Span | None = None
    broadcast_widths: Span | None = None
    shift_widths: Span | None = None
    step_widths: Span | None = None


Operation = Literal["load", "store", "load_to_lds", "async_load_to_lds", "atomic_add"]
Intrinsic = Annotated[
    str, msgspec.Meta(pattern=r"^[a-z0-9_.]{1,64}$", description="the end of an intrinsic's name, such as fadd.f32")
]


class MemoryRow(Record, frozen=True, kw_only=True):
    """One width of one operation. A load's or a store's name is its builtin's, less `__builtin_amdgcn_`."""

    op: Operation
    bytes: Literal[1, 2, 4, 8, 12, 16]
    mnemonics: tuple[Identifier, ...]
    needs: tuple[Identifier, ...] = ()
    lane_stride: Count | None = None
    offset_bits: Annotated[int, msgspec.Meta(ge=0, le=30)] = 0
    dtype: Literal["i32", "i64", "fp16", "bf16", "fp32", "fp64"] | None = None
    intrinsic: Intrinsic | None = None


_Bits = Annotated[tuple[Identifier, ...], msgspec.Meta(min_length=1, max_length=6)]


class TransposeRow(Record, frozen=True, kw_only=True):
    """A load that transposes across lanes, named by its mnemonic."""

    needs: tuple[Identifier, ...]
    bits: Literal[4, 6, 8, 16]
    element: _Bits
    lane: _Bits
    ignores_exec: bool = False
    offset_bits: Annotated[int, msgspec.Meta(ge=0, le=31, description="the width of its immediate offset")] = 0
    builtin: Annotated[Identifier | None, msgspec.Meta(description="without it, tiles do not use the load")] = None
    c_type: Annotated[Literal["short", "int"], msgspec.Meta(description="the element of the builtin's vector")] = "int"


Event = Identifier
"""A kind of operation that raises a counter, such as `load`."""
Pieces = Annotated[tuple[BitRange, ...], msgspec.Meta(min_length=1, max_length=16)]


class WaitFamilyRow(Record, frozen=True, kw_only=True):
    """The counters of the archs that have `needs`, and the instructions that wait on them."""

    needs: tuple[Identifier, ...]
    counters: dict[Identifier, tuple[Event, ...]]
    instructions: dict[Identifier, dict[Identifier, Pieces]]
    as_assembly: dict[Identifier, Identifier] = msgspec.field(default_factory=dict)
