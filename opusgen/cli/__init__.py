"""The `opusgen` command."""

import warnings
from typing import Any

import click

from opusgen import __version__
from opusgen.cli.options import examples, idle_threads_asleep
from opusgen.errors import OpusgenError, unknown

_COMMANDS = (
    "archs build check cmake-dir compile diff emit exec import include-dir list report run schema select show test "
    "verify"
)


def _command(name: str) -> click.Command | None:
    """Import this command alone: some bring in NumPy and the harness, which would double the time of the others."""
    command: click.Command | None = None
    match name:
        case "archs":
            from opusgen.cli.commands.archs import command
        case "build":
            from opusgen.cli.commands.headers import build_command as command
        case "check":
            from opusgen.cli.commands.headers import check_command as command
        case "cmake-dir":
            from opusgen.cli.commands.headers import cmake_dir_command as command
        case "compile":
            from opusgen.cli.commands.compile_ import command
        case "diff":
            from opusgen.cli.commands.diff import command
        case "emit":
            from opusgen.cli.commands.emit import command
        case "exec":
            from opusgen.cli.commands.exec_ import command
        case "import":
            from opusgen.cli.commands.import_ import command
        case "include-dir":
            from opusgen.cli.commands.headers import include_dir_command as command
        case "list":
            from opusgen.cli.commands.list_ import command
        case "report":
            from opusgen.cli.commands.report import command
        case "run":
            from opusgen.cli.commands.run import command
        case "schema":
            from opusgen.cli.commands.schema import command
        case "select":
            from opusgen.cli.commands.select import command
        case "show":
            from opusgen.cli.commands.show import command
        case "test":
            from opusgen.cli.commands.test import command
        case "verify":
            from opusgen.cli.commands.verify import command
    return command


class _LazyCommands(click.Group):
    """Imports only the command that runs, and turns the user's mistakes into messages."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return _COMMANDS.split()

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        with idle_threads_asleep():
            command = _command(cmd_name)
        if command is None and not ctx.resilient_parsing:  # which it is while the shell completes
            ctx.fail(unknown("command", cmd_name, self.list_commands(ctx)))
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *_, **__: click.echo(f"warning: {message}", err=True)
                return super().invoke(ctx)
        except OpusgenError as error:
            click.echo(error, err=True)
        except BrokenPipeError:
            raise  # click ends quietly
        except PermissionError as error:
            click.echo(f"{error.filename}: permission denied; change its permissions, or name another path", err=True)
        except OSError as error:
            click.echo(f"{error.filename2 or error.filename or 'opusgen'}: {error.strerror or error}", err=True)
        raise click.exceptions.Exit(1)


@click.group(
    cls=_LazyCommands,
    epilog=examples("build --arch gfx950", "diff gfx942 gfx950", "archs"),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(__version__)
def main() -> None:
    """Generate opus.hpp for AMD GPUs from YAML tables, and run kernels on it."""
