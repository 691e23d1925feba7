"""`@dsl.kernel`: a Python function that can be traced, written as HIP, built and launched."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Unpack

import numpy as np

from opusgen.dsl.arguments import Parameter, declare
from opusgen.dsl.built import BuiltKernel, compile_functions
from opusgen.dsl.dtypes import NumberType, TypeParameter, number_type, of_array
from opusgen.dsl.locations import KernelError
from opusgen.dsl.memory import Annotation
from opusgen.dsl.names import identifier
from opusgen.dsl.printer import Function, write_file
from opusgen.dsl.syntax import Compound
from opusgen.dsl.trace import Trace, in_force, model_in_force
from opusgen.errors import OpusgenError, unknown
from opusgen.harness import LaunchResult
from opusgen.harness.builder import BuildOptions
from opusgen.harness.module import Extent
from opusgen.harness.source_lines import SourceLine
from opusgen.model import Model, load_model
from opusgen.spec.tables import Specs

_MAX_THREADS = 1024


class Kernel:
    """Positional parameters are the kernel's arguments. Keyword-only ones are constants, and `waves` sets its size."""

    def __init__(self, function: Callable[..., object], constants: Mapping[str, object] | None = None) -> None:
        if not inspect.isfunction(function):
            raise KernelError(f"@dsl.kernel goes on a Python function, not on {function!r}")
        self.function = function
        self.name = identifier(function.__name__)
        self.source = SourceLine(function.__code__.co_filename, function.__code__.co_firstlineno)
        declared = inspect.signature(function, eval_str=True).parameters.values()
        self.parameters = [self._parameter(each) for each in declared if each.kind is not each.KEYWORD_ONLY]
        self._keywords = {each.name: each.default for each in declared if each.kind is each.KEYWORD_ONLY}
        generic = [each.dtype for each in self.parameters if isinstance(each.dtype, TypeParameter)]
        self._chosen = dict(constants or {})
        self.constants = {**self._keywords, **{each.name: each.default for each in generic}}
        for name in self._chosen.keys() - self.constants.keys():
            raise OpusgenError(
                unknown("constant", name, self.constants) if self.constants else f"{self.name} has no constants"
            )
        self.constants |= self._chosen

    def using(self, **constants: object) -> Kernel:
        """The same kernel with other constants or type parameters."""
        return Kernel(self.function, self._chosen | constants)

    def emit(self, arch: str, *, specs: Specs = ()) -> str:
        """The kernel as HIP. Layouts are checked only when it is built."""
        return write_file([self.trace(model_in_force(specs), arch)]).text

    def build(self, arch: str, **options: Unpack[BuildOptions]) -> BuiltKernel:
        """Options are those of `opusgen.harness.build`."""
        model = load_model(options.get("specs", ()))
        function = self.trace(model, arch, options.get("wave_size"))
        source, module = compile_functions([function], arch, **options)
        with in_force(model):
            return BuiltKernel(function, source, module, [(each, self._dtype(each)) for each in self.parameters])

    def launch(
        self, grid: Extent, args: Sequence[object], *, arch: str, specs: Specs = (), **options: Any
    ) -> LaunchResult:
        """Builds for the arrays' types, and launches. Options are those of the harness's `launch`."""
        model, inferred = load_model(specs), dict[str, object]()
        for parameter, given in zip(self.parameters, args, strict=False):
            dtype = isinstance(given, np.ndarray) and of_array(given.dtype, model, model.arch(arch))
            if dtype and isinstance(parameter.dtype, TypeParameter):
                inferred.setdefault(parameter.dtype.name, dtype)
        return Kernel(self.function, inferred | self._chosen).build(arch, specs=specs).launch(grid, args, **options)

    def trace(self, model: Model, arch: str, wave_size: int | None = None) -> Function:
        """Run the Python function once for this arch, and return what it did."""
        target = model.arch(arch)
        wave_size = wave_size or target.wave_size
        for name in (name for name, value in self.constants.items() if value is inspect.Parameter.empty):
            raise KernelError(
                f"the constant '{name}' has no value; give it a default, or use .using or --set", self.source
            )
        waves = self.constants.get("waves", 1)
        if not isinstance(waves, int) or waves.bit_count() != 1 or not 0 < waves * wave_size <= _MAX_THREADS:
            limit = _MAX_THREADS // wave_size
            raise KernelError(
                f"waves must be a power of two, on {target.name} up to {limit}, not {waves!r}", self.source
            )

        trace = Trace(model, target, wave_size, waves, self.source)
        with in_force(model), trace.recording():
            arguments = [declare(trace, each, self._dtype(each)) for each in self.parameters]
            returned = self.function(*arguments, **{name: self.constants[name] for name in self._keywords})
        if returned is not None:
            raise KernelError("a kernel returns nothing; store its results", self.source)
        if len(trace.blocks) > 1:
            loop = next(item for item in reversed(trace.body.items) if isinstance(item, Compound))
            raise KernelError("this block was left early; use dsl.break_() or dsl.return_()", loop.source)
        for error in trace.debts.values():
            raise error
        return Function(self.name, inspect.getdoc(self.function) or "", self.constants, trace)

    def _dtype(self, parameter: Parameter) -> NumberType:
        given = parameter.dtype
        try:
            dtype = number_type(self.constants[given.name] if isinstance(given, TypeParameter) else given)
        except KernelError as error:
            raise KernelError(f"'{parameter.name}': {error.problem}", self.source) from None
        if dtype.bits < 8 and not parameter.kind:
            raise KernelError(f"'{parameter.name}': a single {dtype} cannot be an argument", self.source)
        return dtype

    def _parameter(self, declared: inspect.Parameter) -> Parameter:
        annotation = declared.annotation
        if declared.kind in (declared.VAR_POSITIONAL, declared.VAR_KEYWORD) or declared.default is not declared.empty:
            raise KernelError(
                f"'{declared.name}': arguments are fixed and have no default; constants follow a *", self.source
            )
        if isinstance(annotation, Annotation):
            return Parameter(declared.name, *annotation)
        if isinstance(annotation, NumberType | TypeParameter):
            return Parameter(declared.name, None, annotation)
        raise KernelError(f"'{declared.name}' needs a type, such as dsl.i32 or dsl.Matrix[dsl.bf16]", self.source)

    def __call__(self, *_: object, **__: object) -> None:
        raise KernelError(f"a kernel is not called; use {self.function.__name__}.launch(grid, args, arch=...)")


def kernel(function: Callable[..., object]) -> Kernel:
    """Makes a Python function a kernel, which `.launch` runs and `.emit` writes as HIP.

    Positional parameters are its arguments, and need a type such as `dsl.Matrix[dsl.bf16]`. Keyword-only ones are
    constants. The function runs only when the kernel is built or emitted, and its operations are then recorded.
    """
    return Kernel(function)
