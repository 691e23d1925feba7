"""Rules that hold for all of opusgen's Python."""

import ast
import graphlib

import pytest

from tests.support.paths import ROOT


def modules(package):
    """Each module's syntax tree and its package, by its dotted name."""
    found = {}
    for path in sorted(package.rglob("*.py")):
        *folders, stem = path.relative_to(package.parent).with_suffix("").parts
        found[".".join(folders if stem == "__init__" else [*folders, stem])] = ast.parse(path.read_text()), folders
    return found


def imported(tree, folders, known):
    """Wherever the import stands: at the top, in a function or under TYPE_CHECKING."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            above = folders[: len(folders) + 1 - node.level] if node.level else []
            source = ".".join(filter(None, [*above, node.module]))
            yield from (name if (name := f"{source}.{alias.name}") in known else source for alias in node.names)


def import_circle(package):
    known = modules(package)
    graph = {name: known.keys() & set(imported(*module, known)) for name, module in known.items()}
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return error.args[1]
    return []


def undocumented(scope, name):
    """The public modules, classes, functions and methods without a docstring. Of overloads, one needs it."""
    documented = {}
    for node in scope.body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and not node.name.startswith("_"):
            documented[node.name] = documented.get(node.name) or ast.get_docstring(node)
            if isinstance(node, ast.ClassDef):
                yield from undocumented(node, f"{name}.{node.name}")
    if isinstance(scope, ast.Module) and not ast.get_docstring(scope):
        yield name
    yield from (f"{name}.{member}" for member, text in documented.items() if not text)


def test_there_is_no_import_circle():
    assert import_circle(ROOT / "opusgen") == []


def test_every_public_name_has_a_docstring():
    found = [each for name, (tree, _) in modules(ROOT / "opusgen").items() for each in undocumented(tree, name)]
    assert not found, "\n".join(found)


@pytest.mark.parametrize(
    "back", ["import top.a", "def f():\n    from top import a", "if TYPE_CHECKING:\n    from .a import A"]
)
def test_a_circle_is_found_however_it_is_written(back, tmp_path):
    (tmp_path / "top").mkdir()
    (tmp_path / "top/a.py").write_text("from top.b import B")
    (tmp_path / "top/b.py").write_text(back)
    assert set(import_circle(tmp_path / "top")) == {"top.a", "top.b"}


def test_a_missing_docstring_is_found():
    tree = ast.parse("class A:\n    'Has one.'\n    def f(): ...\n    def _g(): ...\ndef h(): ...")
    assert sorted(undocumented(tree, "m")) == ["m", "m.A.f", "m.h"]
