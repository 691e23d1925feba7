"""Reads the tensors and streams of other libraries, without copying any data. TVM's FFI unpacks the DLPack capsules."""

import functools
import operator
import re
import sys
from collections.abc import Callable, Sequence
from typing import Any

import ml_dtypes
import numpy as np

from opusgen.errors import OpusgenError
from opusgen.harness.tensors import REMEMBERED_FORMS, Form, Tensor, Unusable, of_numpy

# DLPack's types of device. The host's memory is plain, or pinned by CUDA or by ROCm.
_HOST, _ROCM = (1, 3, 11), 10
_LAST_DEFAULT_STREAM = 2

Reader = Callable[[Any, int | None], Tensor]
"""Describes a tensor, for use on a stream."""

_Exporter = Callable[[Any, int | None], tuple[object, bool]]
"""Gives a tensor's capsule, and whether the tensor may be written."""


def reader_of(value: object) -> Reader | None:
    """How to read a tensor. None if it is no tensor."""
    kind: Any = type(value)
    return _reader(kind)


@functools.lru_cache(maxsize=256)
def _reader(kind: type) -> Reader | None:
    if issubclass(kind, np.ndarray):
        return lambda array, _: of_numpy(array)
    if not hasattr(kind, "__dlpack__"):
        return None
    from tvm_ffi import from_dlpack  # slow to import, and NumPy's arrays do without it

    return functools.partial(_read, from_dlpack, _export_torch if issubclass(kind, _torch_type()) else _export)


def stream_handle(stream: Any) -> int | None:
    """The `hipStream_t` of an integer, or of a stream of torch, HIP Python or CuPy. None stays None."""
    if stream is None:
        return None
    if isinstance(stream, int | np.integer) and not isinstance(stream, bool) and 0 <= stream < 2**64:
        return int(stream)
    if hasattr(stream, "as_c_void_p"):
        return int(stream)
    for name in "cuda_stream", "ptr":
        if hasattr(stream, name):
            return operator.index(getattr(stream, name))
    raise OpusgenError(f"stream must be a stream of torch, HIP Python or CuPy, or its handle as an int, not {stream!r}")


def current_stream(tensors: Sequence[Tensor], device: int) -> int:
    """Torch's current stream, if one of its tensors is on the GPU. Otherwise the default stream."""
    on_gpu = [tensor.source for tensor in tensors if tensor.form.device is not None]
    others = [source for source in on_gpu if not isinstance(source, _torch_type())]
    if len(others) == len(on_gpu):
        return 0
    stream: int = sys.modules["torch"].cuda.current_stream(device).cuda_stream
    for source in others if stream else ():
        _export(source, stream)  # its library has prepared it only for the default stream
    return stream


def _torch_type() -> Any:
    """Whoever has one of its tensors has imported torch already."""
    return getattr(sys.modules.get("torch"), "Tensor", ())


def _export(source: Any, stream: int | None) -> tuple[object, bool]:
    """The library makes `stream` wait for whatever it has queued for the tensor."""
    is_ordered = stream is not None and source.__dlpack_device__()[0] == _ROCM
    options = {"stream": stream if stream and stream > _LAST_DEFAULT_STREAM else 0} if is_ordered else {}
    try:
        return source.__dlpack__(**options), True
    except BufferError:  # only a capsule with a version can describe a read-only tensor
        return source.__dlpack__(**options, max_version=(1, 0)), False


def _export_torch(source: Any, _: int | None) -> tuple[object, bool]:
    """Unlike `__dlpack__`, this takes a tensor that requires a gradient, and leaves the streams alone."""
    if source.is_neg():  # DLPack would show the values without it
        raise ValueError("it is a view whose negation is yet to be done; pass x.resolve_neg()")
    return sys.modules["torch"].to_dlpack(source), True


def _read(unpack: Callable[[object], Any], export: _Exporter, source: object, stream: int | None) -> Tensor:
    try:
        capsule, writeable = export(source, stream)
        shared = unpack(capsule)
    except Exception as error:  # each library has its own
        reason = str(error).partition("\n")[0]
        raise Unusable(f"cannot be shared through DLPack: {reason}") from None
    try:
        dtype = shared.dtype
    except ValueError:
        raise Unusable("has complex or other elements that opusgen cannot pass; view it as floats or uint8") from None
    form = _form(dtype, shared.shape, shared.strides, *shared.__dlpack_device__(), writeable)
    address = shared.data_ptr()
    if not address and form.span:
        raise Unusable("has no memory of its own, as a fake or distributed tensor has none")
    return Tensor(address, form, source, shared)


@functools.lru_cache(maxsize=REMEMBERED_FORMS)
def _form(
    dtype: Any, shape: tuple[int, ...], steps: tuple[int, ...], device_type: int, device_id: int, writeable: bool
) -> Form:
    if device_type != _ROCM and device_type not in _HOST:
        raise Unusable(f"is neither on the CPU nor on an AMD GPU, but on a device of DLPack's type {device_type}")
    device, name = device_id if device_type == _ROCM else None, re.sub(r"x\d+$", "", dtype)
    if dtype.bits < 8 and dtype.bits * dtype.lanes == 8:
        return Form(np.dtype(np.uint8), shape, steps, device, writeable, packed=name)
    number = getattr(ml_dtypes, name, None) or getattr(np, name, None)
    if number is None or dtype.bits < 8 or dtype.lanes != 1:
        raise Unusable(f"has elements of type {dtype}, which opusgen cannot pass; view it as uint8")
    return Form(np.dtype(number), shape, tuple(step * dtype.itemsize for step in steps), device, writeable)
