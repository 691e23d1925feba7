"""Reads nodes as their declared types, so `no`, `010` and `31:16` mean what the column says."""

import functools
import re
from collections.abc import Callable
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import msgspec

from opusgen.errors import unknown
from opusgen.spec.nodes import Node, items
from opusgen.spec.problems import Location, Problems
from opusgen.spec.types import Record, Scalar

Decoder = Callable[[Node, Problems], Any]

INVALID: Any = object()
"""What a decoder returns once it has reported a problem."""

_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_SHOWN_CHARACTERS = 60
_LONGEST_NUMBER = 80


@functools.cache
def decoder(declared: Any) -> Decoder:
    """The function that reads a node as this type, or reports why it cannot and returns `INVALID`."""
    origin, arguments = get_origin(declared), get_args(declared)
    if origin is Annotated:
        return _constrained(declared, *arguments[:2])
    if origin in (Union, UnionType):
        return _union(arguments)
    if origin is Literal:
        return _scalar(functools.partial(_choose, {str(choice): choice for choice in arguments}))
    if origin is tuple:
        return _sequence(arguments[0])
    if origin is dict:
        return _mapping(*arguments)
    if issubclass(declared, Record):
        return _record(declared)
    if issubclass(declared, Scalar):
        return _scalar(declared.parse)
    return _scalar({str: _text, int: _integer, float: _real, bool: _boolean}[declared])


def describe(node: Node) -> str:
    """The value as a message shows it."""
    if isinstance(node.value, str):
        return repr(node.value[:_SHOWN_CHARACTERS] + "..." * (len(node.value) > _SHOWN_CHARACTERS))
    return "nothing" if node.value is None else "a list" if isinstance(node.value, list) else "a mapping"


def _refuse(problems: Problems, at: Location, message: str) -> Any:
    problems.add(at, message)
    return INVALID


def _text(text: str) -> str:
    return " ".join(text.split())


def _integer(text: str) -> int:
    if len(text) > _LONGEST_NUMBER:
        raise ValueError("no table needs so long a number")
    try:
        return int(text, 0 if text[:2].lower() in ("0x", "0b") else 10)
    except ValueError:
        raise ValueError("write a whole number, such as 65536 or 0x10000") from None


def _real(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise ValueError("write a number, such as 0.5") from None


def _boolean(text: str) -> bool:
    if text.lower() not in _BOOLEANS:
        raise ValueError("write true or false")
    return _BOOLEANS[text.lower()]


def _choose(choices: dict[str, Any], text: str) -> Any:
    if text not in choices:
        raise ValueError(f"choose from {', '.join(choices)}")
    return choices[text]


def _scalar(read: Callable[[str], Any]) -> Decoder:
    def decode(node: Node, problems: Problems) -> Any:
        if not isinstance(node.value, str):
            return _refuse(problems, node.at, f"expected one value, found {describe(node)}")
        try:
            return read(node.value.strip())
        except ValueError as error:
            return _refuse(problems, node.at, f"bad value {describe(node)}; {error}")

    return decode


def _constrained(declared: Any, base: Any, meta: msgspec.Meta) -> Decoder:
    decode_base = decoder(base)
    # msgspec works out the type anew at each call, and a column repeats few values.
    check = functools.partial(msgspec.convert, type=declared)
    check_plain = functools.lru_cache(maxsize=1024)(check)

    def decode(node: Node, problems: Problems) -> Any:
        value = decode_base(node, problems)
        try:
            if isinstance(value, (str, int)):
                check_plain(value)
            elif value is not INVALID and not isinstance(value, Scalar | Record):
                check(value)
        except msgspec.ValidationError as error:
            wanted = f"expected {meta.description}" if meta.pattern and meta.description else str(error).lower()
            return _refuse(problems, node.at, f"bad value {describe(node)}; {wanted}")
        return value

    return decode


def _node_kind(declared: Any) -> type:
    base = get_args(declared)[0] if get_origin(declared) is Annotated else declared
    if get_origin(base) is tuple:
        return list
    is_record = isinstance(base, type) and issubclass(base, Record)
    return dict if is_record or get_origin(base) is dict else NoneType if base is NoneType else str


def _union(options: tuple[Any, ...]) -> Decoder:
    """The node's form (nothing, value, list or mapping) picks the option, so each form may appear once."""
    decoders = {_node_kind(option): decoder(option) for option in options if option is not NoneType}
    first = next(iter(decoders.values()))
    optional = NoneType in options
    return lambda node, problems: (
        None if optional and node.value is None else decoders.get(type(node.value), first)(node, problems)
    )


def _sequence(item_type: Any) -> Decoder:
    decode_item = decoder(item_type)

    def decode(node: Node, problems: Problems) -> Any:
        values = tuple([decode_item(item, problems) for item in items(node)])
        return INVALID if INVALID in values else values

    return decode


def entries(node: Node, problems: Problems) -> dict[str, Node] | None:
    """The node as a mapping, or None after reporting that it is not one."""
    if isinstance(node.value, dict) or node.value is None:
        return node.value or {}
    problems.add(node.at, f"expected 'name: value' pairs, found {describe(node)}")
    return None


def _mapping(key_type: Any, value_type: Any) -> Decoder:
    decode_key, decode_value = decoder(key_type), decoder(value_type)

    def decode(node: Node, problems: Problems) -> Any:
        if (found := entries(node, problems)) is None:
            return INVALID
        keys = [decode_key(Node(key, item.key_at, item.key_at), problems) for key, item in found.items()]
        values = [decode_value(item, problems) for item in found.values()]
        return INVALID if INVALID in keys or INVALID in values else dict(zip(keys, values, strict=True))

    return decode


def _record(record_type: type[Record]) -> Decoder:
    fields = msgspec.structs.fields(record_type)
    decoders = {field.encode_name: (field.name, decoder(field.type)) for field in fields}
    required = {field.encode_name for field in fields if field.required}

    def decode(node: Node, problems: Problems) -> Any:
        if (found := entries(node, problems)) is None:
            return INVALID
        values = {}
        for key, item in found.items():
            if key in decoders:
                name, decode_field = decoders[key]
                values[name] = decode_field(item, problems)
            else:
                problems.add(item.key_at, _unknown_field(key, list(decoders)))
        if len(values) < len(found):
            return INVALID  # a misspelt field would be reported again as missing
        if missing := required - found.keys():
            return _refuse(problems, node.key_at, f"this row lacks {', '.join(sorted(missing))}; add that")
        return INVALID if INVALID in values.values() else record_type(**values)

    return decode


def _unknown_field(key: str, fields: list[str]) -> str:
    if re.match(r"\w+:\S", key):
        return f"unknown field '{key}'; put a space after the colon"
    return unknown("field", key, fields)
