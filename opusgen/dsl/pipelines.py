"""Copies from global memory to LDS that run behind other work."""

from opusgen.dsl.layouts import wave_count
from opusgen.dsl.locations import KernelError
from opusgen.dsl.memory import Matrix, Shared
from opusgen.dsl.syntax import Code, Node, Role
from opusgen.dsl.trace import Traced, call, current
from opusgen.dsl.transfers import check_memory, with_indices_ready

MOST_IN_FLIGHT = 65535


class Fetch(Traced):
    """A copy into LDS that is under way. `when_deep` is its code if it turns out to stay in flight across turns."""

    def __init__(self, node: Node, when_deep: Code) -> None:
        self.node = node
        self.when_deep = when_deep


def fetch(destination: Shared, source: Matrix, *, through_registers: bool = False, waves: int | None = None) -> Fetch:
    """Starts to fill an LDS tile or part. `through_registers` leaves it alone until `land`, so it may be in use."""
    if not isinstance(destination, Shared) or not isinstance(source, Matrix):
        raise KernelError(f"fetch fills an LDS tile from a matrix, not {destination!r} from {source!r}")
    if destination.transposed != source.transposed or destination.dtype != source.dtype:
        raise KernelError("fetch neither converts nor transposes; load and store do")
    if source.transposed:
        destination, source = destination.T, source.T
    check_memory(source, destination.shape)
    count, route = wave_count(waves), ", tiles::route::registers" if through_registers else ""
    source = with_indices_ready(source, (f"tiles::indices_for_fetch<{count}, {destination.cxx_type}{route}>",))
    code = call(f"tiles::fetch<{count}{route}>", destination, source)
    when_deep = code if route else call(f"tiles::fetch<{count}, tiles::route::deep>", destination, source)
    started = Fetch(current().define(code, Role.FETCH, hint="fetch"), when_deep)
    current().owe(started, "this fetch never lands; pass it to dsl.land")
    return started


def land(*fetches: Fetch, in_flight: int | None = None) -> None:
    """Finishes this wave's share of some fetches, or of all if none is given. A barrier shows it to the other waves.

    With `in_flight`, the fetches are the newest group of a pipeline. All earlier fetches finish, except that the last
    `in_flight` groups like this one, itself included, may stay in flight.
    """
    for each in fetches:
        if not isinstance(each, Fetch):
            raise KernelError(f"land takes what fetch returns, not {each!r}")
        current().settle(each)
    if len(set(fetches)) < len(fetches):
        raise KernelError("land was given the same fetch twice")
    if in_flight is not None and not (type(in_flight) is int and 0 <= in_flight <= MOST_IN_FLIGHT):
        raise KernelError(
            f"in_flight counts groups of fetches, as a Python int up to {MOST_IN_FLIGHT}, not {in_flight!r}"
        )
    if in_flight and not fetches:
        raise KernelError("in_flight counts groups like the newest, so land needs that group's fetches")
    if in_flight:
        for each in fetches:
            each.node.code = each.when_deep
    epochs = [each.node.epoch for each in fetches]
    if epochs == list(range(current().epoch - len(fetches), current().epoch)):
        for each in fetches:
            each.node.role = Role.PURE  # nothing lies between, so it can be written inside the call
    count = "" if fetches and in_flight is None else f"<{in_flight or 0}>"
    current().state((*call(f"tiles::land{count}", *fetches), ";"))
