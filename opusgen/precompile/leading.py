"""Reads the includes at the top of a source, with the definitions and conditions among them."""

import re
from typing import NamedTuple

_BOM = "\xef\xbb\xbf"
_BLOCK_COMMENT = r"/\*(?:[^*]|\*(?![/\\]))*+\*/"
_LINE_COMMENT = r"//(?:[^\r\n\\]|\\(?![ \t]*[\r\n]))*+"
_BLANK_LINE = re.compile(rf"(?:[ \t]|{_BLOCK_COMMENT})*+(?:{_LINE_COMMENT})?\r?\n")
_LITERAL = r""""(?:[^"\\\r\n]|\\[^\r\n])*+"|'(?:[^'\\\r\n]|\\[^\r\n])*+'"""
_INCLUDE = rf"""(include)[ \t]*+(<[^>\r\n\\]++>|"[^"\r\n\\]++")(?:[ \t]|{_BLOCK_COMMENT})*+"""
_OTHER = (
    r"(define|undef|error|if|ifdef|ifndef|elif|else|endif)\b"
    rf"""(?:[^"'/\\\r\n]|(?<!R)(?:{_LITERAL})|{_BLOCK_COMMENT}|/(?![/*\\])|\\\r?\n)*+"""
)
_DIRECTIVE = re.compile(rf"([ \t]*#[ \t]*(?:{_INCLUDE}|{_OTHER}))(?:{_LINE_COMMENT})?\r?\n")
# Each would mean something else in another file, or is a trigraph.
_DEPENDS_ON_PLACE = re.compile(r"__(?:LINE|FILE|FILE_NAME|BASE_FILE|DATE|TIME|TIMESTAMP)__|_Pragma|\?\?[=/]")
_LIBRARY_HEADER = re.compile(
    r"(?:hip|opus)/\w+\.h(?:pp)?|(?:assert|float|inttypes|limits|math|std[a-z]+|string|time|unistd)\.h|[a-z_]+"
    r"|__clang_hip_runtime_wrapper\.h|/.*/opusgen/harness/\w+\.hpp"
)


class Passage(NamedTuple):
    """Directives that end with an include, or with the `#endif` of a condition that holds one.

    `text` has a character for each byte, and no blank lines or lines of comment, so that many sources share it. `lines`
    has the source's number for each of its lines, and `end` is the offset of what follows it there.
    """

    text: str
    lines: tuple[int, ...]
    headers: tuple[str, ...]
    end: int

    @property
    def is_library(self) -> bool:
        """Whether it includes only HIP, opus and the standard library."""
        return all(is_library_header(header[1:-1]) for header in self.headers)


def is_library_header(name: str) -> bool:
    """Whether this is how a header of HIP, opus or the standard library is included."""
    return bool(_LIBRARY_HEADER.fullmatch(name))


def leading_passages(source: bytes) -> list[Passage]:
    """The passages before the first line that is anything else, or that is written in an unusual way."""
    text = source.decode("latin-1")
    at, line, depth = len(_BOM) * text.startswith(_BOM), 1, 0
    passages: list[Passage] = []
    directives: list[str] = []
    lines: list[int] = []
    headers: list[str] = []
    while found := _BLANK_LINE.match(text, at) or _DIRECTIVE.match(text, at):
        if "??/" in found[0] or "\r" in found[0].replace("\r\n", ""):
            break
        if found.re is _DIRECTIVE:
            directive, _, header, name = found.groups()
            depth += (name in ("if", "ifdef", "ifndef")) - (name == "endif")
            if depth < 0 or _DEPENDS_ON_PLACE.search(directive):
                break
            directives.append(f"{directive.rstrip(' ')}\n")
            lines += range(line, line + directive.count("\n") + 1)
            headers += [header] if header else []
            if headers and not depth:
                passages.append(Passage("".join(directives), tuple(lines), tuple(headers), found.end()))
                directives, lines, headers = [], [], []
        at, line = found.end(), line + found[0].count("\n")
    return passages


def joined(passages: list[Passage]) -> Passage:
    """Consecutive passages as one."""
    lines = tuple(line for passage in passages for line in passage.lines)
    headers = tuple(header for passage in passages for header in passage.headers)
    return Passage("".join(passage.text for passage in passages), lines, headers, passages[-1].end if passages else 0)
