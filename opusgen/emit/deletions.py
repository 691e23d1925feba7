"""An overlay may delete any row but one that the hand-written C++ names."""

import re
from collections.abc import Iterable
from pathlib import Path

from opusgen.model import Model
from opusgen.spec.problems import Problems

# How C++ names a row of each section. It reaches the rows of the other sections only through generated lists.
_SPELLINGS = {
    "compiler_gates": r"OPUS_CLANG_{NAME}",
    "dpp_controls": r"dpp::{name}",
    "dtypes": r"{name}(x\d+)?_t?",
    "features": r"OPUS_(HAS|NEEDS)_{NAME}",
    "flavoured_dtypes": r"{name}(x\d+)?_t?",
    "lane_exchanges": r"exchange::{name}",
    "matrix_controls": r"{name}",
    "matrix_types": r"{name}",
}


def check_deletions(model: Model, sources: Iterable[Path]) -> None:
    """Raise a TableError if one of these files names a deleted row."""
    named = [(section, name, at) for section, name, at in model.deleted if section in _SPELLINGS]
    code = {path: re.sub(r"//.*", "", path.read_text(encoding="utf-8")) for path in sorted(sources)} if named else {}
    problems = Problems()
    for section, name, at in named:
        spelling = re.compile(rf"\b{_SPELLINGS[section].format(name=name, NAME=name.upper())}\b")
        if user := next((path for path, text in code.items() if spelling.search(text)), None):
            problems.add(at, f"the header's {user.parent.name}/{user.name} uses '{name}'; keep the row")
    problems.raise_if_any()
