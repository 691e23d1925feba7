"""Finds a version of the tables: a folder, a file or a git revision."""

import io
import subprocess
from pathlib import Path
from typing import NamedTuple

from opusgen.errors import OpusgenError
from opusgen.model import Model, build_model
from opusgen.spec.nodes import MAX_FILE_BYTES
from opusgen.spec.problems import TableError
from opusgen.spec.tables import Layer, Specs, Tables, as_base, builtin_folder, is_table, read_layer, read_layers

BUILTIN = "builtin"
_USUAL_FOLDER = "specs"


class Version(NamedTuple):
    """A version of the tables: its rows as they are written, and what they resolve to."""

    tables: Tables
    model: Model


def load_version(version: str, *, as_overlay: bool = False, overlays: Specs = ()) -> Version:
    """`version` is `builtin`, a path, or `REVISION[:FOLDER]` in the git repository around the working folder."""
    below = [read_layer(builtin_folder())] if as_overlay or version == BUILTIN else []
    own = [] if version == BUILTIN else [read_layer(Path(version)) if Path(version).exists() else _from_git(version)]
    base, *above = below + own + read_layers(overlays)
    tables = Tables([*as_base(base), *above])
    hint = f"if {version} is to lie over the built-in tables, add --overlays"
    try:
        model = build_model(tables)
    except TableError as error:
        if below or tables.names("dtypes"):
            raise
        raise OpusgenError(f"{error}\n{hint}") from None
    if not model.archs:
        raise OpusgenError(f"{version} has no archs; {hint}")
    return Version(tables, model)


def is_version(name: str) -> bool:
    """Whether `load_version` would find something by this name."""
    return name == BUILTIN or Path(name).exists() or _commit(name) is not None


def _git(*arguments: str, stdin: bytes = b"") -> bytes | None:
    try:
        result = subprocess.run(["git", *arguments], input=stdin, capture_output=True)
    except FileNotFoundError:
        return None
    return None if result.returncode else result.stdout


def _commit(version: str) -> str | None:
    revision = version.partition(":")[0]
    found = _git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
    return found.decode().strip() if found else None


def _from_git(version: str) -> Layer:
    if (commit := _commit(version)) is None:
        raise OpusgenError(f"'{version}' is no folder, and no revision of a git repository here")
    revision, _, stated = version.partition(":")
    folder = Path(stated or _USUAL_FOLDER)
    listing = _git("--literal-pathspecs", "ls-tree", "-r", "-z", "-l", "--full-tree", commit, "--", str(folder)) or b""
    objects = {}
    for line in listing.decode(errors="replace").split("\0")[:-1]:
        details, _, name = line.partition("\t")
        _, kind, identifier, size = details.split()
        if kind == "blob" and (Path(name) == folder or is_table(str(Path(name).relative_to(folder)))):
            if int(size) > MAX_FILE_BYTES:
                raise OpusgenError(f"{revision}:{name} is larger than {MAX_FILE_BYTES >> 20} MiB; split it")
            objects[Path(name)] = identifier
    if not objects:
        raise OpusgenError(f"{revision} has no table in {folder}/; name their folder, as in {revision}:path/to/specs")
    paths = sorted(objects)
    wanted = "".join(f"{objects[path]}\n" for path in paths).encode()
    contents = io.BytesIO(_git("cat-file", "--batch=%(objectsize)", stdin=wanted) or b"")
    return {f"{revision}:{path}": contents.read(int(contents.readline()) + 1)[:-1] for path in paths}
