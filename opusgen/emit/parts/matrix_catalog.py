"""Every matrix row for matrix.hpp, with the modifiers and the rules for scales."""

from collections.abc import Iterator, Sequence
from typing import Any

from opusgen.emit import matrix_calls, matrix_rows
from opusgen.emit.matrix_rows import one_of
from opusgen.model import Arch, Model


def context(model: Model, archs: Sequence[Arch]) -> dict[str, Any]:
    """What matrix_catalog.hpp.j2 lists. opus.hpp already has the calls of the dense rows."""
    not_dense = [row for row in matrix_calls.rows_of(model, archs) if not matrix_rows.is_dense(row)]
    return {
        **matrix_rows.context(model, model.matrix.instructions, brief=False),
        **matrix_calls.context(model, not_dense),
        "dtypes": {dtype.name: dtype.cxx for dtype in matrix_rows.dtypes_of(model)} | {"reduced": "reduced_fp32"},
        "scale_rules": dict(_scale_rules(model)),
        "modifiers": list(_modifiers(model)),
    }


def _scale_rules(model: Model) -> Iterator[tuple[str, str]]:
    """Each `scale_rule` of cxx/matrix/catalog.hpp, and the same in words."""
    for name, row in model.matrix.types.items():
        for dtype, served in row.only_for.items():
            words = f"{dtype} scales are only for {' and '.join(served)} operands"
            if dtype in row.dtypes:
                yield f".scales = {name}, .dtype = {dtype}, .only_for = {one_of(served)}", words
        if row.alike_for:
            words = f"two {' or '.join(row.alike_for)} operands need scales of one type"
            yield f".scales = {name}, .alike_for = {one_of(row.alike_for)}", words


def _modifiers(model: Model) -> Iterator[dict[str, object]]:
    controls = model.matrix.controls
    for control in controls.values():
        # With the operands swapped, a control of A becomes its namesake for B. Without one it has no meaning.
        stem, _, side = control.name.rpartition("_")
        other = {"a": f"{stem}_b", "b": f"{stem}_a"}.get(side, control.name)
        swapped = controls[other].field if other in controls else "out_of_range"
        given = ("template <typename T> ", "impl::mma::type_of<T>") if control.picks else ("template <int n> ", "n")
        for name, fixed in control.names.items():
            head, value = given if fixed is None else ("", fixed)
            yield {"name": name, "head": head, "value": value, "swapped": swapped, "control": control}
