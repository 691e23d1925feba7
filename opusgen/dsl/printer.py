"""Writes traces as HIP, and remembers the Python line behind each line."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

from opusgen.dsl.dtypes import NumberType
from opusgen.dsl.functions import Function, Versions
from opusgen.dsl.launchers import write_launcher
from opusgen.dsl.names import Names
from opusgen.dsl.placement import Placement
from opusgen.dsl.syntax import Binding, Block, Code, Compound, Node, Remark, Role, Statement, Use
from opusgen.dsl.trace import Trace
from opusgen.dsl.wrapping import WIDTH, comment, wrapped
from opusgen.harness.source_lines import SourceLine

_INDENT = 4
_MOST_WAVES_IN_HOST_PASS = 16  # it assumes 64 lanes, and refuses a layout of over 1024 threads
_PRINTABLE = (int, float, str, NumberType)


class Source(NamedTuple):
    """`origins[i]` is the Python behind line i + 1."""

    text: str
    origins: list[SourceLine | None]
    kernels: Sequence[Versions]


_Line = tuple[str, SourceLine | None]


def write_file(kernels: Sequence[Versions], *, launchers: bool = False) -> Source:
    """One HIP file that holds all the kernels, which are traced for the same archs."""
    traces = [function.trace for kernel in kernels for function in kernel.functions]
    archs = [function.trace.arch.name for function in kernels[0].functions]
    includes = ["hip/hip_runtime_api.h"] * launchers + ["opus/hip_minimal.hpp", "opus/tile.hpp"]
    lines = _plain([*comment(f"Written by opusgen for {', '.join(archs)}.", 0), *map("#include <{}>".format, includes)])
    lines += _plain(["", *_guard(traces, archs), "", "namespace tiles = opus::tiles;"])

    definitions: list[_Line] = []
    for kernel in kernels:
        definitions += [("", None), *_definition(kernel), *_plain(["", *write_launcher(kernel)] if launchers else [])]
    text = "\n".join(line for line, _ in definitions)
    type_names = sorted({name for trace in traces for name in trace.type_names if name in text})
    lines += [*_plain(f"using opus::{name};" for name in type_names), *_preambles(traces), *definitions]
    return Source("".join(f"{line}\n" for line, _ in lines), [origin for _, origin in lines], kernels)


def _plain(lines: Iterable[str]) -> list[_Line]:
    return [(line, None) for line in lines]


def _guard(traces: Sequence[Trace], archs: Sequence[str]) -> list[str]:
    """A file for one arch serves any other that shares the figures it took. A file for several serves just those."""
    conditions = []
    for arch in archs:
        own = [trace for trace in traces if trace.arch.name == arch]
        assumptions = {each for trace in own for each in trace.assumptions}
        conditions.append(" && ".join(sorted(assumptions | {_is_target(own[0])} if archs[1:] else assumptions)))
    problem = "holds no code for this target" if archs[1:] else "holds figures that this target does not share"
    return [
        *_directive(
            "#if OPUS_DEVICE_PASS && !(", [f"({each})" for each in conditions] if archs[1:] else conditions, ")"
        ),
        f'#error "this was traced for {", ".join(archs)}, and {problem}; emit it again"',
        "#endif",
    ]


def _is_target(trace: Trace) -> str:
    return f"defined(__{trace.arch.identifier}__)"


def _directive(start: str, alternatives: Iterable[str], end: str = "") -> list[str]:
    alternatives = list(dict.fromkeys(alternatives))
    line = start + " || ".join(alternatives) + end
    continued = start + f" || \\\n{' ' * len(start)}".join(alternatives) + end
    return [line] if len(line) <= WIDTH else continued.split("\n")


def _preambles(traces: Sequence[Trace]) -> list[_Line]:
    """Each passage once. If the archs differ in them, each arch has its own, in its own order."""
    passages: dict[str, dict[str, list[_Line]]] = {_is_target(trace): {} for trace in traces}
    for trace in traces:
        for each in trace.preamble:
            text = str(each.code[0])
            passages[_is_target(trace)][text] = [("", None), *((line, each.source) for line in text.split("\n"))]
    return _chosen_by_target({target: [*chain(*own.values())] for target, own in passages.items()})


def _chosen_by_target(versions: dict[str, list[_Line]]) -> list[_Line]:
    """Each version under its condition, unless all are alike. The host pass then has none."""
    alike: dict[tuple[str, ...], list[str]] = {}
    for target, version in versions.items():
        alike.setdefault(tuple(line for line, _ in version), []).append(target)
    if len(alike) == 1:
        return next(iter(versions.values()))
    lines: list[_Line] = []
    for targets in (targets for text, targets in alike.items() if text):
        lines += [*_plain(_directive("#elif " if lines else "#if ", targets)), *versions[targets[0]]]
    return [*lines, ("#endif", None)]


def _definition(kernel: Versions) -> list[_Line]:
    function, threads = kernel.first, kernel.threads
    source, waves = function.trace.source, function.trace.waves
    printers = {_is_target(each.trace): _Printer(each, kernel.prints) for each in kernel.functions}
    first = next(iter(printers.values()))
    body = _chosen_by_target({target: printer.lines for target, printer in printers.items()})
    if body is first.lines and waves > _MOST_WAVES_IN_HOST_PASS:
        body = [("#if OPUS_DEVICE_PASS", None), *body, ("#endif", None)]

    plain = {name: value for name, value in function.constants.items() if isinstance(value, _PRINTABLE)}
    settings = ", ".join(f"{name}={value}" for name, value in plain.items())
    size = f"{threads} threads" if threads else f"{waves} times the GPU's wave size"
    usage = f"Launch workgroups of {size}." + f" Traced with {settings}." * bool(settings)
    comments = [line for paragraph in [*function.about.split("\n\n"), usage] for line in comment(paragraph, 0)]

    spellings = [each.spelling(written) for each, written in zip(function.parameters, kernel.writes, strict=True)]
    parameters = [
        f"{'' if is_used and body is first.lines else '[[maybe_unused]] '}{spelling} {name}"
        for spelling, (name, is_used) in zip([*spellings, "tiles::printout"], first.parameters, strict=False)
    ]
    head = [f'extern "C" __global__ __launch_bounds__({threads})']
    if not threads:  # the host pass has no wave size, and needs no bound
        head = [
            'extern "C" __global__',
            "#if OPUS_DEVICE_PASS",
            f"__launch_bounds__({waves} * OPUS_WAVE_SIZE)",
            "#endif",
        ]
    head += wrapped(f"void {function.name}({', '.join(parameters)}) {{", 0)
    return [*_plain(comments), *((line, source) for line in head), *body, ("}", source)]


class _Printer:
    """`lines` are a function's body. `parameters` has the name of each, and whether the body uses it."""

    def __init__(self, function: Function, with_printout: bool) -> None:
        trace = function.trace
        self.lines: list[_Line] = []
        self._placement = Placement(trace)
        self._scope = Names()
        self._names: dict[Node, str] = {}
        self._indent = _INDENT

        nodes = [each.traced.node for each in function.parameters] + ([trace.printout] if trace.printout else [])
        self.parameters = [(self._name(node), bool(self._placement.uses[node])) for node in nodes]
        if with_printout and not trace.printout:
            self.parameters.append((self._scope.claim("printout"), False))
        self._items(trace.top)
        self._blank()
        self._items(trace.body)
        self._drop_blank()

    def _items(self, block: Block) -> None:
        for item in block.items:
            if isinstance(item, Remark):
                self._comment(item.text) if item.text else self._blank()
            elif isinstance(item, Compound):
                self._compound(item)
            elif isinstance(item, Statement) and item.verbatim:
                self.lines += [
                    ((" " * self._indent + line).rstrip(), item.source) for line in self._text(item.code).split("\n")
                ]
            elif isinstance(item, Statement):
                self._add(self._statement(item.code), item.source)
            elif item.if_unused and not self._placement.uses[item]:
                self._add(self._text(item.if_unused), item.source)
            elif item in self._placement.declared:
                code = self._text(item.code)
                self._add(item.declaration.format(name=self._name(item), code=code), item.source)

    def _statement(self, code: Code) -> str:
        """x = x + y reads better as x += y."""
        match code:
            case (Use(variable), " = ", Use(new), ";") if new not in self._names:
                match new.code:
                    case (Use(left), " + " | " - " | " * " | " / " as operator, Use(right)) if left is variable:
                        return self._text((Use(variable), f"{operator.rstrip()}= ", Use(right), ";"))
        return self._text(code)

    def _compound(self, compound: Compound) -> None:
        self._scope.enter()
        test = compound.test
        if compound.pragma:
            self.lines.append((compound.pragma, compound.source))
        if compound.keyword == "else":
            self.lines.pop()
            self._add("} else {", compound.source)
        elif test and any(not isinstance(i, Node | Remark) or i in self._placement.declared for i in test.items):
            self._add("while (true) {", compound.source)
        else:
            self._add(f"{compound.keyword} ({self._text(compound.header)}) {{", compound.source)
            test = None
        self._indent += _INDENT
        if test:
            self._items(test)
            self._add(f"if (!{self._text(compound.header, Binding.ATOM)}) break;", compound.source)
        self._items(compound.body)
        self._close(compound.source)
        self._scope.leave()

    def _text(self, code: Code, binding: Binding = Binding.ANY) -> str:
        return "".join(
            part if isinstance(part, str) else self._operand(part.node, max(part.binding, binding)) for part in code
        )

    def _operand(self, node: Node, binding: Binding) -> str:
        if node in self._names or node.role is Role.DECLARED:
            return self._name(node)
        text = self._text(node.code)
        return text if node.binding >= binding else f"({text})"

    def _name(self, node: Node) -> str:
        if node not in self._names:
            self._names[node] = self._scope.claim(node.python_name or node.hint)
        return self._names[node]

    def _add(self, text: str, source: SourceLine) -> None:
        self.lines += [(line, source) for line in wrapped(text, self._indent)]

    def _comment(self, text: str) -> None:
        self.lines += [(line, None) for line in comment(text, self._indent)]

    def _blank(self) -> None:
        if self.lines and self.lines[-1][0] and not self.lines[-1][0].endswith("{"):
            self.lines.append(("", None))

    def _drop_blank(self) -> None:
        if self.lines and not self.lines[-1][0]:
            self.lines.pop()

    def _close(self, source: SourceLine) -> None:
        self._drop_blank()
        self._indent -= _INDENT
        self._add("}", source)
