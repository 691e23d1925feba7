"""What a function's bytecode tells of its loops and blocks. It is there even where the source is not."""

import dis
import functools
import itertools
from types import CodeType

from opusgen.dsl.locations import KernelError, user_frame

_COLLECTING = ("LIST_APPEND", "SET_ADD", "MAP_ADD")  # how a comprehension's turn ends
_JUMPS = ("JUMP_FORWARD", "JUMP_BACKWARD", "JUMP_BACKWARD_NO_INTERRUPT")
_IDLE = ("NOP", "POP_TOP", "POP_EXCEPT", "EXTENDED_ARG", "NOT_TAKEN")


def require_for_statement() -> None:
    """Refuse anything else that iterates over a dsl.range: it would see a single turn."""
    frame = user_frame()
    if frame.f_lasti not in _for_statements(frame.f_code):
        raise KernelError(
            "a dsl.range must stand right after the `in` of a for statement that does not yield: enumerate, zip, "
            "comprehensions and generators would see one turn; compute from its index, or count in a dsl.var"
        )


@functools.lru_cache(maxsize=64)
def _for_statements(code: CodeType) -> set[int]:
    """The offsets at which a `for` with no `yield` in it asks for its iterator."""
    if code.co_name.endswith("comp>"):  # before Python 3.12, a comprehension is a function
        return set()
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    yields = [step.offset for step in steps if step.opname == "YIELD_VALUE"]
    pairs = list(itertools.pairwise(steps))
    repeats = [jump.argval for add, jump in pairs if add.opname in _COLLECTING and jump.opname == "JUMP_BACKWARD"]
    return {
        ask.offset
        for ask, loop in pairs
        if (ask.opname, loop.opname) == ("GET_ITER", "FOR_ITER")
        and not any(ask.offset < target <= loop.offset for target in repeats)
        and not any(loop.offset < offset < loop.argval for offset in yields)
    }


@functools.lru_cache(maxsize=1024)
def leaves_by_jump(code: CodeType, entry: int, leaving: int) -> bool:
    """Whether a `with` that was entered at one offset and left at another ends in a return, break or continue.

    Otherwise it goes on as it would after swallowing an exception.
    """
    bytecode = dis.Bytecode(code)
    steps = list(bytecode)
    inside = next(step.offset for step in steps if step.offset > entry)
    handlers = [each.target for each in bytecode.exception_entries if each.start <= inside < each.end]  # type: ignore[attr-defined]
    handler = [step for step in steps if handlers and step.offset >= handlers[0]]
    if [step.opname for step in handler[:2]] != ["PUSH_EXC_INFO", "WITH_EXCEPT_START"]:
        return False
    swallowing = next(step.argval for step in handler if step.opcode in dis.hasjrel)
    return _course(steps, leaving) != _course(steps, swallowing)


def _course(steps: list[dis.Instruction], after: int) -> list[object]:
    """What runs after an offset. The compiler copies a short ending to each place that leads to it."""
    places = {step.offset: place for place, step in enumerate(steps)}
    place = next(place for place, step in enumerate(steps) if step.offset > after)
    course = list[object]()
    for _ in range(256):  # a loop may never end
        step = steps[place]
        if step.opname not in _JUMPS + _IDLE:
            course.append((step.opname, None if step.opcode in dis.hasjrel else step.argrepr))
        if step.opname.startswith(("RETURN_", "RAISE_", "RERAISE")) or len(course) == 32:
            break
        place = places[step.argval] if step.opname in _JUMPS else place + 1
    return course
