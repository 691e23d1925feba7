"""A JSON Schema of a table file, from the same declarations that `decode` reads.

It requires no field of a row, since a group or the tables below an overlay may state it.
"""

from collections.abc import Sequence
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import msgspec

from opusgen.spec.overlays import DELETE
from opusgen.spec.tables import FORMAT, SECTIONS
from opusgen.spec.types import Record, Scalar

Schema = dict[str, Any]

_PLAIN: dict[type, Schema] = {
    str: {"type": ["string", "number", "boolean"]},  # an editor reads `63` or `no` by its own rules
    int: {"type": "integer"},
    float: {"type": "number"},
    bool: {"type": "boolean"},
    NoneType: {"type": "null"},
}


def json_schema(features: Sequence[str] = ()) -> Schema:
    """`features` are offered for completion. A file may declare more, so they bind nothing."""
    definitions = {name: _record(row_type, features) for name, row_type in SECTIONS.items()}
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "opusgen table",
        "type": "object",
        "required": ["format"],
        "additionalProperties": False,
        "properties": {"format": {"const": FORMAT}} | {name: _section(name, definitions[name]) for name in definitions},
        "definitions": definitions,
    }


def _section(name: str, row: Schema) -> Schema:
    rows = {
        "type": ["object", "null"],
        "propertyNames": {"pattern": SECTIONS[name].name_pattern},
        "additionalProperties": {"if": {"const": DELETE}, "else": {"$ref": f"#/definitions/{name}"}},
    }
    shared = {field: {"$ref": f"#/definitions/{name}/properties/{field}"} for field in row["properties"]}
    group = {
        "type": "object",
        "required": ["rows"],
        "additionalProperties": False,
        "properties": shared | {"rows": rows},
        "patternProperties": row["patternProperties"],
    }
    return {"description": row["description"], "anyOf": [rows, {"type": "array", "items": group}]}


def _record(record_type: type[Record], features: Sequence[str] = ()) -> Schema:
    properties = {field.encode_name: _schema(field.type) for field in msgspec.structs.fields(record_type)}
    for name in properties.keys() & {"needs", *record_type.opposed_lists} if features else ():
        properties[name]["anyOf"][0]["items"]["examples"] = list(features)
    described = {"description": _summary(record_type), "type": ["object", "null"]}
    extended = {rf"^({'|'.join(properties)})\+$": {"description": "changes only what it names"}}
    return described | {"additionalProperties": False, "properties": properties, "patternProperties": extended}


def _summary(declared: type) -> str:
    return " ".join((declared.__doc__ or "").split())


def _schema(declared: Any) -> Schema:
    origin, arguments = get_origin(declared), get_args(declared)
    if origin is Annotated:
        return _constrained(_schema(arguments[0]), arguments[1])
    if origin in (Union, UnionType):
        return {"anyOf": list(map(_schema, arguments))}
    if origin is Literal:
        return {"enum": list(arguments)}
    if origin is tuple:
        return {"anyOf": [{"type": "array", "items": _schema(arguments[0])}, _schema(arguments[0]), _schema(NoneType)]}
    if origin is dict:
        key = _schema(arguments[0])
        names = {"pattern": key.get("pattern") or "|".join(f"^{one}$" for one in key.get("enum", [r"\d+"]))}
        entry = {"if": {"const": DELETE}, "else": _schema(arguments[1])}
        return {"type": ["object", "null"], "propertyNames": names, "additionalProperties": entry}
    if issubclass(declared, Record):
        return _record(declared)
    if issubclass(declared, Scalar):
        return {"description": _summary(declared), "type": ["string", "integer"], "pattern": declared.pattern}
    return dict(_PLAIN[declared])


def _constrained(schema: Schema, meta: msgspec.Meta) -> Schema:
    bounds = {"description": meta.description, "pattern": meta.pattern, "minimum": meta.ge, "maximum": meta.le}
    bounds |= {"minItems": meta.min_length, "maxItems": meta.max_length}
    return schema | {key: value for key, value in bounds.items() if value is not None}
