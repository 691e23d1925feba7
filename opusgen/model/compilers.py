"""What differs between clang versions."""

import msgspec


class CompilerGate(msgspec.Struct, frozen=True):
    """Something that holds from clang `since` up to, but not including, clang `before`."""

    name: str
    about: str
    since: int | None
    before: int | None
