"""`opusgen verify`."""

import sys
from collections.abc import Iterator

import click

from opusgen.cli.harness_options import cxx_option
from opusgen.cli.options import archs_option, examples, with_model
from opusgen.cli.render import Block, Facts, Heading, Paragraph, format_option, print_answer
from opusgen.errors import OpusgenError
from opusgen.grouping import grouped
from opusgen.model import Model
from opusgen.probe.checks import Verification, verify
from opusgen.probe.clang import Clang


@click.command("verify", epilog=examples("verify", "verify --cxx clang++-23 --arch gfx1250"))
@archs_option("Verify this arch. May be repeated.  [default: all]")
@cxx_option
@format_option()
@with_model
def command(model: Model, arch_names: tuple[str, ...], cxx: str | None, output_format: str) -> None:
    """Hold the tables against a compiler.

    What it has and they lack is listed too.

    Exits with 1 if the compiler denies something that the tables claim.
    """
    clang = Clang(cxx, model)
    found = verify(model, clang, model.named_archs(arch_names) or list(model.archs.values()))
    if not found.archs:
        raise OpusgenError(f"clang {clang.version} does not know {', '.join(found.unknown_archs)}; name one that does")
    print_answer(output_format, lambda: _blocks(found), lambda: found)
    sys.exit(1 if found.failures else 0)


def _blocks(found: Verification) -> Iterator[Block]:
    counts = f"{found.checks - len(found.failures)} of {found.checks} checks agree"
    yield Paragraph(f"{found.compiler} (clang {found.clang}), {len(found.archs)} arch(s): {counts}")
    if found.failures:
        yield Heading("The compiler disagrees")
        alike = grouped(found.failures, lambda check: (check.name, check.objection))
        places = {key: ", ".join(check.arch for check in checks) or "signatures" for key, checks in alike.items()}
        yield Facts(
            {
                place: [
                    f"{', '.join(name for name, _ in same)}: {objection}"
                    for objection, same in grouped(keys, lambda key: key[1]).items()
                ]
                for place, keys in grouped(places, places.__getitem__).items()
            }
        )
    notes = {
        "Not checked": {"unknown to this clang": found.unknown_archs, "waiting for a later clang": found.later_rows},
        "This clang is older than the tables ask for": {"since_clang of": found.early_archs},
        "These rows build where an arch lacks their features": found.unclaimed,
        "The tables lack these; `opusgen import` drafts rows": {
            "targets": found.missing_targets,
            "matrix builtins": found.missing_builtins,
        },
    }
    for title, lists in notes.items():
        if any(lists.values()):
            yield Heading(title)
            yield Facts({label: ", ".join(names) for label, names in lists.items()})
