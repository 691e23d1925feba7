"""Rows of `memory`."""

from typing import Annotated, Literal

import msgspec

from opusgen.spec.types import Count, Identifier, Record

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


SECTIONS = {"memory": MemoryRow}
