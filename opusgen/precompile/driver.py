"""Asks clang's driver for the steps of a command, and runs them with precompiled headers put in."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from opusgen import cache
from opusgen.errors import OpusgenError
from opusgen.precompile.inputs import with_files_renamed
from opusgen.precompile.layers import Layer, UnlistedError, has_crashed, layers_for
from opusgen.precompile.leading import leading_passages
from opusgen.precompile.passes import read_pass
from opusgen.processes import Finished, run_program

SWITCH = "OPUSGEN_PRECOMPILE"
"""The environment variable that turns precompiling off, if it is 0."""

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


def run_precompiled(command: Sequence[str], env: Mapping[str, str] | None = None) -> Outcome | None:
    """Run a command of hipcc or clang. On None, the caller must run it in the ordinary way.

    That is so wherever precompiling does not apply, and also if anything fails, so that errors are the compiler's own.
    """
    is_wanted = os.environ.get(SWITCH) != "0" and cache.limit() >= _SMALLEST_CACHE
    own_words = (word for before, word in pairwise(command) if before != "-Xclang")
    if is_wanted and _is_driver(command[0]) and not any(map(_UNFIT.fullmatch, own_words)):
        with suppress(OpusgenError, OSError, UnicodeError, UnlistedError), cache.scratch_folder() as scratch:
            return _run_steps(_plan(command, env, scratch), scratch)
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


def _run_steps(plan: Finished, scratch: Path) -> Outcome | None:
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
    for words in steps:
        result, layers = _run_step(words, "".join(_BANNER.findall(plan.stderr)))
        if result.returncode:
            return None
        outcome = outcome._replace(stdout=outcome.stdout + result.stdout, stderr=outcome.stderr + result.stderr)
        for layer in layers:
            outcome.precompiled.update(layer.header.read)
            outcome.watched.update(layer.header.watched)
    return outcome


def _run_step(words: list[str], banner: str) -> tuple[Finished, list[Layer]]:
    step = read_pass(words)
    text = Path(step.source).read_bytes() if step else b""
    layers = layers_for(step, leading_passages(text), banner) if step else []
    if not step or not layers:
        return run_program(words), []
    top = layers[-1]
    mishap = f"{top.header.path} does not suit {step.source}"
    if cache.read_kept(mishap) is not None:
        return run_program(words), []
    additions = [*top.options, "-include-pch", top.header.path, f"-preamble-bytes={top.passage.end},1"]
    result = run_program([*words, *additions])
    if has_crashed(result) or "in different modules" in result.stderr:  # as clang 19 does, for `delete` in C++20
        cache.keep(mishap, b"")
    result.stderr = _messages(result.stderr, layers, step.source, is_quiet="-w" in words)
    # A message that quotes a line of the source's top must come from the source itself.
    is_misplaced = any(Path(layer.name).name in result.stderr for layer in layers)
    if result.returncode == 0 and (is_misplaced or Path(step.source).read_bytes() != text):
        return run_program(words), []
    names = {str(Path(layer.name).absolute()): step.source for layer in layers}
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
