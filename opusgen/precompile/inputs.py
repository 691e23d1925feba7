"""Which files went into a run of clang, and which new ones would change it."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

LISTING_OPTIONS = ("-dependency-file", "/dev/fd/1", "-MT", "opusgen", "-sys-header-deps", "-v")
"""Under these, a pass prints the files that it read, and among its messages the folders that it searched."""

SEARCH_LIST = re.compile(r"^clang -cc1 version (?:.*\n)*?End of search list\.\n", re.MULTILINE)
LIBRARY_FILE = re.compile(
    r"/opus(?:gen/harness)?/\w+\.hpp$|/usr/(?:include|lib)/|/lib/clang/|/include/(?:c\+\+|hip|hipcub|rocprim)/"
)

_SEARCHED_FOLDER = re.compile(r'^ (.+)|^ignoring (?:nonexistent|duplicate) directory "(.+)"', re.MULTILINE)
_INCLUDE = re.compile(rb'include(?:[ \t]*"|(?:_next)?[ \t]*\([ \t]*[<"])([^>"\n\0]{1,255})')  # or __has_include
_ASSEMBLER_INCLUDE = re.compile(rb'\.inc(?:lude|bin)[ \t]+\\?"([^"\\\n\0]{1,255})')
_RULE_WORD = re.compile(r"(?:\\[ #]|\S)+")


def prerequisites(make_rules: str) -> list[str]:
    """The files that were listed under `LISTING_OPTIONS`, each once."""
    rules = re.findall(r"^opusgen:(.*)", make_rules.replace("\\\n", " "), re.MULTILINE)
    return [_unescaped(word) for word in dict.fromkeys(_RULE_WORD.findall(" ".join(rules)))]


def with_files_renamed(make_rules: str, names: Mapping[str, str]) -> str:
    """The same rules, with each file that is a key of `names` called by its value."""
    escaped = {_escaped(old): _escaped(new.removeprefix("./")) for old, new in names.items()}
    escaped |= {f"{old}:": f"{new}:" for old, new in escaped.items()}  # as -MP writes them
    return _RULE_WORD.sub(lambda word: escaped.get(word[0], word[0]), make_rules)


def unlisted(read: Mapping[str, bytes], messages: str, words: Sequence[str]) -> set[str]:
    """What matters besides the files that were `read` by a command of these `words`, which printed `messages`.

    These are the places where a new file would be included in place of one that was read or would satisfy a
    `__has_include`, the files that the words name, such as bitcode, and those that assembly includes.
    """
    searched = _SEARCHED_FOLDER.findall("".join(SEARCH_LIST.findall(messages)))
    folders = {f"{(present or absent).rstrip('/')}/" for present, absent in searched}
    places = {name for word in words for name in (word, word.rpartition("=")[2]) if os.path.isfile(name)}
    names = {words[at + 1] for at, word in enumerate(words[:-1]) if word in ("-include", "-imacros")}
    names = {name for name in names if not os.path.isabs(name)}
    places.update(_first_absent("./", names))
    homes = {_tidy(folder) for folder in folders}
    for file, text in read.items():
        quoted = set(map(os.fsdecode, _INCLUDE.findall(text)))
        places.update(_first_absent(f"{os.path.dirname(file) or '.'}/", quoted))
        place = _tidy(file)
        names |= quoted | {place.removeprefix(home) for home in homes if place.startswith(home)}
        places |= {folder + os.fsdecode(n) for n in _ASSEMBLER_INCLUDE.findall(text) for folder in ("./", *folders)}
    for folder in folders:
        places.update(_first_absent(folder, names))
    return places


def contents(file: str) -> bytes:
    """The bytes of a regular file, and none of anything else."""
    if not os.path.isfile(file):
        return b""
    with open(file, "rb", buffering=0) as opened:
        return opened.read()


def _tidy(name: str) -> str:
    """Absolute, and without `.`. A `..` stays, since it may follow a link."""
    return re.sub(r"/(?:\.?/)+", "/", name if name.startswith("/") else f"{os.getcwd()}/{name}")


def _first_absent(folder: str, names: Iterable[str]) -> Iterator[str]:
    """The names that `folder` lacks. One missing folder stands for all that would be in it."""
    if not os.path.isdir(folder):
        yield folder.rstrip("/")
        return
    if is_library := LIBRARY_FILE.search(folder):  # it seldom changes, and any new file changes its time
        yield folder
    below: dict[str, list[str]] = {}
    for name in names:
        first, _, rest = name.partition("/")
        below.setdefault(first, []).append(rest)
    for first, rests in below.items():
        if not os.path.exists(folder + first):
            yield from () if is_library else [folder + first]
        elif any(rests):
            yield from _first_absent(f"{folder}{first}/", filter(None, rests))


def _unescaped(word: str) -> str:
    return re.sub(r"\\([ #])|\$(\$)", r"\1\2", word) if "\\" in word or "$" in word else word


def _escaped(name: str) -> str:
    return re.sub("([ #])", r"\\\1", name).replace("$", "$$")
