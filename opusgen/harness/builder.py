"""From a HIP source to a module whose kernels can be launched, or to a whole program.

What needs NumPy is imported only after compiling, so that a command can start the compiler first.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypedDict, Unpack

import msgspec

from opusgen.cache import store
from opusgen.emit.headers import include_dir
from opusgen.errors import OpusgenError
from opusgen.harness.ahead import build_for_launch
from opusgen.harness.bundle import reading
from opusgen.harness.compiler import Build, Job
from opusgen.harness.rocm import find_rocm
from opusgen.harness.toolchain import toolchain_for
from opusgen.harness.twin_code import MARK_RULES
from opusgen.model import Model, load_model
from opusgen.spec.tables import Specs

if TYPE_CHECKING:
    from opusgen.harness.contracts import Twin
    from opusgen.harness.module import Module


class BuildOptions(TypedDict, total=False):
    """The keyword arguments of `build`."""

    flags: Sequence[str]
    wave_size: int | None
    cxx: str | Path | None
    specs: Specs
    include: str | Path | None
    for_launch: bool


class Program(NamedTuple):
    """An executable in the cache. `hip_version` is the major version of its HIP headers, if it needed any.

    `twin` checks the contracts of its kernels.
    """

    path: Path
    arch: str
    warnings: str
    hip_version: int | None
    twin: Twin


def build(
    source: str | Path,
    arch: str,
    *,
    flags: Sequence[str] = (),
    wave_size: int | None = None,
    cxx: str | Path | None = None,
    specs: Specs = (),
    include: str | Path | None = None,
    for_launch: bool = False,
) -> Module:
    """Compile the file `source` for `arch`, against headers generated from the tables.

    `flags` follow `-O3 -std=c++17`, so they win. `cxx` names a hipcc or clang++. `specs` names tables to lay over
    the built-in ones. `include` names a folder whose headers come before the generated ones. `for_launch` is for
    a command that is about to launch: it compiles in a forked process, and loads the emulator meanwhile.
    """
    model, name, made = _compile(source, arch, None, flags, wave_size, cxx, specs, include, for_launch)
    from opusgen.harness.code_object import CodeObject
    from opusgen.harness.module import Module

    with reading(f"what {made.job.toolchain.name} made of {source}"):
        code = CodeObject(Path(made.compilation.output).read_bytes(), made.job.toolchain.program)
    return Module(code, model, name, made)


def build_source(text: str, arch: str, **options: Unpack[BuildOptions]) -> Module:
    """Like `build`, for source text. The text is kept in the cache, so that faults can name its lines."""
    return build(store("sources", text.encode(), ".hip"), arch, **options)


def build_program(
    source: str | Path, arch: str, *, link: Sequence[str] = (), **options: Unpack[BuildOptions]
) -> Program:
    """Like `build`, for both passes of a source that has a `main`. No HIP runtime is linked but the one in `link`."""
    _, name, made = _compile(source, arch, tuple(map(str, link)), **options)
    from opusgen.harness.contracts import Twin

    compilation = made.compilation
    return Program(Path(compilation.output), name, compilation.warnings, compilation.hip_version, Twin(made))


def _compile(
    source: str | Path,
    arch: str,
    link: tuple[str, ...] | None,
    flags: Sequence[str] = (),
    wave_size: int | None = None,
    cxx: str | Path | None = None,
    specs: Specs = (),
    include: str | Path | None = None,
    for_launch: bool = False,
) -> tuple[Model, str, Build]:
    if isinstance(flags, str) or not all(isinstance(flag, str) for flag in flags):
        raise OpusgenError(f"flags must be a list of strings, such as ['-DTILE=128'], not {flags!r}")
    path = _source_file(source)
    model = load_model(specs)
    target = model.arch(arch)
    wave_sizes = target.wave_sizes
    if wave_size not in (None, *wave_sizes):
        raise OpusgenError(f"{arch} has no wave size {wave_size}; it has {' and '.join(map(str, wave_sizes))}")
    if include is not None and not Path(include, "opus").is_dir():
        raise OpusgenError(f"{include} has no folder called opus; name the folder that holds opus/opus.hpp")

    _, colon, modes = arch.strip().partition(":")  # as in gfx942:xnack-
    toolchain, note = toolchain_for(model, target, cxx, colon + modes)
    folders = [*([] if include is None else [Path(include).absolute()]), include_dir(model, [target])]
    wave_flags = ["-mwavefrontsize64"] if wave_size == 64 and len(wave_sizes) > 1 else []
    lanes = 64 if "-mwavefrontsize64" in (*wave_flags, *flags) else target.wave_size
    own_flags = [*(f"-I{folder}" for folder in folders), *wave_flags, MARK_RULES, f"-D__OPUSGEN_WAVE_SIZE={lanes}"]
    own_flags += [f"-DOPUS_HOST_WAVE_SIZE={lanes}"] * (lanes != target.wave_size)
    job = Job(toolchain, path, (*own_flags, *flags), link, find_rocm(toolchain, flags))
    made = build_for_launch(job) if for_launch else Build(job, job.compile())
    compilation = msgspec.structs.replace(made.compilation, warnings=note + made.compilation.warnings)
    return model, target.name, dataclasses.replace(made, compilation=compilation)


def _source_file(source: str | Path) -> Path:
    if "\n" in str(source):
        raise OpusgenError("build takes the name of a file; build_source takes source text")
    if Path(source).suffix == ".py":
        raise OpusgenError(f"{source} is Python; use its kernels' launch, or make HIP of it with `opusgen emit`")
    try:
        Path(source).open("rb").close()
    except (OSError, ValueError) as error:
        raise OpusgenError(f"cannot read the source file: {error}") from None
    return Path(source).absolute()
