"""Reads uses.txt, and turns its uses into one translation unit with a line for each use in each context."""

import itertools
import re
from pathlib import Path
from typing import NamedTuple

from tests.cxx.drop_in.names import NAME

HERE = Path(__file__).parent
_CHOICE = re.compile(r"@\[(.*?)\]@")
_NEEDS_A_KERNEL = re.compile(r"\b(lane|in|out|lds)\b")
_CONTEXTS = {
    "file": "{declarations}",
    "device": "__device__ digest_t device_{n}(RUN_TIME) {{ {body} }}",
    "host": "digest_t host_{n}() {{ {body} }}",
    "constant": "constexpr digest_t constant_{n}() {{ {body} }} constexpr digest_t value_{n} = constant_{n}();",
    "attribute": "__global__ void __launch_bounds__(64 + constant_{n}() % 2) bounded_{n}();",
}


class Use(NamedTuple):
    n: int
    section: str
    setup: str
    text: str
    remark: str

    def __str__(self):
        return f"[{self.section}] {self.text}"

    def marked(self, word, arch):
        """Whether its remark starts with `word`, for this arch or for all."""
        match = re.match(rf"{word}(?: on ([\w ]+))?:", self.remark)
        return bool(match) and arch in (match[1] or arch).split()

    def words(self):
        return set(re.findall(NAME, f"{self.section} {self.setup} {self.text}"))

    def contexts(self):
        contexts = ["device"]
        if not _NEEDS_A_KERNEL.search(self.setup + self.text):
            contexts += ["host", "constant", "attribute"][: 2 if self.remark.startswith("not in attributes") else 3]
        return ["file"] * (";;" in self.text) + contexts

    def code(self, context):
        declarations, _, text = self.text.rpartition(";;")
        statements, _, result = text.rpartition("; => ")
        body = f"{self.setup} {statements}; return digest(({result}));"
        return _CONTEXTS[context].format(n=self.n, body=body, declarations=f"{declarations};")


def read_uses(aliases):
    """The uses in uses.txt, and one for each of these type aliases."""
    rows, section, setups = [("aliases", "", f"type<{alias}>", "") for alias in aliases], "", [""]
    for line in (HERE / "uses.txt").read_text().replace("\\\n", "").splitlines():
        if header := re.match(r"\[([\w ]+)\](.*)", line):
            section, setups = header[1], _expanded(header[2])
        elif line and not line.startswith("#"):
            text, _, remark = line.partition(" // ")
            rows += [(section, setup, one.strip(), remark) for setup in setups for one in _expanded(text)]
    return [Use(n, *row) for n, row in enumerate(rows)]


def _expanded(text):
    """The text once for each combination of its choices. @1 repeats the first choice."""
    pieces = _CHOICE.split(text)
    choices = [piece.split(" | ") if i % 2 else [piece] for i, piece in enumerate(pieces)]
    return ["".join(one).replace("@1", "".join(one[1:2])) for one in itertools.product(*choices)]


def source_of(lines):
    """Line i + 1 of the file `uses` is lines[i]."""
    return f'{(HERE / "prelude.hpp").read_text()}#line 1 "uses"\n' + "\n".join(lines)
