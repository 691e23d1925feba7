"""The command line of one pass of clang's front end, as its driver writes it."""

import os
import re
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

_ACTIONS = ("-emit-obj", "-S", "-emit-llvm", "-emit-llvm-bc", "-fsyntax-only")
# These report on the headers as they are read, or bring in their own.
_UNFIT = re.compile(
    r"-include-pch|-fmodule|-fimplicit-module|-W(?:error=)?(?:unused-macros|everything|system-headers)|-H$|-E$"
    r"|-debug-info-macro|-fcoverage-mapping|-header-include|--show-includes|-ftime-|-serialize-diag|-(?:add-)?plugin"
    r"|-load$|-verify|-stats-file|-print-stats|-ivfsoverlay|-foffload-implicit-host|--hipstdpar|-fopenmp|-fsycl"
    r"|-working-directory|-fdelayed-template|-fno-eliminate-unused-debug|-femit-all-decls|-fkeep-"
)
# These concern one source or its output, and say nothing of how headers are read.
_OUTPUT_OPTIONS = (
    *("-o", "-main-file-name", "-dependency-file", "-MT", "-MQ", "-fcuda-include-gpubinary", "-remap-file"),
    *("-split-dwarf-file", "-split-dwarf-output", "-opt-record-file", "-dwarf-debug-flags", "-dumpdir"),
)
_OUTPUT_FLAG = re.compile(
    r"-(?:v|w|MP|sys-header-deps|emit-llvm-uselists|disable-llvm-passes|skip-function-bodies|gkey-instructions)"
    r"|-fsanitize=float-cast-overflow|-fno-sanitize-\S+|-fno-dwarf-directory-asm"
    r"|-(?:cuid|debug-info-kind|dwarf-version|f(?:debug|coverage)-compilation-dir|fembed-offload-object|Rpass\S*)=.*"
)


class Pass(NamedTuple):
    """`options` are the words that bear on how headers are read, but for the `macros`, which are words too."""

    options: tuple[str, ...]
    macros: tuple[str, ...]
    source: str

    @property
    def forced_includes(self) -> list[str]:
        """The headers that come before the source."""
        return [name for option, name in pairwise(self.options) if option in ("-include", "-imacros")]

    @property
    def macro_names(self) -> set[str]:
        """Of the macros that the command line defines or removes."""
        return set(map(_name, self.macros))

    @property
    def names_relative_paths(self) -> bool:
        """Whether the same words would mean other files in another working folder."""
        names = (name for word in self.options for name in (word, word.removeprefix("-I"), word.rpartition("=")[2]))
        return any(not name.startswith(("/", "-")) and os.path.exists(name) for name in names)

    def with_only(self, names: Collection[str]) -> "Pass":
        """Without the other macros, unless the value of a kept one mentions them."""
        kept = tuple(macro for macro in self.macros if _name(macro) in names)
        mentioned = set(re.findall(r"\w+", " ".join(macro[2:] for macro in kept))) & self.macro_names
        return self._replace(macros=kept) if mentioned <= set(names) else self.with_only({*names, *mentioned})


def read_pass(words: Sequence[str]) -> Pass | None:
    """None unless the words compile a HIP source, in a way that precompiling leaves as it is."""
    is_compile = words[1:2] == ["-cc1"] and words[-3:-1] == ["-x", "hip"] and not set(_ACTIONS).isdisjoint(words)
    if not is_compile or any(map(_UNFIT.match, words)) or not os.path.isfile(words[-1]):
        return None
    options, macros = [], []
    rest = iter(words[:-3])
    for word in rest:
        if word in _OUTPUT_OPTIONS:
            next(rest)
        elif word == "-mllvm":
            options += [word, next(rest)]
        elif word.startswith(("-D", "-U")):
            macros.append(word if word[2:] else word + next(rest))
        elif word not in _ACTIONS and not _OUTPUT_FLAG.fullmatch(word):
            options.append(word)
    return Pass(tuple(options), tuple(macros), words[-1])


def _name(macro: str) -> str:
    return re.split("[=( ]", macro[2:])[0]
