"""The last error of a thread, and the names of errors."""

from opusgen.harness.runtime.calls import Int, exported
from opusgen.harness.runtime.process import Caller
from opusgen.harness.runtime.status import Status

_BY_CODE = {status.value: status for status in Status}


@exported("hipPeekAtLastError")
def _peek(caller: Caller) -> Status:
    caller.process.device.unnoticed.pop(caller.channel, None)
    return caller.last_error


@exported("hipGetLastError hipExtGetLastError")
def _take(caller: Caller) -> Status:
    status, caller.last_error = _peek(caller), Status.Success
    return status


@exported("hipGetErrorName")
def _name(caller: Caller, code: Int) -> int:
    return caller.lasting_string(f"hipError{_BY_CODE.get(code, Status.Unknown).name}" if code else "hipSuccess")


@exported("hipGetErrorString")
def _text(caller: Caller, code: Int) -> int:
    status = _BY_CODE.get(code, Status.Unknown)
    return caller.lasting_string(status.text or status.name)


@exported("hipDrvGetErrorName")
def _put_name(caller: Caller, code: Int, out: int) -> None:
    caller.put(out, "Q", _name(caller, code))


@exported("hipDrvGetErrorString")
def _put_text(caller: Caller, code: Int, out: int) -> None:
    caller.put(out, "Q", _text(caller, code))
