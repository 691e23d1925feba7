"""Builds for an arch that the tables have and no compiler knows yet."""

from pathlib import Path

import msgspec

from opusgen.errors import OpusgenError
from opusgen.harness.toolchain import Toolchain, find_toolchain
from opusgen.model import Arch, Model

_USUAL_CLANG = 22  # which find_toolchain advises


def toolchain_for(model: Model, arch: Arch, cxx: str | Path | None = None, modes: str = "") -> tuple[Toolchain, str]:
    """The arch's own toolchain, or else an ancestor's that tells the header the arch's name, and a note that says so.

    `modes` is what follows the name, as in `:xnack-`.
    """
    try:
        return find_toolchain(arch.name + modes, cxx), ""
    except OpusgenError as error:
        refusal = error
    ancestor = arch
    while ancestor.parent and f"'{arch.name}" in str(refusal):  # clang quotes a target that it does not know
        ancestor = model.archs[ancestor.parent]
        try:
            toolchain = find_toolchain(ancestor.name + modes, cxx)
        except OpusgenError:
            continue
        if toolchain.clang_version < arch.since_clang:
            break  # a later clang knows it
        return _standing_in(toolchain, arch, ancestor)
    if arch.since_clang > _USUAL_CLANG:
        raise OpusgenError(
            f"found no compiler for {arch.name}, which needs clang {arch.since_clang}; install that (in a checkout: "
            f"scripts/install-clang.sh {arch.since_clang}), or name it in --cxx or OPUSGEN_CXX"
            + "".join(str(refusal).partition("\n")[1:])
        )
    raise refusal


def _standing_in(toolchain: Toolchain, arch: Arch, ancestor: Arch) -> tuple[Toolchain, str]:
    unknown = f"{toolchain.name} does not know {arch.name}"
    unlike = sorted(arch.features ^ ancestor.features) + ["wave_sizes"] * (arch.wave_sizes != ancestor.wave_sizes)
    if unlike:
        raise OpusgenError(
            f"{unknown}, and {ancestor.name} cannot stand in, as they differ in {', '.join(unlike)}. Name a compiler "
            "that knows it in --cxx or OPUSGEN_CXX; until then, build, archs, list, select, show, diff and report work"
        )
    driver = (*toolchain.driver, f"-U__{ancestor.identifier}__", f"-D__{arch.identifier}__")
    note = f"note: {unknown}, so the code is {ancestor.name}'s, on {arch.name}'s header and for the emulator only"
    if arch.lds_bytes > ancestor.lds_bytes:
        note += f"; LDS past {ancestor.lds_bytes} bytes must be dynamic"
    return msgspec.structs.replace(toolchain, driver=driver), f"{note}\n"
