"""The `opusgen` command."""

import importlib
from typing import Any

import click

from opusgen import __version__, discovery
from opusgen.cli.examples import examples
from opusgen.errors import OpusgenError, unknown

_COMMANDS = "opusgen.cli.commands"


def _modules() -> dict[str, str]:
    """By command: import_.py is `import`, and include_dir.py is `include-dir`."""
    return {name.rstrip("_").replace("_", "-"): name for name in discovery.module_names(_COMMANDS)}


class _LazyCommands(click.Group):
    """Imports only the command that runs, and turns the user's mistakes into messages."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_modules())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        modules = _modules()
        if cmd_name not in modules:
            if ctx.resilient_parsing:  # the shell is completing
                return None
            ctx.fail(unknown("command", cmd_name, modules))
        command: click.Command = importlib.import_module(f"{_COMMANDS}.{modules[cmd_name]}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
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
