"""Checks the headers' run-time rules, which the code that ships does not test, by running a checked twin first."""

import dataclasses
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from opusgen.errors import OpusgenError
from opusgen.harness.arguments import with_hidden_arguments
from opusgen.harness.code_object import CodeObject
from opusgen.harness.compiler import Build
from opusgen.harness.faults import KernelFault, UnsupportedInstruction
from opusgen.harness.launch import Buffer, Launch, Resident
from opusgen.harness.twin_code import in_twin, twin_of

_MARK = b"opus_has_rules"
_TWIN_BASE = 0x7D00_0000_0000
_STEPS_FOR_CHECKS = 16  # how many times the kernel's own instructions a twin may run


@dataclasses.dataclass
class Twin:
    """The checked counterpart of a build. It is built on first use."""

    build: Build

    @contextmanager
    def checking(self, launch: Launch) -> Iterator[None]:
        """Raise a `KernelFault` if the launch, which the body makes, would break a rule. No memory changes before."""
        obstacle = self._rehearse(launch)
        yield
        if obstacle:  # and the code that ships did not meet it
            self._warn(obstacle)

    def _rehearse(self, launch: Launch) -> str | None:
        """Run the twin, and give what stopped it if that was no rule."""
        if not launch.check or _MARK not in launch.code.data or self._built is None:
            return None
        code, kernels_with_rules = self._built
        if in_twin(launch.kernel.name) not in kernels_with_rules:
            return None

        from opusgen import emulator  # slow to import, and of no use to a mere build

        try:
            emulator.emulate(_rehearsal(launch, code))
        except KernelFault as fault:
            if fault.kind == "contract":
                raise
            return f"the checked twin of {launch.kernel.name} stops, since {fault.problem}"
        except UnsupportedInstruction as error:
            return str(error)
        return None

    @cached_property
    def _built(self) -> tuple[CodeObject, set[str]] | None:
        try:
            data, kernels_with_rules = twin_of(self.build)
            if not kernels_with_rules:
                return None
            code = CodeObject(data, self.build.job.toolchain.program)
        except OpusgenError as error:
            self._warn(str(error))
            return None
        code.base = _TWIN_BASE
        return code, kernels_with_rules

    def _warn(self, reason: str) -> None:
        warnings.warn(f"the contracts of {self.build.job.source} are not checked: {reason}", stacklevel=1)


def _rehearsal(launch: Launch, twin: CodeObject) -> Launch:
    """The same launch on the twin's code, with no effect on memory and none of the emulator's own checks."""
    shipped = Resident(launch.code.base, Buffer("the code object", launch.image))

    def resident_near(address: int) -> Resident | None:
        """An earlier launch may have kept the address of a `__device__` variable."""
        return shipped if 0 <= address - shipped.address < len(launch.image) else launch.resident_near(address)

    twin.stands_in_for = launch.code  # memory may hold the address of a function, as an object's vtable does
    kernel = twin.kernels[in_twin(launch.kernel.name)]
    values = with_hidden_arguments(
        launch.arguments.values, kernel.metadata, launch.grid, launch.block, launch.dynamic_lds
    )
    return dataclasses.replace(
        launch,
        code=twin,
        kernel=kernel,
        image=_image_with_variables(twin, launch),
        arguments=dataclasses.replace(launch.arguments, values=values),
        check=False,
        statistics=False,
        max_steps=launch.max_steps and launch.max_steps * _STEPS_FOR_CHECKS,
        resident_near=resident_near,
        dry_run=True,
    )


def _image_with_variables(twin: CodeObject, launch: Launch) -> NDArray[np.uint8]:
    """The twin's image, with each `__device__` variable that has changed since the shipped code was loaded."""
    image = np.frombuffer(twin.image(twin.base), np.uint8)
    pristine = np.frombuffer(launch.code.image(launch.code.base), np.uint8)
    for name, (start, size) in launch.code.variables.items():
        place, value = twin.variables.get(in_twin(name)), launch.image[start : start + size]
        if place and size == place.size and not np.array_equal(value, pristine[start : start + size]):
            image[place.address : place.address + size] = value
    return image
