"""`@dsl.kernel`: a Python function that can be traced, written as HIP, built and launched."""

from __future__ import annotations

import inspect
import os
import weakref
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, TypeVar, Unpack

from opusgen.dsl.arguments import Parameter, declare
from opusgen.dsl.built import BuiltKernel, compile_source
from opusgen.dsl.dtypes import NumberType, TypeParameter, number_type, of_array
from opusgen.dsl.functions import Function, Versions
from opusgen.dsl.inputs import Inputs
from opusgen.dsl.locations import KernelError
from opusgen.dsl.memory import Annotation
from opusgen.dsl.names import identifier
from opusgen.dsl.packing import read_values
from opusgen.dsl.printer import write_file
from opusgen.dsl.syntax import Compound
from opusgen.dsl.trace import Trace, in_force, model_in_force
from opusgen.dsl.variants import chosen_name, variant_name
from opusgen.errors import OpusgenError, unknown
from opusgen.harness import LaunchResult, Module, gpu
from opusgen.harness.builder import BuildOptions
from opusgen.harness.dlpack import stream_handle
from opusgen.harness.module import Extent
from opusgen.harness.options import LAUNCH_OPTIONS, TIME_OPTIONS, refuse_unknown
from opusgen.harness.source_lines import SourceLine
from opusgen.harness.tensors import Tensor
from opusgen.model import Model, load_model
from opusgen.spec.tables import Specs

K = TypeVar("K")
V = TypeVar("V")

_MAX_THREADS = 1024
_MOST_KEPT = 256
_BUILD_OPTIONS = tuple(BuildOptions.__annotations__)

_modules: weakref.WeakValueDictionary[Hashable, Module] = weakref.WeakValueDictionary()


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
        memory = [each.dtype for each in self.parameters if each.kind]
        self._inferred = [
            (index, each.name)
            for index, each in enumerate(memory)
            if isinstance(each, TypeParameter) and each.name not in self._chosen
        ]
        self._variants: dict[str, Kernel] = {}
        self._ready: dict[Hashable, tuple[BuiltKernel, Inputs]] = {}

    def using(self, **constants: object) -> Kernel:
        """The same kernel with other constants or type parameters."""
        # The same object again keeps its builds. Comparing text tells 1 from 1.0 and True, and takes lists too.
        text = repr(constants)
        known = self._variants.get(text)
        if known is None or not all(_is_same(known._chosen[name], value) for name, value in constants.items()):
            known = _keep(self._variants, text, Kernel(self.function, self._chosen | constants))
        return known

    def emit(
        self, arch: str | Sequence[str], *, specs: Specs = (), name: str | None = None, launcher: bool = False
    ) -> str:
        """The kernel as HIP for one or more archs, and with `launcher`, a host function that launches it.

        Without a `name`, it is called after the function and what `using` has set. Layouts are checked only in a build.
        """
        archs = [arch] if isinstance(arch, str) else arch
        versions = self.versions(model_in_force(specs), archs, None if name is None else chosen_name(name))
        return write_file([versions], launchers=launcher).text

    def build(self, arch: str, **options: Unpack[BuildOptions]) -> BuiltKernel:
        """Options are those of `opusgen.harness.build`."""
        self._refuse_unknown(options, (), "build")
        return self._build(arch, options, lambda module: module)

    def launch(
        self, grid: Extent, args: Sequence[object], *, arch: str | None = None, stream: object = None, **options: Any
    ) -> LaunchResult:
        """Builds for the types of the arrays or DLPack tensors, unless it has already, and launches.

        Without an `arch`, that of the tensors' GPU is used. Options are those of the harness's `build` and `launch`.
        """
        if options:
            self._refuse_unknown(options, ("arch", *LAUNCH_OPTIONS), "launch")
        handle = stream_handle(stream)
        values = read_values(self.name, self.parameters, args, handle)
        return self._built_for(values.tensors, arch, options).launch_values(grid, values, handle, options)

    def time(
        self, grid: Extent, args: Sequence[object], *, arch: str | None = None, stream: object = None, **options: Any
    ) -> float:
        """The milliseconds that `launch` takes on a GPU. Options are those of the harness's `build` and `time`."""
        self._refuse_unknown(options, ("arch", *TIME_OPTIONS), "time")
        handle = stream_handle(stream)
        values = read_values(self.name, self.parameters, args, handle)
        return self._built_for(values.tensors, arch, options).time_values(grid, values, handle, options)

    def trace(self, model: Model, arch: str, wave_size: int | None = None, name: str | None = None) -> Function:
        """Run the Python function once for this arch, and return what it did."""
        target = model.arch(arch)
        wave_size = wave_size or target.wave_size
        for unset in (each for each, value in self.constants.items() if value is inspect.Parameter.empty):
            raise KernelError(
                f"the constant '{unset}' has no value; give it a default, or use .using or --set", self.source
            )
        waves = self.constants.get("waves", 1)
        if not isinstance(waves, int) or waves.bit_count() != 1 or not 0 < waves * wave_size <= _MAX_THREADS:
            limit = _MAX_THREADS // wave_size
            raise KernelError(
                f"waves must be a power of two, on {target.name} up to {limit}, not {waves!r}", self.source
            )

        trace = Trace(model, target, wave_size, waves, self.source)
        with in_force(model), trace.recording():
            parameters = [declare(trace, each, self._dtype(each)) for each in self.parameters]
            arguments = [each.traced for each in parameters]
            returned = self.function(*arguments, **{name: self.constants[name] for name in self._keywords})
        if returned is not None:
            raise KernelError("a kernel returns nothing; store its results", self.source)
        if len(trace.blocks) > 1:
            loop = next(item for item in reversed(trace.body.items) if isinstance(item, Compound))
            raise KernelError("this block was left early; use dsl.break_() or dsl.return_()", loop.source)
        for error in trace.debts.values():
            raise error
        symbol = variant_name(self.function.__name__, self._chosen) if name is None else name
        return Function(symbol, inspect.getdoc(self.function) or "", self.constants, parameters, trace)

    def versions(self, model: Model, archs: Iterable[str], name: str | None = None) -> Versions:
        """Trace it for each arch that these names, or lists of names, stand for."""
        if not (targets := model.named_archs(archs)):
            raise OpusgenError("name at least one arch")
        return Versions([self.trace(model, target.name, name=name) for target in targets])

    def _built_for(self, tensors: Sequence[Tensor], arch: str | None, options: dict[str, Any]) -> BuiltKernel:
        """The build for a launch. Its options are taken out of `options`."""
        building: Any = options and {name: options.pop(name) for name in _BUILD_OPTIONS if name in options}
        device = next((tensor.form.device for tensor in tensors if tensor.form.device is not None), None)
        if arch is None:
            arch = _default_arch(device)
        types = [(tensors[index].form.dtype, tensors[index].form.packed) for index, _ in self._inferred]
        key = (arch, repr(building) if building else "", device is None and os.environ.get("OPUSGEN_CXX"), *types)
        if ready := self._ready.get(key):
            built, inputs = ready
            # Options and preambles can name files of the user's. Launches on a GPU's tensors have no time to look.
            reads_files = device is None and (building or built.trace.preamble)
            if not reads_files and inputs.are_unchanged():
                return built
        model, inferred = load_model(building.get("specs", ())), dict[str, object]()
        for (_, name), (dtype, packed) in zip(self._inferred, types, strict=True):
            narrow = (NumberType(each.name) for each in model.dtypes.values() if packed and each.numpy_name == packed)
            if found := next(narrow, None) or of_array(dtype, model, model.arch(arch)):
                inferred.setdefault(name, found)
        built = Kernel(self.function, inferred | self._chosen)._build(arch, building, _first_of_its_code)
        return _keep(self._ready, key, (built, Inputs(self.function, tuple(self.constants.values()))))[0]

    def _build(self, arch: str, options: BuildOptions, choose: Callable[[Module], Module]) -> BuiltKernel:
        model = load_model(options.get("specs", ()))
        source = write_file([Versions([self.trace(model, arch, options.get("wave_size"))])])
        return BuiltKernel(source, choose(compile_source(source, arch, **options)))

    def _refuse_unknown(self, options: Iterable[str], others: Sequence[str], method: str) -> None:
        known = (*others, *_BUILD_OPTIONS)
        for name in options:
            if name not in known and name in self.constants:
                raise OpusgenError(f"'{name}' is a constant; write {self.function.__name__}.using({name}=...).{method}")
        refuse_unknown(options, known, method)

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


def _default_arch(device: int | None) -> str:
    if device is not None:
        return gpu.arch_of(device)
    if len(archs := set(gpu.device_archs())) != 1:
        raise OpusgenError(f'name the arch to build for, as in arch="gfx950": {gpu.describe_devices()}')
    return archs.pop()


def _first_of_its_code(module: Module) -> Module:
    """Kernels that a program makes again and again share one module, so that a GPU loads it once."""
    return _modules.setdefault((id(module.model), module.arch, module.code.data), module)


def _is_same(old: object, new: object) -> bool:
    """Whether two constants that print alike are alike. What prints in full is."""
    if isinstance(old, (tuple, list)) and type(old) is type(new):
        return len(old) == len(new) and all(map(_is_same, old, new))
    return old is new or (isinstance(old, (int, float, str, NumberType)) and old == new)


def _keep(kept: dict[K, V], key: K, value: V) -> V:
    kept[key] = value
    if len(kept) > _MOST_KEPT:
        kept.pop(next(iter(kept)), None)
    return value


def kernel(function: Callable[..., object]) -> Kernel:
    """Makes a Python function a kernel, which `.launch` runs and `.emit` writes as HIP.

    Positional parameters are its arguments, and need a type such as `dsl.Matrix[dsl.bf16]`. Keyword-only ones are
    constants. The function runs only when the kernel is built or emitted, and its operations are then recorded.
    """
    return Kernel(function)
