"""Code objects, whether built into the program or loaded by it, and their kernels and variables."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from opusgen.errors import OpusgenError
from opusgen.harness.bundle import image_size
from opusgen.harness.module import Kernel, Module
from opusgen.harness.runtime.api.allocation import allocate_on_host, release
from opusgen.harness.runtime.calls import exported
from opusgen.harness.runtime.memory import Kind
from opusgen.harness.runtime.process import Caller, Registered
from opusgen.harness.runtime.status import Refused, Status, require


class Variable(NamedTuple):
    """A `__device__`, `__constant__` or `__managed__` variable."""

    name: str
    address: int
    size: int


@exported("__hipRegisterFatBinary")
def _register_binary(caller: Caller, wrapper: int) -> int:
    """The bundle's address serves as its handle. It is loaded when it is first used."""
    address: int = caller.channel.unpack("2IQ", wrapper)[2]
    return address


@exported("__hipUnregisterFatBinary")
def _unregister_binary(caller: Caller, binary: int) -> None:
    process = caller.process
    process.binaries.pop(binary, None)
    for key in process.symbols_of.pop(binary, []):
        process.registered.pop(key, None)
        process.functions.pop(key, None)


@exported("__hipRegisterFunction __hipRegisterVar __hipRegisterTexture __hipRegisterSurface")
def _register(caller: Caller, binary: int, on_host: int, name: int) -> None:
    caller.process.registered.setdefault(on_host, Registered(binary, name))
    caller.process.symbols_of.setdefault(binary, []).append(on_host)


@exported("__hipRegisterManagedVar")
def _register_managed(caller: Caller, binary: int, pointer: int, start: int, name: int, size: int) -> None:
    address = allocate_on_host(caller, Kind.MANAGED, size)
    caller.channel.write(address, caller.channel.read(start, size))
    caller.put(pointer, "Q", address)
    caller.process.managed_variables[Registered(binary, name)] = address
    _register(caller, binary, address, name)


def _built_in(caller: Caller, binary: int) -> Module:
    process = caller.process
    if binary not in process.binaries:
        try:
            module = process.device.load(_image_at(caller, binary))
        except OpusgenError as error:
            file, _ = caller.channel.locate(binary)
            raise OpusgenError(f"cannot load the kernels of {file.resolve()}: {error}") from None
        module.twin = process.device.twin
        if module.twin:  # opusgen has built the program
            module.warn_of_spills()
        process.binaries[binary] = _place(caller, module)
        for (owner, name), address in process.managed_variables.items():
            if owner == binary:
                _point(module, caller.channel.string(name), address)
    return process.binaries[binary]


def _image_at(caller: Caller, address: int) -> bytes:
    def read(offset: int, size: int) -> bytes:
        return caller.channel.read(address + offset, size).tobytes()

    return read(0, image_size(read))


def _place(caller: Caller, module: Module) -> Module:
    """Give a module addresses of its own, so that other modules' kernels can reach its variables."""
    size = max(segment.address + segment.size for segment in module.code.segments)
    allocation = caller.process.memory.add("a code object", Kind.MODULE, size, caller.site)
    module.code.base = allocation.address
    allocation.content = module.image
    return module


def _point(module: Module, name: str, address: int) -> None:
    """Kernels reach a managed variable through a pointer of its name."""
    if name in module.code.symbols:
        start = module.code.symbols[name].address
        module.image[start : start + 8] = np.array([address], np.uint64).view(np.uint8)


def kernel(caller: Caller, handle: int) -> Kernel:
    """The kernel behind a `hipFunction_t`, or behind the address of a `__global__` function."""
    process = caller.process
    if handle not in process.functions and handle in process.registered:
        binary, name = process.registered[handle]
        module, symbol = _built_in(caller, binary), caller.channel.string(name)
        if symbol not in module.code.kernels:
            raise OpusgenError(f"the program has no code for its kernel {symbol} on {module.arch}")
        process.functions[handle] = module.kernel(symbol)
    return process.functions[handle]


def variable(caller: Caller, on_host: int) -> Variable:
    """The variable that this address of the host stands for."""
    require(on_host in caller.process.registered, Status.InvalidSymbol)
    binary, name = caller.process.registered[on_host]
    return _variable(_built_in(caller, binary), caller.channel.string(name), Status.InvalidSymbol)


def _variable(module: Module, name: str, otherwise: Status) -> Variable:
    symbols = module.code.symbols
    require(name in symbols and name not in module.code.kernels, otherwise)
    start, size = symbols[name]
    if managed := symbols.get(f"{name}.managed"):
        return Variable(name, int(module.image[start : start + 8].view(np.uint64)[0]), managed.size)
    return Variable(name, module.code.base + start, size)


@exported("hipGetSymbolAddress", gives="Q")
def _address(caller: Caller, symbol: int) -> int:
    return variable(caller, symbol).address


@exported("hipGetSymbolSize", gives="Q")
def _size(caller: Caller, symbol: int) -> int:
    return variable(caller, symbol).size


@exported("hipModuleLoad", gives="Q")
def _load_file(caller: Caller, name: int) -> int:
    require(name)
    path = caller.channel.folder / caller.channel.string(name)
    require(path.is_file(), Status.FileNotFound)
    return _load(caller, path)


@exported("hipModuleLoadData hipModuleLoadDataEx hipModuleLoadFatBinary", gives="Q")
def _load_data(caller: Caller, image: int) -> int:
    require(image)
    return _load(caller, image)


def _load(caller: Caller, source: Path | int) -> int:
    device = caller.process.device
    try:
        module = device.load(source.read_bytes() if isinstance(source, Path) else _image_at(caller, source))
    except OpusgenError as error:
        device.say_once(f"{caller.name} fails: {error}")
        raise Refused(Status.InvalidImage) from None
    _place(caller, module)
    for name, (start, size) in module.code.symbols.items():
        if name.endswith(".managed"):
            address = allocate_on_host(caller, Kind.MANAGED, size)
            caller.channel.write(address, module.image[start : start + size])
            _point(module, name.removesuffix(".managed"), address)
    return caller.process.modules.add(module)


@exported("hipModuleUnload")
def _unload(caller: Caller, handle: int) -> None:
    process = caller.process
    module = process.modules[handle]
    del process.modules[handle]
    for function in [function for function, found in process.functions.items() if found.module is module]:
        del process.functions[function]
    if image := process.memory.holding(module.code.base):
        release(caller, image)


@exported("hipModuleGetFunction", gives="Q")
def _function(caller: Caller, handle: int, name: int) -> int:
    require(name)
    module, symbol = caller.process.modules[handle], caller.channel.string(name)
    require(symbol in module.code.kernels, Status.NotFound)
    return caller.process.functions.add(module.kernel(symbol))


@exported("hipGetFuncBySymbol", gives="Q")
def _function_by_address(caller: Caller, function: int) -> int:
    kernel(caller, function)
    return function


@exported("hipModuleGetGlobal")
def _global(caller: Caller, address: int, size: int, handle: int, name: int) -> None:
    require(name)
    found = _variable(caller.process.modules[handle], caller.channel.string(name), Status.NotFound)
    for out, value in (address, found.address), (size, found.size):
        if out:
            caller.put(out, "Q", value)


@exported("hipKernelNameRef hipKernelNameRefByPtr")
def _kernel_name(caller: Caller, function: int) -> int:
    known = function in caller.process.functions or function in caller.process.registered
    return caller.lasting_string(kernel(caller, function).name) if known else 0
