"""The rows of specs/ordering.yaml."""

from typing import Annotated, Literal

import msgspec

from opusgen.spec.types import Identifier, Record

Words = Annotated[str, msgspec.Meta(pattern=r"^\w[\w: ]*$", description="words of an instruction, such as 'glc dlc'")]


class ScopeRow(Record, frozen=True, kw_only=True):
    """What makes accesses atomic among some waves, and what passes plain ones between them."""

    load: tuple[Words, ...] = ()
    store: tuple[Words, ...] = ()
    release: tuple[Words, ...] = ()
    acquire: tuple[Words, ...] = ()


class DescriptorBit(Record, frozen=True, kw_only=True):
    """One bit of a kernel descriptor."""

    register: Literal["compute_pgm_rsrc1", "compute_pgm_rsrc2", "compute_pgm_rsrc3"]
    bit: Annotated[int, msgspec.Meta(ge=0, le=31)]


class MemoryModelRow(Record, frozen=True, kw_only=True):
    """What orders memory between waves on the archs that have `needs`."""

    needs: tuple[Identifier, ...]
    device: ScopeRow
    cluster: ScopeRow = ScopeRow()
    together: ScopeRow = ScopeRow()
    apart: ScopeRow = ScopeRow()
    spread: bool = False
    spread_by: DescriptorBit | None = None
    streaming: tuple[Words, ...] = ()
    volatile: tuple[Words, ...] = ()
    overtakes: dict[Literal["copy", "tensor"], tuple[Literal["lds", "copy", "tensor"], ...]] = msgspec.field(
        default_factory=dict
    )
