"""Gathers the rows of every file, with each later folder laid over the earlier ones."""

import hashlib
import os
import re
from collections.abc import Iterator, KeysView, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from opusgen.errors import OpusgenError, unknown
from opusgen.spec import hazard_records, matrix_records, measured_records, nodes, ordering_records, records
from opusgen.spec.decode import INVALID, decoder, describe, entries
from opusgen.spec.nodes import Node
from opusgen.spec.overlays import DELETE, deletes, laid_over, replaced
from opusgen.spec.problems import Location, Problems
from opusgen.spec.types import R, Record, Row

FORMAT = 1

Layer = Mapping[str, bytes]
"""A folder of tables: each file's name, as messages show it, and its content."""


Specs = str | Path | Sequence[str | Path]
"""One file or folder of tables, or several."""

SECTIONS: dict[str, type[Record]] = {
    "features": records.FeatureRow,
    "archs": records.ArchRow,
    "bare_conversions": records.BareConversionRow,
    "codes": records.CodesRow,
    "compiler_gates": records.CompilerGateRow,
    "conversions": records.ConversionRow,
    "descriptors": records.DescriptorRow,
    "dtypes": records.DtypeRow,
    "flavoured_dtypes": records.FlavouredDtypeRow,
    "dpp_controls": records.DppControlRow,
    "lane_exchanges": records.LaneExchangeRow,
    "layouts": matrix_records.LayoutRow,
    "lds_phases": measured_records.LdsPhaseRow,
    "matrix": matrix_records.MatrixRow,
    "matrix_calls": matrix_records.CallRow,
    "matrix_controls": matrix_records.ControlRow,
    "matrix_types": matrix_records.MatrixTypeRow,
    "memory": records.MemoryRow,
    "memory_models": ordering_records.MemoryModelRow,
    "roundings": measured_records.RoundingRow,
    "transposes": records.TransposeRow,
    "wait_families": records.WaitFamilyRow,
    "instruction_classes": hazard_records.InstructionClassRow,
    "wait_states": hazard_records.WaitStateRow,
}


# The first release kept the facts of these files in its code, so a copy of its tables lacks them.
_ADDED_FILES = ("bare_conversions.yaml", "codes.yaml", "descriptors/hardware_id.yaml", "matrix/controls.yaml")


def builtin_folder() -> Path:
    """Where the built-in tables are: in OPUSGEN_TABLES, in a checkout's specs/, or in the package."""
    return Path(os.environ.get("OPUSGEN_TABLES") or _own_folder())


def as_base(layer: Layer) -> list[Layer]:
    """A whole set of tables, above the files that it is too old to have."""
    missing = [name for name in _ADDED_FILES if not any(f"/{file}".endswith(f"/{name}") for file in layer)]
    return [*(read_layer(_own_folder() / name) for name in missing), layer]


def _own_folder() -> Path:
    package = Path(__file__).resolve().parents[1]
    # An editable install keeps a stale copy inside the package, so a checkout's own tables come first.
    in_checkout = (package.parent / "pyproject.toml").is_file() and (package.parent / "specs").is_dir()
    return (package.parent if in_checkout else package) / "specs"


def is_table(path: str) -> bool:
    """Whether a path, relative to its folder, is a table and not a hidden file such as an editor's."""
    return path.lower().endswith((".yaml", ".yml")) and "/." not in f"/{path}"


def read_layer(source: Path) -> Layer:
    """Read one file, or every table below a folder."""
    here = Path.cwd()
    shown = source.relative_to(here) if source.is_relative_to(here) else source
    layer = {}
    try:
        for path in _tables_below(shown) if shown.is_dir() else [shown]:
            with path.open("rb") as file:
                layer[str(path)] = file.read(nodes.MAX_FILE_BYTES + 1)
    except OSError as error:
        raise OpusgenError(f"cannot read the tables: {error.filename or shown}: {error.strerror}") from None
    if not layer:
        raise OpusgenError(f"{source} holds no .yaml table; name a folder that does")
    return layer


def _tables_below(folder: Path) -> Iterator[Path]:
    """Unlike `rglob`, this does not pass over a folder that it cannot read."""
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.is_dir(follow_symlinks=False) and not entry.name.startswith("."):
            yield from _tables_below(folder / entry.name)
        elif is_table(entry.name) and not entry.is_dir():
            yield folder / entry.name


def read_layers(specs: Specs) -> list[Layer]:
    """A layer for each of `specs`."""
    return [read_layer(Path(one)) for one in ([specs] if isinstance(specs, str | Path) else specs)]


def digest_of(layers: Sequence[Layer]) -> str:
    """Differs with any file's name, content or turn."""
    return hashlib.sha256(msgspec.msgpack.encode(layers)).hexdigest()


class Tables:
    """Every section's rows by name. What is wrong with them gathers in `problems`."""

    def __init__(self, layers: Sequence[Layer]) -> None:
        self.problems = Problems()
        self.digest = digest_of(layers)
        self.complete = True
        """False if a file could not be read: its names are then missing, and no reference to them can be judged."""
        self.deleted: dict[tuple[str, str], Location] = {}
        """By section and name: where an overlay deletes a row."""
        self._nodes: dict[str, dict[str, Node]] = {section: {} for section in SECTIONS}
        for layer in layers:
            self._lay_over(layer)
        self._rows = {row_type: self._decoded(section) for section, row_type in SECTIONS.items()}

    def names(self, section: str) -> KeysView[str]:
        """Every row's name, bad rows included."""
        return self._nodes[section].keys()

    def rows(self, row_type: type[R]) -> dict[str, Row[R]]:
        """The rows of this type that are well formed, in table order."""
        return self._rows[row_type]

    def refers(self, section: str, name: str, at: Location) -> bool:
        """Whether `name` is a well-formed row of `section`. Reports it, unless that row's own fault is known."""
        if deletion := self.deleted.get((section, name)):
            self.problems.add(deletion, f"'{name}' is deleted, but {at} names it; keep it, or change that row too")
        elif self.complete and name not in self.names(section):
            self.problems.add(at, unknown(_kind(section), name, self.names(section)))
        return name in self.rows(SECTIONS[section])

    def blame(self, row: Row[Any], *fields: str) -> Location:
        """The place of whichever of these fields was stated last, or else of the first."""
        stated = row.node.value if isinstance(row.node.value, dict) else {}
        return self.problems.latest(*[row.at(field) for field in fields if field in stated] or [row.at()])

    def features(self, row: Row[Any], field: str = "needs") -> frozenset[str]:
        """The features that a row's field lists. Reports the unknown ones."""
        names: tuple[str, ...] = getattr(row.record, field)
        for index, name in enumerate(names):
            self.refers("features", name, row.at(field, index))
        return frozenset(names)

    def _decoded(self, section: str) -> dict[str, Row[Any]]:
        decode = decoder(SECTIONS[section])
        rows = (Row(name, decode(node, self.problems), node) for name, node in self._nodes[section].items())
        return {row.name: row for row in rows if row.record is not INVALID}

    def _lay_over(self, layer: Layer) -> None:
        seen: dict[tuple[str, str], Node] = {}
        self.problems.start_layer(layer)
        for file, content in layer.items():
            self._shared_values = 0
            for section, body in self._sections_of(file, content).items():
                row_type, rows = SECTIONS[section], self._nodes[section]
                name_pattern = re.compile(row_type.name_pattern)
                for name, node in self._rows_of(body):
                    if not name_pattern.fullmatch(name):
                        self.problems.add(node.key_at, f"bad name {name!r}; it must match {name_pattern.pattern}")
                    elif (first := seen.setdefault((section, name), node)) is not node:
                        self.problems.add(node.key_at, f"'{name}' also stands at {first.key_at}; keep one")
                    elif isinstance(node.value, str) and not deletes(node):
                        self.problems.add(node.at, f"a row is 'name: value' pairs or '{DELETE}', not {describe(node)}")
                    elif not deletes(node):
                        rows[name] = laid_over(rows.get(name), node, name, row_type, self.problems)
                        self.deleted.pop((section, name), None)
                    elif rows.pop(name, None):
                        self.deleted[section, name] = node.key_at
                    elif self.complete:
                        self.problems.add(node.key_at, f"nothing to delete: {unknown(_kind(section), name, rows)}")

    def _sections_of(self, file: str, content: bytes) -> dict[str, Node]:
        from opusgen.spec.composer import parse  # imports yaml, which a model from the cache never needs

        document = parse(content, file, self.problems)
        found = None if document is None else entries(document, self.problems)
        if document is None or found is None or not self._format_is_known(document, found.get("format")):
            self.complete = False
            return {}
        for name in found.keys() - SECTIONS.keys() - {"format"}:
            self.problems.add(found[name].key_at, unknown("section", name, SECTIONS))
        return {name: body for name, body in found.items() if name in SECTIONS}

    def _format_is_known(self, document: Node, stated: Node | None) -> bool:
        if stated is None:
            self.problems.add(document.at, f"the file states no format; start it with 'format: {FORMAT}'")
        elif stated.value != str(FORMAT):
            message = (
                f"unknown format {describe(stated)}; this opusgen reads 'format: {FORMAT}', a newer one may read more"
            )
            self.problems.add(stated.at, message)
            return False
        return True

    def _rows_of(self, body: Node) -> Iterator[tuple[str, Node]]:
        """A section is rows by name, or a list of groups, whose other fields are shared by their `rows`."""
        if not isinstance(body.value, list):
            yield from (entries(body, self.problems) or {}).items()
            return
        for group in body.value:
            shared = dict(entries(group, self.problems) or {})
            if "rows" not in shared:
                self.problems.add(group.at, "a group needs 'rows:'; to list rows by name, drop the dashes")
                continue
            rows = entries(shared.pop("rows"), self.problems) or {}
            self._shared_values += len(rows) * sum(map(nodes.size, shared.values()))
            if self._shared_values > nodes.MAX_NODES:
                self.problems.add(group.at, f"groups hand their rows over {nodes.MAX_NODES} values; split the file")
                self.complete = False
                return
            for name, row in rows.items():
                yield name, replaced(group.holding(shared), row)


def _kind(section: str) -> str:
    return re.sub("(?<=ss)es$|s$", "", section).replace("_", " ")
