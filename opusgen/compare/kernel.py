"""What one kernel meets when it moves to another arch. The evidence is its machine code on both."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal

import msgspec

from opusgen.compare import profile as topics
from opusgen.compare.archs import Difference, diff_archs
from opusgen.compare.wording import sentence
from opusgen.emit.headers import include_dir
from opusgen.grouping import grouped
from opusgen.harness import CompileError, build
from opusgen.model import Arch, Model

Verdict = Literal["fails", "meaning", "software", "replaced", "changed", "unchecked"]
Listing = list[tuple[str, str]]
"""Each instruction's source line and text."""

_FP8_FLAVOURS = frozenset({"fp8_fnuz", "fp8_ocp"})
_CROSSING_LANES = (
    "*_dpp",
    "ds_*permute*",
    "ds_swizzle*",
    "v_permlane*",
    "v_readlane*",
    "v_mbcnt*",
    "v_*mma*",
    "v_*mfma*",
)
_SCHEDULING = ("s_nop", "s_wait*", "s_delay*", "s_clause")
# The header encodes these for each arch, so only a kernel that does it by hand is affected.
_BY_HAND = {
    topics.WAITS: r"__builtin_amdgcn_s_waitcnt|\"[^\"]*\bs_waitcnt",
    topics.DESCRIPTORS: r"_amdgcn_make_buffer_rsrc|llvm\.amdgcn\.(raw|struct)\.buffer|\"[^\"]*\bbuffer_(load|store)",
}
_DIAGNOSTIC = re.compile(r"^(?! *\d* \|)(?:(.+?):(\d+):\d+: )?.*?\b(error|note): (.*)", re.MULTILINE)


class Finding(msgspec.Struct, frozen=True):
    """What a kernel meets on the new arch, and at which of its lines."""

    verdict: Verdict
    message: str
    lines: tuple[str, ...] = ()


class _Kernel:
    def __init__(self, model: Model, source: Path, specs: Sequence[Path], flags: Sequence[str], cxx: str | None):
        self.model, self.source = model, source
        self._specs, self._flags, self._cxx = specs, flags, cxx

    def listing(self, arch: Arch, flipped: frozenset[str] = frozenset()) -> Listing:
        """The code for `arch`, on a header that takes it to have the opposite of the features `flipped`."""
        include = None
        if flipped:
            archs = {**self.model.archs, arch.name: msgspec.structs.replace(arch, features=arch.features ^ flipped)}
            include = include_dir(msgspec.structs.replace(self.model, archs=archs), [arch])
        code = build(self.source, arch.name, flags=self._flags, cxx=self._cxx, specs=self._specs, include=include).code
        lines = ((code.source_line(address), instruction) for address, instruction in code.instructions.items())
        return [(_place(*line) if line else "", instruction.text) for line, instruction in lines]


def diff_kernel(
    model: Model,
    old: Arch,
    new: Arch,
    source: Path,
    *,
    specs: Sequence[Path] = (),
    flags: Sequence[str] = (),
    cxx: str | None = None,
) -> list[Finding]:
    """`source` must build for `old`. `model` is the one that `specs` give."""
    kernel, differences = _Kernel(model, source, specs, flags, cxx), diff_archs(model, old, new)
    before = kernel.listing(old)
    try:
        after = kernel.listing(new)
    except CompileError as error:
        after, findings = [], list(_failures(error))
    else:
        findings = list(_substitutions(differences, before, after, topics.profile(model, new)))
    findings += _silent_changes(kernel, old, [one for one in differences if one.silent], before, after)
    for one in differences:
        if not one.silent and one.aspect in ("cycles", "modifiers") and (lines := _lines(before, one.instructions)):
            findings.append(Finding("changed", sentence(one), lines))
    return findings


def _place(file: str, line: int | str) -> str:
    path = Path(file).absolute()
    in_header = path.parent.name == "opus"
    return "" if in_header else f"{path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path}:{line}"


def _matches(text: str, patterns: Iterable[str]) -> bool:
    mnemonic = re.sub(r"_e(32|64)$", "", text.partition(" ")[0])
    return any(fnmatchcase(text if " " in pattern else mnemonic, pattern) for pattern in patterns)


def _in_order(lines: Iterable[str]) -> tuple[str, ...]:
    """An instruction of no known line counts only where no other has one."""
    found = set(lines)
    known = sorted(filter(None, found), key=lambda line: (line.rpartition(":")[0], int(line.rpartition(":")[2])))
    return tuple(known) or ("unknown line",) * bool(found)


def _lines(listing: Listing, patterns: Sequence[str]) -> tuple[str, ...]:
    return _in_order(line for line, text in listing if _matches(text, patterns)) if patterns else ()


def _failures(error: CompileError) -> Iterator[Finding]:
    """Each error, at the first line outside the headers that it or its notes name."""
    errors: list[tuple[str, list[str]]] = []
    for file, line, kind, message in _DIAGNOSTIC.findall(error.diagnostics):
        if kind == "error":
            errors.append((re.sub(r"^static assertion failed(?: due to requirement '.*?')?: ", "", message), []))
        if errors and file and (place := _place(file, line)):
            errors[-1][1].append(place)
    for message, alike in grouped(errors or [(str(error), [])], lambda found: found[0]).items():
        yield Finding("fails", message, _in_order(place for _, places in alike for place in places[:1]))


def _substitutions(
    differences: Sequence[Difference], before: Listing, after: Listing, offered: Sequence[topics.Entry]
) -> Iterator[Finding]:
    """The kernel still builds, so whatever lost instruction it used has been replaced."""
    for lost in (one for one in differences if one.kind == "lost" and not one.silent):
        if not (lines := _lines(before, lost.instructions)):
            continue
        kin = [p for entry in offered if _does_the_job(entry, lost) for p in entry.instructions]
        used, instead = _mnemonics(before, lost.instructions, lines), _mnemonics(after, kin, lines)
        if instead:
            yield Finding("replaced", f"{used} -> {instead}", lines)
        else:
            yield Finding("software", f"{used} ({lost.about or lost.name}) becomes plainer instructions", lines)


def _does_the_job(entry: topics.Entry, lost: Difference) -> bool:
    return entry.api == lost.api or entry.topic == lost.topic in (topics.MATRIX, topics.LANES)


def _mnemonics(listing: Listing, patterns: Sequence[str], lines: Sequence[str]) -> str:
    found = (text for line, text in listing if (line or "unknown line") in lines and _matches(text, patterns))
    return ", ".join(dict.fromkeys(text.partition(" ")[0] for text in found))


def _silent_changes(
    kernel: _Kernel, old: Arch, differences: Sequence[Difference], before: Listing, after: Listing
) -> Iterator[Finding]:
    header = (include_dir(kernel.model, [old]) / "opus").glob("*.hpp")
    tested = set(re.findall(r"(?<!#define )\bOPUS_HAS_\w+", "".join(path.read_text("utf-8") for path in header)))
    for _, alike in grouped(differences, _cause).items():
        first = alike[0]
        if first.topic == topics.DTYPES:
            users = _instructions_on(kernel.model, {one.name for one in alike})
            lines = _lines(before + after, users) + _altered(before, kernel.listing(old, _FP8_FLAVOURS))
        elif first.topic == topics.TARGET:
            lines = _lines(before, _CROSSING_LANES) or ("any line that assumes the number of lanes",)
        elif first.topic in _BY_HAND:
            text = kernel.source.read_text("utf-8", errors="replace").splitlines()
            found = (n for n, line in enumerate(text, 1) if re.search(_BY_HAND[first.topic], line.partition("//")[0]))
            lines = tuple(_place(str(kernel.source), number) for number in found)
        elif first.instructions:
            lines = _lines(before, first.instructions)
        elif first.api in tested:
            lines = _altered(before, kernel.listing(old, frozenset([first.name])))
        else:
            yield Finding("unchecked", sentence(first))
            continue
        if lines:
            merged = _in_order(line for line in lines if line[-1].isdigit()) or lines[:1]
            yield Finding("meaning", "; ".join(map(sentence, alike)), merged)


def _cause(difference: Difference) -> tuple[str, str]:
    return difference.topic, "" if difference.topic in (topics.DTYPES, *_BY_HAND) else difference.name


def _instructions_on(model: Model, dtypes: set[str]) -> list[str]:
    matrix = (row for row in model.matrix.instructions if dtypes & {*row.a.dtypes, *row.b.dtypes})
    converts = (row for row in model.conversions.values() if dtypes & {row.source.name, row.result.name})
    return [*(mnemonic for row in matrix for mnemonic in row.mnemonics), *(row.mnemonic for row in converts)]


def _altered(one: Listing, other: Listing) -> tuple[str, ...]:
    """The lines whose instructions differ in more than registers and scheduling."""
    first, second = (
        Counter((line, re.sub(r"\b[vsa](\d+|\[\d+:\d+\])", "", t)) for line, t in side if not _matches(t, _SCHEDULING))
        for side in (one, other)
    )
    return _in_order(line for line, _ in (first - second) + (second - first))
