"""Streams and events. Work is done as it is queued, which is one of the orders that a GPU may choose."""

import time

from opusgen.harness.runtime.calls import Int, Unsigned, exported
from opusgen.harness.runtime.process import Caller, Event, Stream
from opusgen.harness.runtime.status import Status, require

_NON_BLOCKING = 1
_LEAST_PRIORITY, _GREATEST_PRIORITY = 1, -1
_DISABLE_TIMING = 2
_EVENT_FLAGS = 0xE000_0007


@exported("hipStreamCreateWithPriority", gives="Q")
def _create_with_priority(caller: Caller, flags: Unsigned, priority: Int) -> int:
    require(flags <= _NON_BLOCKING)
    return caller.process.streams.add(Stream(flags, min(max(priority, _GREATEST_PRIORITY), _LEAST_PRIORITY)))


@exported("hipStreamCreateWithFlags", gives="Q")
def _create_with_flags(caller: Caller, flags: Unsigned) -> int:
    return _create_with_priority(caller, flags, 0)


@exported("hipStreamCreate", gives="Q")
def _create(caller: Caller) -> int:
    return _create_with_flags(caller, 0)


@exported("hipStreamDestroy")
def _destroy(caller: Caller, stream: int) -> None:
    require(caller.process.streams.pop(stream, None) is not None, Status.InvalidHandle)


@exported("hipDeviceSynchronize hipCtxSynchronize", on_stream="hipStreamSynchronize hipStreamQuery")
def _synchronize(caller: Caller) -> None:
    """All work is done already."""


@exported("hipDeviceGetStreamPriorityRange")
def _priority_range(caller: Caller, least: int, greatest: int) -> None:
    for out, priority in (least, _LEAST_PRIORITY), (greatest, _GREATEST_PRIORITY):
        if out:
            caller.put(out, "i", priority)


@exported("hipStreamGetFlags")
def _flags(caller: Caller, stream: int, out: int) -> None:
    caller.put(out, "I", caller.process.stream(stream).flags)


@exported("hipStreamGetPriority")
def _priority(caller: Caller, stream: int, out: int) -> None:
    caller.put(out, "i", caller.process.stream(stream).priority)


@exported("hipStreamGetDevice hipStreamIsCapturing")
def _zero(caller: Caller, stream: int, out: int) -> None:
    """There is one device, and no call that starts a capture."""
    caller.process.stream(stream)
    caller.put(out, "i", 0)


@exported("hipStreamWaitEvent")
def _wait_for_event(caller: Caller, stream: int, event: int, flags: Unsigned) -> None:
    caller.process.stream(stream)
    _query_event(caller, event)
    require(flags == 0)


@exported("hipLaunchHostFunc")
def _host_function(caller: Caller, stream: int, function: int, data: int) -> None:
    _call_back(caller, stream, function, data)


@exported("hipStreamAddCallback")
def _add_callback(caller: Caller, stream: int, function: int, data: int, flags: Unsigned) -> None:
    require(flags == 0)
    _call_back(caller, stream, function, stream, Status.Success, data)


def _call_back(caller: Caller, stream: int, function: int, *arguments: int) -> None:
    caller.process.stream(stream)
    require(function)
    busy = caller.process.device.busy
    busy.release()  # the function may wait for a thread that makes calls of its own
    try:
        caller.channel.call(function, *arguments)
    finally:
        busy.acquire()


@exported("hipEventCreateWithFlags", gives="Q")
def _create_event_with_flags(caller: Caller, flags: Unsigned) -> int:
    require(not flags & ~_EVENT_FLAGS)
    return caller.process.events.add(Event(flags))


@exported("hipEventCreate", gives="Q")
def _create_event(caller: Caller) -> int:
    return _create_event_with_flags(caller, 0)


@exported("hipEventDestroy")
def _destroy_event(caller: Caller, event: int) -> None:
    require(caller.process.events.pop(event, None), Status.InvalidHandle)


@exported("", on_stream="hipEventRecord")
def record(caller: Caller, event: int) -> None:
    """Stamp an event with the present time."""
    caller.process.events[event].time = time.perf_counter()


@exported("hipEventRecordWithFlags")
def _record_with_flags(caller: Caller, event: int, stream: int, flags: Unsigned) -> None:
    caller.process.stream(stream)
    record(caller, event)


@exported("hipEventSynchronize hipEventQuery")
def _query_event(caller: Caller, event: int) -> None:
    require(event in caller.process.events, Status.InvalidHandle)


@exported("hipEventElapsedTime", gives="f")
def _elapsed(caller: Caller, start: int, stop: int) -> float:
    events = [caller.process.events[start], caller.process.events[stop]]
    times = [event.time for event in events if event.time is not None and not event.flags & _DISABLE_TIMING]
    require(len(times) == 2, Status.InvalidHandle)
    caller.process.device.say_once("event times are the emulator's, and say nothing of a GPU's speed")
    return 1000 * (times[1] - times[0])
