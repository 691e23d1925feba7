"""Asks clang's driver for the steps of a command, and runs them with precompiled headers put in."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from threading import Thread
from typing import NamedTuple

from opusgen import cache
from opusgen.errors import OpusgenError
from opusgen.precompile.inputs import with_files_renamed
from opusgen.precompile.layers import Layer, UnlistedError, has_crashed, layers_for, recurring
from opusgen.precompile.leading import leading_passages
from opusgen.precompile.passes import read_pass
from opusgen.processes import Finished, run_program

SWITCH = "OPUSGEN_PRECOMPILE"
"""The environment variable that turns precompiling off, if it is 0."""

_OBSTACLES = (OpusgenError, OSError, UnicodeError, UnlistedError)
_SMALLEST_CACHE = 256 << 20  # a few headers of HIP's size would push everything else out of a smaller one
_DRIVER = re.compile(r"hipcc(?:\.bin|\.pl)?|(?:amd)?clang(?:\+\+)?(?:-\d+)?")
# Under these, the driver does more than its steps show, or nothing is compiled, or a stream stands for a file.
_UNFIT = re.compile(
    r"-(?:v|E|MM?|###|MJ.*|gen-cdb.*|-?save-temps.*|time|fproc-.*|-version|-?help|-?print-.*|o-)?|.*/dev/(?:std|fd/).*"
)
_WORD = r'"((?:[^"\\]|\\.)*+)"'
_STEP = re.compile(rf"^(?: {_WORD})+\n", re.MULTILINE | re.DOTALL)
_BANNER = re.compile(
    r"^(?:.*clang version \d|Target:|Thread model:|InstalledDir:|Configuration file:|Build config:| \(in-process).*\n",
    re.MULTILINE,
)
_TALLY = re.compile(r"^(\d+) warnings? (generated.*\n)", re.MULTILINE)


class Outcome(NamedTuple):
    """What a command printed. `precompiled` are the files that it did not read again; they depend on `watched`.

    `plan` is what `plan_of` would give.
    """

    status: int
    stdout: str
    stderr: str
    precompiled: set[str]
    watched: set[str]
    plan: str


class _Top(NamedTuple):
    """The `layers` that stand for the top of a `source`, whose `text` they were chosen by."""

    source: str
    text: bytes
    layers: list[Layer]

    @property
    def mishap(self) -> str:
        """The name under which the cache notes that clang could not use them."""
        return f"{self.layers[-1].header.path} does not suit {self.source}"


def run_precompiled(
    command: Sequence[str], env: Mapping[str, str] | None = None, *, sparing: bool = False
) -> Outcome | None:
    """Run a command of hipcc or clang. On None, the caller must run it in the ordinary way.

    That is so wherever precompiling does not apply, and also if anything fails, so that errors are the compiler's own.
    A `sparing` run expects no edit, so it precompiles only what has been seen to recur.
    """
    is_wanted = os.environ.get(SWITCH) != "0" and cache.limit() >= _SMALLEST_CACHE
    own_words = (word for before, word in pairwise(command) if before != "-Xclang")
    if is_wanted and _is_driver(command[0]) and not any(map(_UNFIT.fullmatch, own_words)):
        with suppress(*_OBSTACLES), cache.scratch_folder() as scratch:
            return _run_steps(_plan(command, env, scratch), scratch, sparing)
    return None


def plan_of(command: Sequence[str], env: Mapping[str, str] | None = None) -> str:
    """The steps that a command would run, once every wrapper and configuration file has had its say."""
    with cache.scratch_folder() as scratch:
        return _timeless(_plan(command, env, scratch))


def _plan(command: Sequence[str], env: Mapping[str, str] | None, scratch: Path) -> Finished:
    return run_program([*command, "-###"], env={**(env or {}), "TMPDIR": str(scratch)})


def _timeless(plan: Finished) -> str:
    """Without the names of temporary files."""
    return re.sub(r'/scratch/[0-9a-f]{16}[^"]*', "", plan.stderr)


def _is_driver(program: str) -> bool:
    """Any other program, such as a script that is called clang++, may do more than it shows."""
    from_path = (Path(folder, program) for folder in ([""] if "/" in program else os.get_exec_path()))
    path = next(filter(Path.is_file, from_path), None)
    if not path or not _DRIVER.fullmatch(path.name):
        return False
    with path.open("rb") as file:
        return "hipcc" in path.name or (file.read(4) == b"\x7fELF" and "ccache" not in path.resolve().name)


def _run_steps(plan: Finished, scratch: Path, sparing: bool) -> Outcome | None:
    steps = [
        [re.sub(r"\\(.)", r"\1", word) if "\\" in word else word for word in re.findall(_WORD, step[0], re.DOTALL)]
        for step in _STEP.finditer(plan.stderr)
    ]
    notices = _BANNER.sub("", _STEP.sub("", plan.stderr))
    if plan.returncode or "error:" in notices or "\ufffd" in plan.stderr or not any(map(read_pass, steps)):
        return None
    for folder in set(re.findall(rf"{re.escape(str(scratch))}/[^/\"]+(?=/)", plan.stderr)):
        Path(folder).mkdir(exist_ok=True)  # the driver has removed them again
    outcome = Outcome(0, plan.stdout, notices, set(), set(), _timeless(plan))
    banner = "".join(_BANNER.findall(plan.stderr))
    for words, top in zip(steps, _tops_of(steps, banner, sparing), strict=True):
        result, layers = _run_step(words, top) if top else (run_program(words), [])
        if result.returncode:
            return None
        outcome = outcome._replace(stdout=outcome.stdout + result.stdout, stderr=outcome.stderr + result.stderr)
        for layer in layers:
            outcome.precompiled.update(layer.header.read)
            outcome.watched.update(layer.header.watched)
    return outcome


def _tops_of(steps: list[list[str]], banner: str, sparing: bool) -> list[_Top | None]:
    """Other builds wait for these headers, so those of all passes are made side by side."""
    tops: list[_Top | None] = [None] * len(steps)

    def work(at: int) -> None:
        with suppress(*_OBSTACLES):
            tops[at] = _top_of(steps[at], banner, sparing)

    threads = [Thread(target=work, args=[at], daemon=True) for at, words in enumerate(steps) if "-cc1" in words]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return tops


def _top_of(words: list[str], banner: str, sparing: bool) -> _Top | None:
    step = read_pass(words)
    if step is None:
        return None
    text = Path(step.source).read_bytes()
    passages = leading_passages(text)
    layers = layers_for(step, recurring(step, passages, text) if sparing else passages, banner)
    top = _Top(step.source, text, layers)
    return top if layers and cache.read_kept(top.mishap) is None else None


def _run_step(words: list[str], top: _Top) -> tuple[Finished, list[Layer]]:
    source, text, layers = top
    last = layers[-1]
    additions = [*last.options, "-include-pch", last.header.path, f"-preamble-bytes={last.passage.end},1"]
    result = run_program([*words, *additions])
    if has_crashed(result) or "in different modules" in result.stderr:  # as clang 19 does, for `delete` in C++20
        cache.keep(top.mishap, b"")
    result.stderr = _messages(result.stderr, layers, source, is_quiet="-w" in words)
    # A message that quotes a line of the source's top must come from the source itself.
    is_misplaced = any(Path(layer.name).name in result.stderr for layer in layers)
    if result.returncode == 0 and (is_misplaced or Path(source).read_bytes() != text):
        return run_program(words), []
    names = {str(Path(layer.name).absolute()): source for layer in layers}
    names |= {absolute: spelled for layer in layers for absolute, spelled in layer.spellings.items()}
    result.stdout = with_files_renamed(result.stdout, names)
    for option, file in pairwise(words):
        if option == "-dependency-file" and not file.startswith("/dev/") and Path(file).is_file():
            rules = with_files_renamed(os.fsdecode(Path(file).read_bytes()), names)
            Path(file).write_bytes(os.fsencode(rules))
    return result, layers


def _messages(printed: str, layers: list[Layer], source: str, *, is_quiet: bool) -> str:
    """What the pass would have printed, had it read the headers itself."""
    earlier = "" if is_quiet else "".join(layer.header.warnings for layer in layers)
    text = earlier + printed
    if tallies := _TALLY.findall(text) if earlier else []:
        total = sum(int(count) for count, _ in tallies)
        text = _TALLY.sub("", text) + f"{total} warning{'s' * (total > 1)} {tallies[-1][1]}"
    for layer in layers:
        for name in (str(Path(layer.name).absolute()), layer.name) if Path(layer.name).name in text else ():
            for at, line in enumerate(layer.passage.lines, 1):
                text = text.replace(f"included from {name}:{at}:", f"included from {source}:{line}:")
        for absolute, spelled in layer.spellings.items():
            text = text.replace(f"{absolute}:", f"{spelled}:")
    return text
