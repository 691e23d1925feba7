"""Formats a kernel's printf. Its arguments come as 64-bit words, and its strings padded to whole words."""

import ctypes
import re
import struct

from opusgen.emulator.faults import Refusal

_CONVERSION = re.compile(
    rb"%(?P<flags>[-+ #0']*)(?P<width>\*|\d*)(?:\.(?P<precision>\*|\d*))?(?P<length>hh|h|ll|[ljztL]?)"
    rb"(?P<letter>[diouxXcfFeEgGaAspn%])"
)
_WIDEST_FIELD = 1 << 16

_snprintf = ctypes.CDLL(None).snprintf
_snprintf.argtypes = (ctypes.c_char_p, ctypes.c_size_t, ctypes.c_char_p)


class Words:
    """Reads a message from its start. EOFError tells that it has run out."""

    def __init__(self, data: bytes) -> None:
        self._data = data
        self._at = 0

    def number(self, code: str) -> int | float:
        """The next word, read as this type of the `struct` module."""
        if self._at + 8 > len(self._data):
            raise EOFError
        self._at += 8
        value: int | float = struct.unpack_from(f"<{code}", self._data, self._at - 8)[0]
        return value

    def string(self) -> bytes:
        """The next string, without its terminator."""
        if (end := self._data.find(b"\0", self._at)) < 0:
            raise EOFError
        text, self._at = self._data[self._at : end], end // 8 * 8 + 8
        return text


def format_message(form: bytes, arguments: Words) -> bytes:
    """What C's printf gives. A conversion that has no argument left stays as it is written."""

    def convert(found: re.Match[bytes]) -> bytes:
        try:
            return _convert(found, arguments)
        except EOFError:
            return found[0]

    return _CONVERSION.sub(convert, form)


def _convert(found: re.Match[bytes], arguments: Words) -> bytes:
    letter, length = found["letter"], found["length"]
    if letter == b"%":
        return letter
    width, precision = (
        -1 if text is None else int(arguments.number("i")) if text == b"*" else int(text[:10] or 0)
        for text in (found["width"], found["precision"])
    )
    if max(abs(width), precision) > _WIDEST_FIELD:
        raise Refusal(f"printf fields of over {_WIDEST_FIELD} characters")
    value: object
    if letter == b"s":
        length, value = b"", arguments.string()
    elif letter in b"fFeEgGaA":
        length, value = b"", ctypes.c_double(arguments.number("d"))
    elif letter in b"pn":
        length, value = b"", ctypes.c_void_p(int(arguments.number("Q")))
    elif letter == b"c" or length in (b"", b"h", b"hh"):
        length, value = length * (letter != b"c"), int(arguments.number("i"))
    else:
        length, value = b"ll", ctypes.c_longlong(int(arguments.number("q")))
    if letter == b"n":  # HIP takes its argument and stores nothing
        return b""
    call = (b"%" + found["flags"] + b"*.*" + length + letter, width, precision, value)
    text = ctypes.create_string_buffer(_snprintf(None, 0, *call) + 1)
    _snprintf(text, len(text), *call)
    return text.raw[:-1]
