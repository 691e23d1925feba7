"""Atomic updates of global memory and LDS."""

from collections.abc import Callable

from opusgen.dsl.locations import KernelError
from opusgen.dsl.memory import Element, Matrix, Memory
from opusgen.dsl.operations import fill
from opusgen.dsl.syntax import Code, Role
from opusgen.dsl.trace import call, current
from opusgen.dsl.transfers import check_memory, with_indices_for
from opusgen.dsl.values import Value, value_of

_FORMS = """

    The destination is memory, with a tile; or a place `x.at(row, column)`, with a number that counts once for the
    workgroup; or an element `x[row, column]`, with a number that counts once for each thread.
    """


def _atomic(silent: str, returning: str, about: str) -> Callable[[object, object], Value]:
    name = returning.replace("_fetch", "")

    def record(memory: Memory, place: Code, operand: Value) -> Value:
        if memory.dtype.bits < 16:
            raise KernelError(f"atomics take memory of 16, 32 or 64 bits, not {memory.dtype}; accumulate in fp32")
        memory.access.writes = True
        node = current().define(call(f"tiles::{returning}", place, operand), Role.EFFECT, hint="old")
        node.if_unused = (*call(f"tiles::{silent}", place, operand), ";")
        return Value(node, memory.dtype, operand.tile_layout)

    def update(destination: object, value: object) -> Value:
        if not isinstance(destination, Element | Memory):
            raise KernelError(f"{name} updates memory or an element of it, not {destination!r}")
        operand = value_of(value, destination.dtype)
        if isinstance(destination, Element):
            _check_own_number(operand)
            return record(destination.memory, destination.place, operand)
        if isinstance(destination, Matrix) and destination.indices is None and not operand.tile_layout:
            if destination.node.per_thread or operand.node.per_thread:
                raise KernelError("threads differ in this place or number; write x[row, column] for an update by each")
            return record(destination, destination.code, fill((1, 1), operand))[0, 0]
        if not operand.tile_layout:
            raise KernelError(f"{name} takes a number only with an element, such as x[i], or with a matrix's .at")
        destination = check_memory(destination, operand.shape)
        return record(destination, with_indices_for(destination, operand.layout).code, operand)

    update.__name__, update.__doc__ = name, f"{about}, and gives what it held.{_FORMS}"
    return update


def _check_own_number(operand: Value) -> None:
    if operand.tile_layout:
        raise KernelError(f"an element takes a number, not {operand!r}; .at(row, column) gives the place of a tile")
    if not current().tells_threads_apart:
        raise KernelError(
            "every thread would make this same update; write x.at(row, column) to make it once for the workgroup, "
            "or choose the threads with dsl.thread_id()"
        )


atomic_add = _atomic("atomic_add", "atomic_fetch_add", "Adds to memory")
atomic_max = _atomic("atomic_max", "atomic_fetch_max", "Raises memory to a value")
atomic_min = _atomic("atomic_min", "atomic_fetch_min", "Lowers memory to a value")
atomic_exchange = _atomic("atomic_store", "atomic_exchange", "Overwrites memory")


def fence() -> None:
    """Passes global memory between workgroups: store, fence, set a flag atomically; read it atomically, fence, load."""
    current().state(("tiles::fence();",))
