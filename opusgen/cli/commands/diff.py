"""`opusgen diff`."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from opusgen.cli.options import complete_arch, examples, specs_option
from opusgen.cli.render import Block, Facts, Heading, Paragraph, format_option, print_answer
from opusgen.compare.archs import Difference, diff_archs
from opusgen.compare.wording import sections
from opusgen.errors import OpusgenError
from opusgen.grouping import grouped
from opusgen.model import Arch, Model, load_model

_DIFFERENT, _TROUBLE = 1, 2
_VERDICTS = {
    "fails": "Fails to build",
    "meaning": "Changes meaning",
    "software": "Falls back to software",
    "replaced": "Uses another instruction",
    "changed": "Changes speed or modifiers",
    "unchecked": "Differs, but cannot be traced to a line",
}


@click.command(
    "diff",
    epilog=examples(
        "diff gfx942 gfx950", "diff MI300X MI355X --source kernel.hip", "diff HEAD~1 specs", "diff --specs my-tables"
    ),
)
@click.argument("old", default="builtin", shell_complete=complete_arch)
@click.argument("new", default="builtin", shell_complete=complete_arch)
@click.option(
    "--source", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="Say what this kernel meets on NEW."
)
@click.option("--flag", "flags", multiple=True, metavar="FLAG", help="A compiler flag for it, as in --flag=-Iinclude.")
@click.option("--cxx", metavar="PROGRAM", help="Its compiler.  [default: OPUSGEN_CXX, or the best found]")
@click.option("--overlays", is_flag=True, help="Each version lies over the built-in tables, and is no whole set.")
@click.option("--exit-code", is_flag=True, help="Exit with 1 if there is a difference. Errors exit with 2.")
@format_option()
@specs_option
def command(
    old: str,
    new: str,
    source: Path | None,
    flags: tuple[str, ...],
    cxx: str | None,
    overlays: bool,
    exit_code: bool,
    output_format: str,
    specs: tuple[Path, ...],
) -> None:
    """Compare two archs, or two versions of the tables.

    A version is a folder, a git REVISION[:FOLDER] or `builtin`, which is the default. --specs lies over NEW.
    """
    try:
        model = load_model(specs)
        archs = _find_archs(model, old, new)
        if source and not archs:
            raise OpusgenError("--source needs two archs, as in: opusgen diff gfx942 gfx950 --source kernel.hip")
        if not archs:
            differs = _print_versions(old, new, overlays, specs, output_format)
        elif source:
            differs = _print_kernel(model, archs, source, specs, flags, cxx, output_format)
        else:
            differs = _print_archs(model, archs, output_format)
    except OpusgenError as error:
        click.echo(error, err=True)
        sys.exit(_TROUBLE)
    sys.exit(_DIFFERENT if exit_code and differs else 0)


def _find_archs(model: Model, old: str, new: str) -> list[Arch]:
    """Both archs, or none if the two are versions. An arch wins over a folder or a branch of its name."""
    archs, mistakes = [], {}
    for name in (old, new):
        try:
            archs.append(model.arch(name))
        except OpusgenError as error:
            mistakes[name] = error
    if not mistakes:
        return archs
    from opusgen.compare.revisions import is_version

    for name, mistake in mistakes.items():
        if not is_version(name):
            raise OpusgenError(f"{mistake}\n'{name}' is no folder or git revision either")
    if archs and not (is_version(old) and is_version(new)):
        raise OpusgenError(f"{archs[0].name} is an arch; compare it with another, as in: opusgen diff gfx942 gfx950")
    return []


def _section_blocks(differences: Sequence[Difference], *, as_api: bool = False) -> Iterator[Block]:
    for title, lines in sections(differences, as_api=as_api).items():
        yield Heading(title)
        yield Facts(dict(lines))


def _print_archs(model: Model, archs: Sequence[Arch], output_format: str) -> bool:
    old, new = archs
    differences = diff_archs(model, old, new)
    title = f"{old.name} ({old.family}) -> {new.name} ({new.family})" + ": no difference" * (not differences)
    data = {"old": old.name, "new": new.name, "differences": differences}
    print_answer(output_format, lambda: [Paragraph(title), *_section_blocks(differences)], lambda: data)
    return bool(differences)


def _print_versions(old: str, new: str, as_overlays: bool, specs: Sequence[Path], output_format: str) -> bool:
    from opusgen.compare.revisions import load_version
    from opusgen.compare.versions import diff_tables

    found = diff_tables(
        load_version(old, as_overlay=as_overlays), load_version(new, as_overlay=as_overlays, overlays=specs)
    )
    newer = " + ".join([new, *map(str, specs)])

    def blocks() -> Iterator[Block]:
        yield Paragraph(f"{old} -> {newer}" + ": no difference" * (not found))
        yield from _section_blocks(found.differences, as_api=True)
        if found.rows:
            yield Heading("Rows")
        lines: dict[str, object] = {
            section: [
                f"{' '.join([kind, ', '.join(fields)]).strip()}: {', '.join(row.name for row in alike)}"
                for (kind, fields), alike in grouped(rows, lambda row: (row.kind, row.fields)).items()
            ]
            for section, rows in grouped(found.rows, lambda row: row.section).items()
        }
        yield Facts(lines)
        if found.headers is None:
            yield Paragraph("The headers were not compared, since drafts cannot be built.")
        elif found:
            yield Paragraph(f"Headers whose text changes: {', '.join(found.headers) or 'none'}")

    data = {"old": old, "new": newer, "differences": found.differences, "rows": found.rows, "headers": found.headers}
    print_answer(output_format, blocks, lambda: data)
    return bool(found)


def _print_kernel(
    model: Model,
    archs: Sequence[Arch],
    source: Path,
    specs: Sequence[Path],
    flags: Sequence[str],
    cxx: str | None,
    output_format: str,
) -> bool:
    from opusgen.compare.kernel import diff_kernel

    old, new = archs
    findings = diff_kernel(model, old, new, source, specs=specs, flags=flags, cxx=cxx)
    by_verdict = grouped(findings, lambda finding: str(finding.verdict))
    affected = bool(by_verdict.keys() & {"fails", "meaning", "software"})

    def blocks() -> Iterator[Block]:
        verdict = ": it builds, and no line was seen to change meaning or fall back" * (not affected)
        yield Paragraph(f"{source}, {old.name} -> {new.name}{verdict}")
        for name in (name for name in _VERDICTS if name in by_verdict):
            yield Heading(_VERDICTS[name])
            by_lines = grouped(by_verdict[name], lambda finding: _places(finding.lines))
            yield Facts({lines: [finding.message for finding in alike] for lines, alike in by_lines.items()})

    data = {"old": old.name, "new": new.name, "source": source, "findings": findings}
    print_answer(output_format, blocks, lambda: data)
    return affected


def _places(lines: Sequence[str]) -> str:
    files = grouped((line.rpartition(":") for line in lines), lambda parts: parts[0] + parts[1])
    return " ".join(file + ",".join(parts[2] for parts in alike) for file, alike in files.items()) or "anywhere"
