"""The record of the kernel that is being traced."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from opusgen.dsl.locations import KernelError, line_of, remarks_above, user_frame
from opusgen.dsl.syntax import (
    Binding,
    Block,
    Code,
    Compound,
    Item,
    Node,
    Remark,
    Role,
    Statement,
    Use,
    is_per_thread,
    uses_in,
)
from opusgen.harness.source_lines import SourceLine
from opusgen.model import Arch, Model, load_model
from opusgen.spec.tables import Specs

MAX_OPERATIONS = 100_000
MAX_NESTING = 64

_current: ContextVar[Trace] = ContextVar("trace")
_tables: ContextVar[Model | None] = ContextVar("tables", default=None)


@dataclass
class Access:
    """Whether the kernel may write through an argument. If not, it is const."""

    writes: bool = False
    loads_tiles: bool = False


class Traced:
    """What a kernel's Python variables hold."""

    node: Node

    @property
    def code(self) -> Code:
        """How C++ refers to it."""
        return (Use(self.node),)


class Trace:
    """All that a kernel's function has done so far. `epoch` counts its statements."""

    def __init__(self, model: Model, arch: Arch, wave_size: int, waves: int, source: SourceLine) -> None:
        self.model = model
        self.arch = arch
        self.wave_size = wave_size
        self.waves = waves
        self.source = source
        self.top = Block()
        self.body = Block()
        self.blocks = [self.body]
        self.printout: Node | None = None
        self.preamble: list[Statement] = []
        self.assumptions = {f"OPUS_WAVE_SIZE == {wave_size}"}  # what Python took from the arch, for the preprocessor
        self.type_names: set[str] = set()
        self.lds: list[tuple[int, SourceLine]] = []
        self.debts: dict[object, KernelError] = {}
        self.last_use: dict[Node, int] = {}  # by epoch
        self.tells_threads_apart = False  # until then, every thread has the same numbers and takes the same path
        self.operations = 0
        self.epoch = 0
        self.dividers: list[int] = []  # the epochs of statements that no expression may move past
        self._remarked: set[tuple[Block, SourceLine]] = set()
        self._fetches: list[Node] = []
        self._followers: dict[Code, Node] = {}

    @property
    def fresh_fetches(self) -> list[Node]:
        """The fetches after which no other statement has come."""
        return self._fetches if self._fetches and self._fetches[-1].epoch == self.epoch - 1 else []

    @contextmanager
    def recording(self) -> Iterator[None]:
        """Make this the current trace while the kernel's function runs."""
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)
            self.top.is_open = self.body.is_open = False

    def define(self, code: Code, role: Role = Role.PURE, binding: Binding = Binding.ATOM, hint: str = "value") -> Node:
        """Record a result. `hint` names it if no Python variable does."""
        if role is Role.PURE and any(node.role is Role.VARIABLE for node in uses_in(code)):
            role = Role.READ
        block = self.top if role in (Role.TOP, Role.ALIAS) else self.blocks[-1]
        node = Node(code, role, block, self._visit(code, remarks=block is not self.top), self.epoch, binding, hint)
        node.per_thread = is_per_thread(code)
        block.items.append(node)
        if role is Role.FETCH:
            self._fetches = [*self.fresh_fetches, node]
        self.epoch += role in (Role.EFFECT, Role.FETCH)
        return node

    def define_after(self, operand: Node, code: Code, hint: str) -> Node:
        """Record a result that depends only on `operand`, right behind that. The same code gives the same one."""
        source = self._visit(code)
        if code not in self._followers:
            node = self._followers[code] = Node(code, Role.PURE, operand.block, source, operand.epoch, hint=hint)
            items = operand.block.items
            items.insert(_position_from_end(items, operand) + 1, node)
        return self._followers[code]

    def put_ahead_of_fetches(self, read: Node) -> None:
        """Loads return in order, so a wait for this one would also be a wait for the fetches just before it."""
        items = self.blocks[-1].items
        for fetch in self.fresh_fetches:
            items.append(items.pop(_position_from_end(items, fetch)))
            read.is_pinned = True

    def declare(self, hint: str, block: Block) -> Node:
        """A name that something else declares."""
        return Node((), Role.DECLARED, block, line_of(user_frame()), self.epoch, hint=hint)

    def state(self, code: Code, *, verbatim: bool = False) -> None:
        """Record a statement, which stays where it is."""
        self._add(Statement(code, self._visit(code), self.epoch, verbatim))

    def open(self, keyword: str, header: Code, body: Block) -> Compound:
        """Record an if, else, for or while, and enter its body."""
        compound = Compound(keyword, header, body, self._visit(header), self.epoch)
        body.per_thread = is_per_thread(header)
        self._add(compound)
        self.enter(body)
        return compound

    def enter(self, block: Block) -> None:
        """Record into `block` until the next `close`."""
        if len(self.blocks) > MAX_NESTING:
            raise KernelError(f"blocks are nested more than {MAX_NESTING} deep")
        self.blocks.append(block)

    def close(self) -> None:
        """End the innermost block."""
        self.name_locals()
        self.blocks.pop().is_open = False
        self.epoch += 1

    def note_uses(self, code: Code) -> None:
        """Note that `code` reads its operands now, and refuse those whose block has ended."""
        for node in uses_in(code):
            if not node.block.is_open:
                raise KernelError(
                    f"this uses a value from line {node.source.line}, whose block or kernel has ended; "
                    "make a dsl.var before the block, and set it there"
                )
            self.last_use[node] = self.epoch

    def owe(self, key: object, problem: str) -> None:
        """Note what is an error unless it is settled before the kernel ends."""
        self.debts[key] = KernelError(problem)

    def settle(self, key: object) -> None:
        """Drop what `owe` noted under this key."""
        self.debts.pop(key, None)

    def name_locals(self) -> None:
        """Give results the names of the Python variables that hold them now."""
        for name, held in user_frame().f_locals.items():
            if isinstance(held, Traced) and not held.node.python_name and name.strip("_"):
                held.node.python_name = name

    def _add(self, item: Item) -> None:
        self.blocks[-1].items.append(item)
        self.epoch += 1

    def _visit(self, code: Code, *, remarks: bool = True) -> SourceLine:
        self.operations += 1
        if self.operations > MAX_OPERATIONS:
            raise KernelError(
                f"the kernel has over {MAX_OPERATIONS} operations; Python loops unroll, dsl.range does not"
            )
        self.note_uses(code)
        self.name_locals()
        source, block = line_of(user_frame()), self.blocks[-1]
        if remarks and (block, source) not in self._remarked:
            self._remarked.add((block, source))
            block.items += map(Remark, remarks_above(source))
        return source


def _position_from_end(items: list[Item], node: Node) -> int:
    return next(i for i in range(len(items) - 1, -1, -1) if items[i] is node)


def current() -> Trace:
    """The trace that is being recorded. Outside a kernel that is an error."""
    if trace := _current.get(None):
        return trace
    raise KernelError("this works only while a @dsl.kernel function is being traced")


def model_in_force(specs: Specs = ()) -> Model:
    """The tables with `specs` laid over them. Without any: those of the kernel or command at hand, or the built-in."""
    return load_model(specs) if specs else _tables.get() or load_model()


@contextmanager
def in_force(model: Model) -> Iterator[None]:
    """Within it, number types and archs are looked up in these tables."""
    token = _tables.set(model)
    try:
        yield
    finally:
        _tables.reset(token)


def target(name: str | None = None, *, specs: Specs = ()) -> Arch:
    """The arch that the kernel is being traced for, or one by name: `.has(feature)`, `.lds_bytes` and so on."""
    if name is not None:
        return model_in_force(specs).arch(name)
    trace = current()
    trace.assumptions.add(f"defined(__{trace.arch.identifier}__)")
    return trace.arch


def compose(template: str, *parts: object) -> Code:
    """Fill each {} with a traced thing, a piece of code or plain text. A traced thing before . or [ binds tightly."""
    code: list[str | Use] = []
    first, *texts = template.split("{}")
    code.append(first)
    for part, text in zip(parts, texts, strict=True):
        pieces = (
            part.code
            if isinstance(part, Traced)
            else part
            if isinstance(part, tuple) and not isinstance(part, Use)
            else (part,)
        )
        for piece in pieces:
            if isinstance(piece, Use):
                code.append(Use(piece.node, Binding.ATOM) if text[:1] in (".", "[") else piece)
            else:
                code.append(str(piece))
        code.append(text)
    return tuple(piece for piece in code if piece != "")


def call(function: str | Code, *arguments: object) -> Code:
    """`function(arguments...)`, each of which is whatever `compose` takes."""
    return compose("{}(" + ", ".join(["{}"] * len(arguments)) + ")", function, *arguments)
