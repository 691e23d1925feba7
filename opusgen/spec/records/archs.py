"""Rows of `features` and `archs`."""

from typing import Annotated, ClassVar, Literal

import msgspec

from opusgen.spec.types import Count, Identifier, Record

Glob = Annotated[str, msgspec.Meta(pattern=r"^[a-z0-9_*]{1,64}$", description="a mnemonic, with * for any text")]
Product = Annotated[
    str, msgspec.Meta(pattern=r"^[A-Za-z0-9 +-]{0,40}[0-9][A-Za-z0-9 +-]{0,20}$", description="a name such as MI300X")
]


class FeatureRow(Record, frozen=True, kw_only=True):
    """Something that an arch has or lacks. Every other table names features, never chips."""

    name_pattern: ClassVar[str] = r"^[a-z][a-z0-9_]{0,63}$"

    about: str
    slot: Annotated[
        Identifier | None, msgspec.Meta(description="each arch has exactly one of the features that share a slot")
    ] = None
    silent: Annotated[bool, msgspec.Meta(description="a kernel builds with it and without, to other results")] = False
    instructions: Annotated[
        tuple[Glob, ...], msgspec.Meta(description="the mnemonics by which `opusgen diff --source` sees it in use")
    ] = ()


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
    family: str | None = None
    generation: Count | None = None
    since_clang: Count | None = None
    wave_sizes: Annotated[tuple[Literal[32, 64], ...], msgspec.Meta(min_length=1)] | None = None
    lds_bytes: Count | None = None
    lds_banks: Count | None = None
    vgprs: Count | None = None


SECTIONS = {"features": FeatureRow, "archs": ArchRow}
