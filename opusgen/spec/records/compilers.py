"""Rows of `compiler_gates`."""

from typing import ClassVar

from opusgen.spec.types import Count, Record


class CompilerGateRow(Record, frozen=True, kw_only=True):
    """Something that holds from clang `since` up to, but not including, clang `before`."""

    name_pattern: ClassVar[str] = r"^[a-z][a-z0-9_]{0,63}$"

    about: str
    since: Count | None = None
    before: Count | None = None


SECTIONS = {"compiler_gates": CompilerGateRow}
