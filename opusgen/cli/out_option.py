"""`--out`, which names a file or a folder. A lone `-` is standard output, and never a name."""

from collections.abc import Callable
from pathlib import Path

import click

from opusgen.emit.output import write_files

_STANDARD_OUTPUT = "-"

_Decorator = Callable[[Callable[..., None]], Callable[..., None]]


def out_file_option(help_text: str, default: str = _STANDARD_OUTPUT) -> _Decorator:
    """Passes `out` as a path, or as None for standard output."""
    return click.option(
        "--out",
        metavar="FILE",
        type=click.Path(dir_okay=False, readable=False, allow_dash=True),
        default=default,
        show_default=True,
        callback=lambda _, __, name: None if name == _STANDARD_OUTPUT else Path(name),
        help=f"{help_text} With -, print it.",
    )


def out_folder_option(help_text: str, default: str | None = None) -> _Decorator:
    """Passes `out` as a path, or as None if there is neither a value nor a default."""

    def folder(_context: click.Context, _option: click.Parameter, name: str | None) -> Path | None:
        if name == _STANDARD_OUTPUT:
            raise click.BadParameter("it names a folder for several files, which cannot be printed; name a folder")
        return None if name is None else Path(name)

    kind = click.Path(file_okay=False, allow_dash=True)
    return click.option(
        "--out", metavar="DIR", type=kind, default=default, show_default=True, callback=folder, help=help_text
    )


def write_out(out: Path | None, text: str) -> None:
    """Write to what `out_file_option` passed."""
    if out is None:
        click.echo(text.encode(), nl=False)
    elif out.is_symlink() or (out.exists() and not out.is_file()):  # a link, a pipe or a device must not be replaced
        out.write_bytes(text.encode())
    else:
        write_files(out.parent, {out.name: text})
