"""`opusgen emit`."""

import ast
import itertools
import runpy
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

import click

from opusgen.cli.harness_options import cxx_option
from opusgen.cli.options import archs_option, examples, specs_option
from opusgen.cli.out_option import out_file_option, write_out
from opusgen.dsl import Kernel
from opusgen.dsl.built import compile_source
from opusgen.dsl.launchers import write_header
from opusgen.dsl.names import Names
from opusgen.dsl.printer import write_file
from opusgen.dsl.trace import in_force
from opusgen.dsl.variants import chosen_name, variant_name
from opusgen.errors import OpusgenError, unknown
from opusgen.model import load_model


@click.command(
    "emit",
    epilog=examples(
        "emit gemm.py --arch gfx950 --set dtype=fp8",
        "emit gemm.py --arch gfx942,gfx950 --set dtype=fp16 --set dtype=bf16 --out gemm.hip --header gemm.h",
    ),
)
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@archs_option("An arch to trace for. One file serves all that are named.  [required]")
@click.option("--kernel", "names", multiple=True, metavar="NAME", help="May be repeated.  [default: all in FILE]")
@click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="NAME=VALUE",
    help="Set a constant or a type parameter. Each further value for a NAME gives another variant.",
)
@click.option("--name", "symbol", help="The C++ name of the one kernel.  [default: its own, and then what --set gives]")
@click.option("--launcher", is_flag=True, help="Add a host function that launches each kernel.")
@click.option(
    "--header",
    metavar="FILE",
    type=click.Path(dir_okay=False, readable=False, path_type=Path),
    help="Add the launchers, and declare them in this file.",
)
@out_file_option("The file for the HIP.")
@click.option("--check/--no-check", default=True, show_default=True, help="Compile the HIP, which checks layouts.")
@cxx_option
@specs_option
def command(
    file: Path,
    arch_names: tuple[str, ...],
    names: tuple[str, ...],
    settings: tuple[str, ...],
    symbol: str | None,
    launcher: bool,
    header: Path | None,
    out: Path | None,
    check: bool,
    cxx: str | None,
    specs: tuple[Path, ...],
) -> None:
    """Run a Python file and write its kernels as HIP."""
    model = load_model(specs)
    if not (archs := [arch.name for arch in model.named_archs(arch_names)] if arch_names else []):
        raise click.UsageError("Missing option '--arch'.")
    paths = [path.resolve() for path in (file, out, header) if path]
    if len(set(paths)) < len(paths) or str(header) == "-":
        raise OpusgenError("the Python file, --out and --header must name different files, and only --out takes -")
    choices: dict[str, list[object]] = {}
    for name, value in map(_setting, dict.fromkeys(settings)):
        choices.setdefault(name, []).append(value)

    with in_force(model), _running(file):
        variants = _variants(file, _kernels(file, names), choices)
        if symbol is not None:
            if len(variants) > 1:
                raise OpusgenError(f"--name is for one kernel, but there are {', '.join(variants)}; use --kernel")
            variants = {chosen_name(symbol): variants.popitem()[1]}
        kernels = [kernel.versions(model, archs, name) for name, kernel in variants.items()]
    source = write_file(kernels)  # without the launchers, which would need HIP's headers
    for arch in archs if check else ():
        compile_source(source, arch, cxx=cxx, specs=specs)
    if header:
        write_out(header, write_header(kernels))
    write_out(out, (write_file(kernels, launchers=True) if launcher or header else source).text)


def _variants(file: Path, kernels: dict[str, Kernel], choices: dict[str, list[object]]) -> dict[str, Kernel]:
    """By C++ name, each kernel with each combination of values for the constants that it has."""
    known = [name for kernel in kernels.values() for name in kernel.constants]
    for name in choices.keys() - known:
        raise OpusgenError(unknown("constant", name, known) if known else f"the kernels of {file} have no constants")
    symbols, variants = Names(), {}
    for stem, kernel in kernels.items():
        own = [[(name, value) for value in values] for name, values in choices.items() if name in kernel.constants]
        for constants in map(dict, itertools.product(*own)):
            variants[symbols.claim(variant_name(stem, constants))] = kernel.using(**constants)
    return variants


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
