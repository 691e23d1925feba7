"""`build`: from a HIP source to a module whose kernels can be launched."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict, Unpack

import msgspec

from opusgen.cache import store
from opusgen.emit.headers import include_dir
from opusgen.errors import OpusgenError
from opusgen.harness.code_object import CodeObject
from opusgen.harness.compiler import compile_file
from opusgen.harness.module import Module
from opusgen.harness.stand_in import toolchain_for
from opusgen.model import load_model


class BuildOptions(TypedDict, total=False):
    """The keyword arguments of `build`."""

    flags: Sequence[str]
    wave_size: int | None
    cxx: str | Path | None
    specs: str | Path | Sequence[str | Path]
    include: str | Path | None


def build(
    source: str | Path,
    arch: str,
    *,
    flags: Sequence[str] = (),
    wave_size: int | None = None,
    cxx: str | Path | None = None,
    specs: str | Path | Sequence[str | Path] = (),
    include: str | Path | None = None,
) -> Module:
    """Compile the file `source` for `arch`, against headers generated from the tables.

    `flags` follow `-O3 -std=c++17`, so they win. `cxx` names a hipcc or clang++. `specs` names tables to lay over
    the built-in ones. `include` names a folder whose headers come before the generated ones.
    """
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
    compilation = compile_file(toolchain, path, [*(f"-I{folder}" for folder in folders), *wave_flags, *flags])
    compilation = msgspec.structs.replace(compilation, warnings=note + compilation.warnings)
    return Module(CodeObject(Path(compilation.code_object)), model, target.name, toolchain, compilation)


def build_source(text: str, arch: str, **options: Unpack[BuildOptions]) -> Module:
    """Like `build`, for source text. The text is kept in the cache, so that faults can name its lines."""
    return build(store("sources", text.encode(), ".hip"), arch, **options)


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
