"""`opusgen emit`."""

import ast
import runpy
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

import click

from opusgen.cli.harness_options import cxx_option
from opusgen.cli.options import examples, specs_option
from opusgen.dsl import Kernel
from opusgen.dsl.built import compile_functions
from opusgen.dsl.names import Names
from opusgen.dsl.printer import write_file
from opusgen.dsl.trace import in_force
from opusgen.errors import OpusgenError, unknown
from opusgen.model import load_model


@click.command("emit", epilog=examples("emit gemm.py --arch gfx950 --set dtype=fp8"))
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--arch", required=True, metavar="ARCH", help="The arch to trace for.")
@click.option("--kernel", "names", multiple=True, metavar="NAME", help="May be repeated.  [default: all in FILE]")
@click.option("--set", "settings", multiple=True, metavar="NAME=VALUE", help="Set a constant or a type parameter.")
@click.option("--check/--no-check", default=True, show_default=True, help="Compile the HIP, which checks layouts.")
@cxx_option
@specs_option
def command(
    file: Path,
    arch: str,
    names: tuple[str, ...],
    settings: tuple[str, ...],
    check: bool,
    cxx: str | None,
    specs: tuple[Path, ...],
) -> None:
    """Run a Python file and print its kernels as HIP."""
    model = load_model(specs)
    model.arch(arch)
    constants = dict(map(_setting, settings))
    with in_force(model), _running(file):
        kernels = _kernels(file, names)
        known = [name for kernel in kernels.values() for name in kernel.constants]
        for name in constants.keys() - known:
            raise OpusgenError(
                unknown("constant", name, known) if known else f"the kernels of {file} have no constants"
            )
        symbols, functions = Names(), []
        for name, kernel in kernels.items():
            own = {constant: value for constant, value in constants.items() if constant in kernel.constants}
            functions.append(kernel.using(**own).trace(model, arch)._replace(name=symbols.claim(name)))
    source = compile_functions(functions, arch, cxx=cxx, specs=specs)[0] if check else write_file(functions)
    click.echo(source.text, nl=False)


def _setting(text: str) -> tuple[str, object]:
    name, equals, value = text.partition("=")
    if not equals:
        raise OpusgenError(f"--set takes NAME=VALUE, not '{text}'")
    try:
        return name, ast.literal_eval(value)
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return name, value


def _kernels(file: Path, names: tuple[str, ...]) -> dict[str, Kernel]:
    found = {name: value for name, value in runpy.run_path(str(file)).items() if isinstance(value, Kernel)}
    if not found:
        raise OpusgenError(f"{file} has no @dsl.kernel function at its top level")
    for name in set(names) - found.keys():
        raise OpusgenError(unknown("kernel", name, found))
    return {name: kernel for name, kernel in found.items() if not names or name in names}


@contextmanager
def _running(file: Path) -> Iterator[None]:
    """Lets the file import its neighbours, keeps its prints out of the HIP, and reports its exceptions by line."""
    folder = str(file.absolute().parent)
    sys.path.insert(0, folder)
    try:
        with redirect_stdout(sys.stderr):
            yield
    except OpusgenError:
        raise
    except SyntaxError as error:
        raise OpusgenError(f"{error.filename or file}:{error.lineno or 1}: {error.msg}") from None
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if Path(frame.filename).absolute().parent == Path(folder)]
        place = f"{own[-1].filename}:{own[-1].lineno}" if own else file
        raise OpusgenError(f"{place}: {type(error).__name__}: {error}") from None
    finally:
        sys.path.remove(folder)
