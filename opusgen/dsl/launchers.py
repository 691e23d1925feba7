"""Writes the host functions that launch emitted kernels. They take plain C types, so any compiler can call them."""

from collections.abc import Sequence

from opusgen.dsl.arguments import RANKS, Declared
from opusgen.dsl.functions import Versions
from opusgen.dsl.names import Names
from opusgen.dsl.wrapping import comment, wrapped

# C has no name for any other type, so a launcher takes the address of such numbers as a void*.
_C_TYPES = {"bool": "bool", "fp32": "float", "fp64": "double", "i32": "int", "u32": "unsigned"} | {
    f"{short}{bits}": f"{long}{bits}_t" for short, long in [("i", "int"), ("u", "uint")] for bits in (8, 16, 64)
}
# The members of tiles::tensor. A batch and a matrix have only the later ones.
_SIZES, _STEPS = ("batches", "count", "rows", "columns"), ("batch_step", "step")


def write_header(kernels: Sequence[Versions]) -> str:
    """Declares the launchers."""
    lines = ["// Written by opusgen.", "#pragma once", "#include <hip/hip_runtime_api.h>", "#include <stdint.h>"]
    for kernel in kernels:
        launcher = _Launcher(kernel)
        lines += ["", *(line for text in kernel.first.about.split("\n\n") for line in comment(text, 0))]
        lines += [*launcher.about, *wrapped(f"{launcher.signature};", 0)]
    return "".join(f"{line}\n" for line in lines)


def write_launcher(kernel: Versions) -> list[str]:
    """The lines of a launcher's definition."""
    launcher = _Launcher(kernel)
    body = [line for statement in launcher.statements for line in wrapped(statement, 4)]
    return [*launcher.about, *wrapped(f"{launcher.signature} {{", 0), *body, "}"]


class _Launcher:
    def __init__(self, kernel: Versions) -> None:
        name, self._scope = kernel.first.name, Names()
        grid, stream = self._scope.claim("grid"), self._scope.claim("stream")
        self._parameters = [f"dim3 {grid}", f"hipStream_t {stream}"]
        self._counts: list[str] = []
        self._notes: list[str] = []
        self.statements: list[str] = []

        addresses = [
            self._take(each, written) for each, written in zip(kernel.first.parameters, kernel.writes, strict=True)
        ]
        if kernel.prints:
            addresses.append(self._take_printout())
        if self._counts:
            self.statements.insert(
                0, f"if ({' || '.join(f'{n} < 0' for n in self._counts)}) return hipErrorInvalidValue;"
            )
        threads, arguments = kernel.threads or self._threads(kernel.first.trace.waves), "nullptr"
        if addresses:
            arguments = self._scope.claim("arguments")
            self.statements.append(f"void* {arguments}[] = {{{', '.join(addresses)}}};")
        function = f"reinterpret_cast<const void*>(::{name})"
        self.statements.append(
            f"return hipLaunchKernel({function}, {grid}, dim3({threads}), {arguments}, 0, {stream});"
        )

        self.signature = f'extern "C" hipError_t launch_{name}({", ".join(self._parameters)})'
        units = " Sizes, strides and steps count elements." * bool(self._counts)
        self.about = comment(
            " ".join([f"Queues {name} on a stream. The grid counts workgroups.{units}", *self._notes]), 0
        )

    def _take(self, declared: Declared, written: bool) -> str:
        """Add the parameters that stand for one of the kernel's, and give the address of its value."""
        kind, plain = declared.parameter.kind, _C_TYPES.get(declared.dtype.name)
        name, const = self._scope.claim(declared.parameter.name), "" if written else "const "
        if not plain:
            self._notes.append(
                f"{name} {'holds' if kind else 'points to one'} {declared.dtype}{'' if kind else ' on the host'}."
            )
        self._parameters.append(f"{plain} {name}" if plain and not kind else f"{const}{plain or 'void'}* {name}")
        if kind is None or kind not in RANKS:
            return f"&{name}" if plain or kind else f"const_cast<void*>({name})"

        rank = max(RANKS[kind])
        types = dict.fromkeys([*_SIZES[-rank:], "stride"], "int") | dict.fromkeys(
            _STEPS[len(_SIZES) - rank :], "int64_t"
        )
        counts = [self._scope.claim(f"{name}_{member}") for member in types]
        self._parameters += [f"{spelling} {count}" for spelling, count in zip(types.values(), counts, strict=True)]
        self._counts += counts
        data = name if plain == declared.element else f"reinterpret_cast<{const}{declared.element}*>({name})"
        return self._local(declared.spelling(written), f"{name}_view", data, *counts)

    def _take_printout(self) -> str:
        data, size = self._scope.claim("printout"), self._scope.claim("printout_bytes")
        self._parameters += [f"unsigned* {data}", f"unsigned {size}"]
        self._notes.append(f"{data} is zeroed memory of the GPU; from its second word on, it gets the printed text.")
        return self._local("tiles::printout", f"{data}_view", data, size)

    def _local(self, spelling: str, hint: str, *members: str) -> str:
        name = self._scope.claim(hint)
        self.statements.append(f"{spelling} {name}{{{', '.join(members)}}};")
        return f"&{name}"

    def _threads(self, waves: int) -> str:
        """The archs differ in their wave size, and only the running program knows which GPU it has."""
        device, lanes, status = map(self._scope.claim, ["device", "lanes", "status"])
        calls = f"hipGetDevice(&{device})", f"hipDeviceGetAttribute(&{lanes}, hipDeviceAttributeWarpSize, {device})"
        self.statements.append(f"int {device}, {lanes};")
        self.statements += [f"if (hipError_t {status} = {call}) return {status};" for call in calls]
        return f"{waves} * {lanes}"
