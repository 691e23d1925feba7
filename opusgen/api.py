"""opusgen for Python build scripts. docs/integrating.md describes it. Every mistake raises `OpusgenError`."""

from collections.abc import Sequence
from pathlib import Path

from opusgen.compare import revisions, versions
from opusgen.compare.archs import Difference, diff_archs
from opusgen.compare.versions import TableDiff
from opusgen.emit import headers
from opusgen.emit.output import write_files
from opusgen.errors import OpusgenError
from opusgen.model import load_model
from opusgen.model.lookup import check_wave, find_types, parse_shape
from opusgen.model.matrix import selector
from opusgen.model.matrix.selector import Choice
from opusgen.spec.tables import Specs

__all__ = ["Choice", "Difference", "OpusgenError", "TableDiff", "build", "diff", "diff_tables", "include_dir", "select"]

Archs = str | Sequence[str]


def build(out: str | Path, archs: Archs = (), *, specs: Specs = ()) -> list[Path]:
    """Write the headers below `out`, for all archs unless some are named. Returns the files that changed."""
    model = load_model(specs)
    files = headers.render_headers(model, model.named_archs(archs))
    try:
        return [Path(out, name) for name in write_files(Path(out), files)]
    except OSError as error:
        raise OpusgenError(f"cannot write to {out}: {error}") from None


def include_dir(archs: Archs = (), *, specs: Specs = ()) -> Path:
    """A folder for -I, with the headers built into the cache."""
    model = load_model(specs)
    return headers.include_dir(model, model.named_archs(archs))


def diff(old: str, new: str, *, specs: Specs = ()) -> list[Difference]:
    """What differs between two archs, the silent changes first."""
    model = load_model(specs)
    return diff_archs(model, model.arch(old), model.arch(new))


def diff_tables(old: str | Path, new: str | Path = revisions.BUILTIN, *, specs: Specs = ()) -> TableDiff:
    """What differs between two folders or git revisions. `specs` lie over `new`."""
    newer = revisions.load_version(str(new), overlays=specs)
    return versions.diff_tables(revisions.load_version(str(old)), newer)


def select(
    arch: str,
    a: str,
    b: str | None = None,
    acc: str | None = None,
    *,
    shape: str | None = None,
    wave: int | None = None,
    sparse: bool = False,
    scale_block: int = 0,
    single_rate: bool = False,
    specs: Specs = (),
) -> list[Choice]:
    """The matrix instructions that fit, best first. The list is empty if none does."""
    model = load_model(specs)
    target = model.arch(arch)
    check_wave(target, wave)
    type_a, type_b, type_c = (name and find_types(model, [name], target)[0] for name in (a, b or a, acc))
    request = selector.Request(
        str(type_a), str(type_b), type_c, *parse_shape(shape), wave, sparse, scale_block, single_rate
    )
    return selector.select(model.matrix, target, request)
