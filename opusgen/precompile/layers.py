"""Precompiles a source's leading includes as a chain of layers, each of which rests on the one before.

The layers hold what the command line includes, then HIP's runtime, the other libraries, and last the user's headers. So
sources that start alike share the costly ones, and an edit to one's own header leaves those standing.
"""

import os
import re
import signal
from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import msgspec

from opusgen import cache
from opusgen.precompile.hazards import Survey, survey
from opusgen.precompile.inputs import LIBRARY_FILE, LISTING_OPTIONS, SEARCH_LIST, contents, prerequisites, unlisted
from opusgen.precompile.leading import Passage, is_library_header, joined
from opusgen.precompile.passes import Pass
from opusgen.processes import Finished, run_program

_ROCM_WRAPPER = "__clang_hip_runtime_wrapper.h"
_LIBRARY_SWITCH = re.compile(r"_|HIP|ROCM|NDEBUG")
_HUGE_PAGES = "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=4194304"  # page faults take a tenth of the parsing
_RECURS = b"recurs"
_CODE = [str(file) for file in Path(__file__).parent.glob("*.py")]


class Header(msgspec.Struct, frozen=True):
    """A precompiled header. It has no `path` if clang refused to make it. It depends on the `watched` files.

    `edition` changes with any edit to the files that it read, even one in a part that only a later layer includes.
    """

    path: str
    warnings: str
    read: list[str]
    watched: list[str]
    edition: str


class Layer(NamedTuple):
    """`header` has the `files` that `passage` includes. Clang finds the passage as `name`, under the `options`."""

    header: Header
    passage: Passage
    name: str
    options: tuple[str, ...]
    files: list[str]

    @property
    def spellings(self) -> dict[str, str]:
        """Clang makes the name of each file absolute when it precompiles. These are the names that they had."""
        return {str(Path(file).absolute()): file for file in self.files if not file.startswith("/") or "/./" in file}


def layers_for(step: Pass, passages: list[Passage], banner: str) -> list[Layer]:
    """As many layers as can be had. Those that the cache lacks are made. `banner` tells one compiler from another."""
    chain = _Chain(step, banner)
    if not all(map(is_library_header, step.forced_includes)):
        chain.add_own([], passages)
        return chain.layers
    libraries = list(takewhile(lambda passage: _is_library(step, passage), passages))
    done = 0
    for part in _parts(step, libraries):
        if not chain.add_library(joined(part)):
            break
        done += len(part)
    if passages[done:]:
        chain.add_own(passages[:done], passages[done:])
    return chain.layers


def recurring(step: Pass, passages: list[Passage], source: bytes) -> list[Passage]:
    """The passages up to HIP's runtime, and those that have also led another source or another version of this one."""
    count, own = _through_runtime(passages), cache.digest(source).encode()
    for length in range(count + 1, len(passages) + 1):
        top = joined(passages[:length])
        setting = () if top.is_library else (step.macros, os.path.dirname(step.source))
        name = repr(("leads", step.options, setting, top.text))
        first = cache.read_kept(name)
        if first not in (own, _RECURS):
            cache.keep(name, own if first is None else _RECURS)
        count = count if first in (None, own) else length
    return passages[:count]


def _through_runtime(passages: list[Passage]) -> int:
    libraries = takewhile(lambda passage: passage.is_library, passages)
    return next((at + 1 for at, passage in enumerate(libraries) if "hip/hip_runtime.h" in passage.text), 0)


def _is_library(step: Pass, passage: Passage) -> bool:
    """A header in quotes is looked for beside the source first."""
    beside = (os.path.join(os.path.dirname(step.source), name[1:-1]) for name in passage.headers if name[0] == '"')
    return passage.is_library and not any(map(os.path.exists, beside)) and "__has_include" not in passage.text


def _parts(step: Pass, libraries: list[Passage]) -> Iterator[list[Passage]]:
    if _ROCM_WRAPPER in step.forced_includes:
        yield []
    cut = _through_runtime(libraries)
    yield from filter(None, (libraries[:cut], libraries[cut:]))


class _Chain:
    def __init__(self, step: Pass, banner: str) -> None:
        self.layers: list[Layer] = []
        self._step = step
        self._texts: dict[str, bytes] = {}
        self._key = (banner, step.options, step.names_relative_paths and Path.cwd())
        self._macros = set(filter(_LIBRARY_SWITCH.match, step.macro_names))

    def add_library(self, passage: Passage) -> bool:
        """The layer lacks the macros that its files never mention, so builds that differ in those share it."""
        self._macros |= {name for name in self._step.macro_names if re.search(rf"\b{re.escape(name)}\b", passage.text)}
        self._macros |= {name for name in self._step.macro_names if "opus/" in passage.text and name.startswith("OPUS")}
        name = str(cache.store("precompiled", passage.text.encode("latin-1"), ".h"))
        self._texts[name] = contents(name)
        while True:
            step = self._step.with_only(self._macros)
            header = self._header(step, name, ("-fpch-instantiate-templates",))
            mentioned = _mentioned(header, self._step.macro_names - step.macro_names)
            if not mentioned:
                break
            self._macros |= mentioned
        is_library = all(map(LIBRARY_FILE.search, header.read))  # a file of the user's may have a library's name
        return is_library and self._add(Layer(header, passage, name, (), header.read))

    def add_own(self, before: list[Passage], passages: list[Passage]) -> None:
        """The layer ends before the first header that cannot be precompiled safely."""
        whole = joined([*before, *passages])
        name, options = self._beside_source(whole)
        key = ("survey", self._key, self._step.macros, name, options)
        found = cache.recall(key, Survey)
        if found is None:
            if _is_being_edited(key):
                return
            found = cache.remember(key, Survey, lambda: self._survey(name, options))
            own_files = [file for file in found.files if not LIBRARY_FILE.search(file)]
            cache.keep(repr(key), msgspec.msgpack.encode(own_files))
        if found.hazard is not None:
            line = whole.lines[min(found.hazard, len(whole.lines)) - 1] if found.hazard and whole.lines else 0
            passages = [passage for passage in passages if passage.lines[-1] < line]
            if not passages:
                return
        name, options = self._beside_source(joined(passages))
        self._add(Layer(self._header(self._step, name, options), joined(passages), name, options, found.files))

    def _add(self, layer: Layer) -> bool:
        self.layers += [layer] if layer.header.path else []
        return bool(layer.header.path)

    def _beside_source(self, passage: Passage) -> tuple[str, tuple[str, ...]]:
        """A name for the passage in the source's own folder, and the options that make clang see it there."""
        text = cache.store("precompiled", passage.text.encode("latin-1"), ".h")
        name = os.path.join(os.path.dirname(self._step.source), f".opusgen-{text.name}")
        self._texts[name] = contents(str(text))
        entry = {"type": "file", "name": os.path.abspath(name), "external-contents": str(text)}
        overlay = {"version": 0, "use-external-names": False, "redirecting-with": "fallback", "roots": [entry]}
        return name, ("-ivfsoverlay", str(cache.store("precompiled", msgspec.json.encode(overlay), ".json")))

    def _survey(self, name: str, options: Sequence[str]) -> tuple[Survey, list[str]]:
        with cache.scratch_folder() as scratch:
            result = self._run(self._step, name, [*options, "-E", "-o", str(scratch / "output")])
            found = Survey(0, [])
            if result.returncode == 0:
                found = survey((scratch / "output").read_text(errors="surrogateescape"))
        return found, self._watched(result, name)

    def _header(self, step: Pass, name: str, options: Sequence[str]) -> Header:
        below = ["-include-pch", self.layers[-1].header.path] if self.layers else []

        def make() -> tuple[Header, list[str]]:
            with cache.scratch_folder() as scratch:
                output = scratch / "output"
                result = self._run(step, name, [*options, *below, "-emit-pch", "-fno-pch-timestamp", "-o", str(output)])
                fits = result.returncode == 0 and output.stat().st_size < cache.limit() // 8
                path = str(cache.store("precompiled", output.read_bytes(), ".pch")) if fits else ""
            watched = self._watched(result, name)
            read = self._new_files(result, name)
            edition = cache.digest(b"\0".join(map(contents, read)))
            header = Header(path, SEARCH_LIST.sub("", result.stderr), read, watched, edition)
            return header, [*watched, path] if path else watched

        editions = [layer.header.edition for layer in self.layers]
        return _made_once(("header", self._key, step.macros, name, options, below, editions), make)

    def _run(self, step: Pass, name: str, options: Sequence[str]) -> Finished:
        command = [*step.options, *step.macros, *options, *LISTING_OPTIONS, "-x", "hip", name]
        result = run_program(command, env={"GLIBC_TUNABLES": os.environ.get("GLIBC_TUNABLES", _HUGE_PAGES)})
        if not has_crashed(result) and (result.returncode < 0 or not prerequisites(result.stdout)):
            raise UnlistedError
        return result

    def _new_files(self, result: Finished, name: str) -> list[str]:
        known = {name.removeprefix("./"), *(layer.name for layer in self.layers)}
        if "-E" not in result.args:
            known.update(file for layer in self.layers for file in layer.header.read)
        return [file for file in prerequisites(result.stdout) if file not in known]

    def _watched(self, result: Finished, name: str) -> list[str]:
        read = self._new_files(result, name)
        texts = {file: contents(file) for file in read} | {name: self._texts[name]}
        places = unlisted(texts, result.stderr, self._step.options)
        return [*read, *places, *_CODE]


class UnlistedError(Exception):
    """Clang stopped without saying what it had read, so nothing can be remembered of its failure."""


def has_crashed(result: Finished) -> bool:
    """Whether a bug of its own ended the program, as it will each time."""
    return -result.returncode in (signal.SIGSEGV, signal.SIGABRT, signal.SIGILL)


def _made_once(key: object, make: Callable[[], tuple[Header, list[str]]]) -> Header:
    """Builds that start together wait for the first of them."""
    if header := cache.recall(key, Header):
        return header
    with cache.exclusive(key):
        return cache.remember(key, Header, make)


def _is_being_edited(key: object) -> bool:
    """Whether a header of the user's has changed since the last build. Precompiling it anew each time would not pay."""
    files = msgspec.msgpack.decode(cache.read_kept(repr(key)) or b"\x90")
    if not files or cache.recall((key, "unchanged"), bool):
        return False
    return cache.remember((key, "unchanged"), bool, lambda: (True, files))


def _mentioned(header: Header, names: set[str]) -> set[str]:
    def search() -> tuple[set[str], list[str]]:
        text = b"\n".join(map(contents, header.read)).decode("latin-1")
        return {name for name in names if re.search(rf"{re.escape(name)}\b(?<!\w{re.escape(name)})", text)}, []

    if not names or not header.path:
        return names
    return cache.remember(("mentioned", header.edition, sorted(names)), set[str], search)
