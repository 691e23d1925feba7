"""Checks the rows of the dtypes against their NumPy and C++ types."""

import re
from collections.abc import Mapping
from typing import Any

import msgspec

from opusgen.errors import unknown
from opusgen.model.dtypes import Dtype
from opusgen.model.resolve.cxx_names import check_name
from opusgen.model.resolve.foreign_types import NUMPY_FORMATS, Format, cxx_format, numpy_format
from opusgen.spec.problems import Location
from opusgen.spec.records import DtypeRow, FlavouredDtypeRow
from opusgen.spec.tables import Tables
from opusgen.spec.types import Row

# The software converts go through fp32, which must hold every value of a coded float.
_FP32_BIAS = 127
_TYPES_OF_THE_HEADER = ("index_t", "long_index_t", "size_t", "vector_t", "xf32_t", "tuple_element_t", "remove_cvref_t")
_MNEMONIC_TYPE = re.compile(r"(fp|bf|i|u)(\d+|8_ocp|8_fnuz)")


def resolve_dtypes(tables: Tables) -> dict[str, Dtype]:
    """The plain dtypes, and then those whose format depends on the arch."""
    rows = tables.rows(DtypeRow)
    dtypes = {name: dtype for name, row in rows.items() if (dtype := _plain(tables, row))}
    flavoured = tables.rows(FlavouredDtypeRow)
    dtypes |= {name: dtype for name, row in flavoured.items() if (dtype := _flavoured(tables, row, dtypes))}
    built_in = {dtype.stem for dtype in dtypes.values() if dtype.spellings}
    stems: dict[str, str] = {}
    owners: dict[str, tuple[str, Location]] = {}
    for name, dtype in dtypes.items():
        row = flavoured.get(name) or rows[name]
        check_name(tables.problems, dtype.cxx, row.at("stem"), _TYPES_OF_THE_HEADER)
        if (vector := re.fullmatch(r"(\w+)x\d+", dtype.stem)) and vector[1] in built_in:
            tables.problems.add(row.at("stem"), f"{dtype.cxx} is the name of a vector; give {name} another 'stem'")
        if (first := stems.setdefault(dtype.stem, name)) != name:
            at = tables.problems.latest(row.at("stem"), (flavoured.get(first) or rows[first]).at("stem"))
            tables.problems.add(at, f"{name} and {first} are both spelled {dtype.cxx}; give one another 'stem'")
        for spelling in dtype.spellings:
            first, place = owners.setdefault(spelling, (name, row.at("cxx")))
            # One gate may hand a type from one dtype to another.
            other = dtypes[first]
            takes_turns = other.gate == dtype.gate and other.spellings.index(spelling) != dtype.spellings.index(
                spelling
            )
            if first != name and not takes_turns:
                at = tables.problems.latest(row.at("cxx"), place)
                tables.problems.add(at, f"{name} and {first} are both {spelling}, which C++ cannot tell apart")
    return dtypes


def _plain(tables: Tables, row: Row[DtypeRow]) -> Dtype | None:
    record = row.record
    dtype = Dtype(
        name=row.name,
        kind=record.kind,
        bits=record.bits,
        signed=record.signed,
        exponent=record.exponent,
        bias=record.bias or max((1 << record.exponent) // 2 - 1, 0),
        specials=record.specials,
        numpy_name=record.numpy,
        stem=record.stem or row.name,
        spellings=record.cxx,
        gate=record.gate,
    )
    if record.gate:
        tables.refers("compiler_gates", record.gate, row.at("gate"))
    if mistake := _mistake(dtype):
        tables.problems.add(tables.blame(row, mistake[0], *Format._fields), f"{row.name} {mistake[1]}")
        return None
    _check_numpy(tables, row, dtype)
    _check_spellings(tables, row, dtype)
    return dtype


def _format(dtype: Dtype) -> Format:
    return Format(dtype.kind, dtype.bits, dtype.signed, dtype.exponent, dtype.bias, dtype.specials)


def _check_numpy(tables: Tables, row: Row[DtypeRow], dtype: Dtype) -> None:
    if dtype.numpy_name is None:
        return
    if theirs := numpy_format(dtype.numpy_name):
        _check_format(tables, row, "numpy", dtype.numpy_name, _format(dtype), theirs)
    else:
        tables.problems.add(row.at("numpy"), unknown("NumPy type", dtype.numpy_name, NUMPY_FORMATS))


def _check_spellings(tables: Tables, row: Row[Any], dtype: Dtype) -> None:
    for spelling in dtype.spellings:
        theirs = cxx_format(spelling)
        if theirs is None or spelling in ("char", "long", "unsigned long"):
            message = f"'{spelling}' is no built-in type with one format on every host; write one such as 'short'"
            tables.problems.add(row.at("cxx"), message)
        elif dtype.is_float and theirs.kind == "int":  # it only holds the code
            _check_format(tables, row, "cxx", spelling, _format(dtype), _format(dtype)._replace(bits=theirs.bits))
        else:
            _check_format(tables, row, "cxx", spelling, _format(dtype), theirs)


def _check_format(tables: Tables, row: Row[Any], column: str, name: str, ours: Format, theirs: Format) -> None:
    for field, our, their in zip(Format._fields, ours, theirs, strict=True):
        if our != their:
            message = f"{row.name} has '{field}: {str(our).lower()}', but {name} has {str(their).lower()}"
            tables.problems.add(tables.blame(row, field, column), f"{message}; correct '{field}' or '{column}'")
            return


def _mistake(dtype: Dtype) -> tuple[str, str] | None:
    """The first field that cannot be right, and why."""
    if (len(dtype.spellings) == 2) != bool(dtype.gate):
        return "cxx", "needs both a 'gate' and two spellings in 'cxx', or neither"
    if dtype.bits > 8 and not dtype.spellings:
        return "bits", f"has {dtype.bits} bits, but a type without 'cxx' holds at most 8"
    if not dtype.is_float:
        has_float_fields = dtype.exponent or dtype.bias or dtype.specials != "none"
        return ("kind", "is an int; drop 'exponent', 'bias' and 'specials'") if has_float_fields else None
    if dtype.exponent < 2 or dtype.mantissa < 0:
        return "exponent", f"has {dtype.exponent} exponent bits; give it 2 to {dtype.bits - dtype.signed}"
    if dtype.specials == "fnuz" and not dtype.signed:
        return "specials", "is unsigned, but fnuz puts NaN in the place of -0; write 'specials: nan'"
    if dtype.mantissa == 0 and (dtype.exponent, dtype.bias, dtype.specials) != (8, _FP32_BIAS, "nan"):
        return "exponent", "has no mantissa, which only e8m0's format may lack; give it fewer exponent bits"
    top = (dtype.max_code >> dtype.mantissa) - dtype.bias
    if dtype.bits <= 8 and dtype.mantissa and max(top, dtype.bias + dtype.mantissa) > _FP32_BIAS - 24:
        return "bias", f"reaches past 2^±{_FP32_BIAS - 24}, the range of the software converts; change its 'bias'"
    return None


def _flavoured(tables: Tables, row: Row[FlavouredDtypeRow], dtypes: dict[str, Dtype]) -> Dtype | None:
    record = row.record
    if row.name in dtypes:
        tables.problems.add(row.at(), f"'{row.name}' also stands in dtypes; keep one")
        return None
    tables.refers("dtypes", record.ocp, row.at("ocp"))
    tables.refers("dtypes", record.fnuz, row.at("fnuz"))
    ocp, fnuz = dtypes.get(record.ocp), dtypes.get(record.fnuz)
    if ocp is None or fnuz is None:
        return None
    if ocp.bits != fnuz.bits:
        tables.problems.add(row.at("fnuz"), f"{fnuz} and {ocp} differ in width; name two formats of one width")
        return None
    dtype = msgspec.structs.replace(ocp, name=row.name, stem=row.name, spellings=record.cxx, ocp=ocp, fnuz=fnuz)
    _check_spellings(tables, row, dtype)
    return dtype


def spelled_by(word: str) -> str:
    """The name of the type that mnemonics call `word`, as fp16 for f16."""
    return re.sub(r"^f(?=\d+$)", "fp", word)


def contradicts(word: str, dtype: Dtype, dtypes: Mapping[str, Dtype]) -> bool:
    """Whether a mnemonic's `word` rules the dtype out. A format that has no word of its own may borrow one as wide."""
    named = dtypes.get(spelled_by(word))
    if named is None or dtype in (named, named.ocp, named.fnuz):
        return False
    return dtype.bits != named.bits or bool(_MNEMONIC_TYPE.fullmatch(dtype.name))


def dtype_at(tables: Tables, dtypes: Mapping[str, Dtype], name: str, at: Location) -> Dtype | None:
    """The dtype that a field of another table's row names. Reports an unknown one."""
    if name not in dtypes and name not in tables.names("flavoured_dtypes"):
        tables.refers("flavoured_dtypes" if ("flavoured_dtypes", name) in tables.deleted else "dtypes", name, at)
    return dtypes.get(name)
