"""The public names, members and macros of AMD's header, as clang sees them."""

import re
from typing import NamedTuple

from tests.support.host import assert_compiles
from tests.support.kernels import REFERENCE

# Classes in opus::impl that public functions hand out or public types inherit from.
HANDED_OUT = re.compile(r"(mfma|wmma|tiled_mma)_adaptor(_swap_ab)?|tdm_desc|[df]packs")
NAME = r"operator(?:\(\)|\[\]|\"\"_I|[^\w\s(]+)|\w+"
_DECLARATION = re.compile(
    rf"([ |`-]*)(\w+)Decl 0x.*?> \S+:\d+ (implicit )?"
    rf"(?:(?:used|referenced|constexpr|struct|class|std::) ?\b)*({NAME})(.*)"
)
_CLASSES = {"CXXRecord", "ClassTemplateSpecialization", "ClassTemplatePartialSpecialization", "Enum"}
_OTHERS = {"Function", "CXXMethod", "Var", "Field", "TypeAlias", "Typedef", "Using", "EnumConstant"}
_OTHERS |= {"FunctionTemplate", "VarTemplate", "TypeAliasTemplate"}


class Name(NamedTuple):
    owner: str | None
    name: str
    is_alias: bool = False

    def __str__(self):
        return f"{self.owner}::{self.name}" if self.owner else self.name


class _Scope:
    def __init__(self, depth, *, owner=None, public=False, internal=False):
        self.depth, self.owner, self.public, self.internal = depth, owner, public, internal


def public_names(flags, cxx):
    def output(source, *more):
        return assert_compiles(f"#include <opus/hip_minimal.hpp>\n{source}", *flags, *more, cxx=cxx)

    source = f'#include "{REFERENCE}/opus/opus.hpp"'
    tree = output(source, "-fsyntax-only", "-Xclang", "-ast-dump", "-Xclang", "-ast-dump-filter=opus")
    before, after = (set(re.findall(r"#define ([A-Z]\w+)", output(text, "-dM", "-E"))) for text in ("", source))
    return {*_declared(tree), *(Name(None, macro) for macro in after - before)}


def _declared(tree):
    scopes = [_Scope(-1)]
    for match in filter(None, map(_DECLARATION.match, tree.splitlines())):
        indent, kind, implicit, name, rest = match.groups()
        while scopes[-1].depth >= len(indent):
            scopes.pop()
        outer, inner = scopes[-1], _Scope(len(indent))
        scopes.append(inner)
        if kind == "Namespace":
            inner.internal = name == "impl"
            inner.public = not inner.internal
        elif kind in ("ClassTemplate", "LinkageSpec"):
            inner.owner, inner.public, inner.internal = outer.owner, outer.public, outer.internal
        elif kind == "AccessSpec":
            outer.public = outer.owner and name == "public"
        elif implicit or "implicit_instantiation" in rest or name == outer.owner or name == "operator":
            continue
        elif kind in _CLASSES and (outer.public or (outer.internal and HANDED_OUT.fullmatch(name))):
            inner.owner, inner.public = name, True
            if outer.public:
                yield Name(outer.owner, name)
        elif kind in _OTHERS and outer.public and "<deduction guide" not in match[0]:
            yield Name(outer.owner, name, is_alias=kind == "TypeAlias" and not outer.owner)
