"""C++ names for Python's."""

import re

_RESERVED = frozenset(
    """alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await co_return co_yield
    compl concept const const_cast consteval constexpr constinit continue decltype default delete do double
    dynamic_cast else enum explicit export extern false float for friend goto if inline int long main mutable namespace
    new noexcept not not_eq nullptr operator or or_eq private protected public register reinterpret_cast requires return
    short signed sizeof static static_assert static_cast struct switch template this thread_local throw true try typedef
    typeid typename typeof union unsigned using virtual void volatile while xor xor_eq
    assert errno linux opus std stderr stdin stdout tiles unix""".split()  # noqa: SIM905
)


def identifier(python_name: str) -> str:
    """In lower case, since any name with capitals may be a macro."""
    name = re.sub(r"[^a-z0-9]+", "_", python_name.lower()).strip("_")
    if not name[:1].isalpha():
        name = f"value_{name}".rstrip("_")
    return f"{name}_" if name in _RESERVED or re.search(r"\d_t$|^(size|index|wchar)_t$", name) else name


class Names:
    """The names in force, block by block. None hides another."""

    def __init__(self) -> None:
        self._taken: set[str] = set()
        self._scopes: list[list[tuple[str, str, int]]] = [[]]
        self._counts: dict[str, int] = {}

    def enter(self) -> None:
        """Start a block."""
        self._scopes.append([])

    def leave(self) -> None:
        """End a block, which frees its names."""
        for name, stem, count in reversed(self._scopes.pop()):
            self._taken.remove(name)
            self._counts[stem] = count

    def claim(self, wanted: str) -> str:
        """A free identifier like `wanted`, with a number if need be."""
        stem = identifier(wanted)
        count = earlier = self._counts.get(stem, 0)
        while (name := f"{stem.rstrip('_')}_{count + 1}" if count else stem) in self._taken:
            count += 1
        self._counts[stem] = count + 1
        self._taken.add(name)
        self._scopes[-1].append((name, stem, earlier))
        return name
