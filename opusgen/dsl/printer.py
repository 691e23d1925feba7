"""Writes traces as HIP, and remembers the Python line behind each line."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from opusgen.dsl.dtypes import NumberType
from opusgen.dsl.names import Names
from opusgen.dsl.placement import Placement
from opusgen.dsl.syntax import Binding, Block, Code, Compound, Node, Remark, Role, Statement, Use
from opusgen.dsl.trace import Trace
from opusgen.dsl.wrapping import comment, wrapped
from opusgen.harness.source_lines import SourceLine

_INDENT = 4
_PRINTABLE = (int, float, str, NumberType)


class Function(NamedTuple):
    """A traced kernel, with the docstring and the constants that its comment shows."""

    name: str
    about: str
    constants: Mapping[str, object]
    trace: Trace


class Source(NamedTuple):
    """`origins[i]` is the Python behind line i + 1."""

    text: str
    origins: list[SourceLine | None]


_Line = tuple[str, SourceLine | None]


def write_file(functions: Sequence[Function]) -> Source:
    """One HIP file that holds all the functions, which are traced for one arch."""
    traces = [function.trace for function in functions]
    arch, assumptions = traces[0].arch.name, sorted({each for trace in traces for each in trace.assumptions})
    lines: list[_Line] = [
        (line, None)
        for line in [
            f"// Written by opusgen for {arch}.",
            "#include <opus/hip_minimal.hpp>",
            "#include <opus/tile.hpp>",
            "",
            f"#if OPUS_DEVICE_PASS && !({' && '.join(assumptions)})",
            f'#error "this was traced for {arch}, and holds figures that this target does not share; emit it again"',
            "#endif",
            "",
            "namespace tiles = opus::tiles;",
        ]
    ]
    bodies = [_Printer(function).lines for function in functions]
    text = "\n".join(line for body in bodies for line, _ in body)
    type_names = sorted({name for trace in traces for name in trace.type_names if name in text})
    lines += [(f"using opus::{name};", None) for name in type_names]
    for passage, source in {str(each.code[0]): each.source for trace in traces for each in trace.preamble}.items():
        lines += [("", None), *((line, source) for line in passage.split("\n"))]
    for body in bodies:
        lines += [("", None), *body]
    return Source("".join(f"{line}\n" for line, _ in lines), [origin for _, origin in lines])


class _Printer:
    def __init__(self, function: Function) -> None:
        trace = function.trace
        self.lines: list[_Line] = []
        self._placement = Placement(trace)
        self._scope = Names()
        self._names: dict[Node, str] = {}
        self._indent = 0

        threads = trace.waves * trace.wave_size
        plain = {name: value for name, value in function.constants.items() if isinstance(value, _PRINTABLE)}
        settings = ", ".join(f"{name}={value}" for name, value in plain.items())
        usage = f"Launch workgroups of {threads} threads." + f" Traced with {settings}." * bool(settings)
        for paragraph in [*function.about.split("\n\n"), usage]:
            self._comment(paragraph)
        parameters = [
            self._parameter(node, spelling.format(const="" if not access or access.writes else "const "))
            for node, spelling, access in trace.parameters
        ]
        if trace.printout:
            parameters.append(self._parameter(trace.printout, "tiles::printout"))
        self._add(f'extern "C" __global__ __launch_bounds__({threads})', trace.source)
        self._add(f"void {function.name}({', '.join(parameters)}) {{", trace.source)
        self._indent += _INDENT
        self._items(trace.top)
        self._blank()
        self._items(trace.body)
        self._close(trace.source)

    def _parameter(self, node: Node, spelling: str) -> str:
        return f"{'' if self._placement.uses[node] else '[[maybe_unused]] '}{spelling} {self._name(node)}"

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
        if self.lines[-1][0] and not self.lines[-1][0].endswith("{"):
            self.lines.append(("", None))

    def _close(self, source: SourceLine) -> None:
        if not self.lines[-1][0]:
            self.lines.pop()
        self._indent -= _INDENT
        self._add("}", source)
