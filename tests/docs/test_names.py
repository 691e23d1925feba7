"""The qualified names in the prose and the tables of the C++ pages exist, as they are written."""

import re

import pytest

from opusgen.harness import CompileError
from tests.support.kernels import build_kernels
from tests.support.pages import inline_code
from tests.support.paths import ROOT

HEADERS = "".join(f"#include <opus/{name}.hpp>\n" for name in ("convert", "matrix", "ptx", "tile", "wave"))
PAGES = sorted({*ROOT.glob("docs/api-*.md"), *ROOT.glob("docs/tile-*.md")})

# These stand for a type of the reader's, or belong to another library.
PLACEHOLDERS = {"W", "a", "b", "c", "gemm", "instruction", "layout", "product", "MfmaSelector"}


def unknown_names(page, names):
    scope = "opus::tiles" if "tile" in page else "opus"
    uses = "".join(f"__device__ void use_{number}() {{ (void){name}; }}\n" for number, name in enumerate(names))
    try:
        build_kernels(f"{HEADERS}namespace {scope} {{\n{uses}}}", "gfx1250", flags=["-ferror-limit=0"])
    except CompileError as error:
        # A type, a template or an overloaded function is no expression, but it does exist.
        return [message for message in error.messages if re.search("undeclared identifier|no member named", message)]
    return []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_names_exist(page):
    names = set(re.findall(r"(?<![\w:>])\w+(?:::\w+)+", " ".join(inline_code(page))))
    assert unknown_names(page.name, sorted(name for name in names if name.split("::")[0] not in PLACEHOLDERS)) == []


def test_a_name_without_its_namespace_is_found():
    assert len(unknown_names("api-wave.md", ["scope::device", "wave::scope::device", "wave::scope::chip"])) == 2
