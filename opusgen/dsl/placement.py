"""Decides which results get a declaration. The others are written where they are used, or not at all."""

from bisect import bisect_left
from collections import Counter
from typing import NamedTuple

from opusgen.dsl.syntax import Block, Code, Compound, Node, Role, Statement, uses_in
from opusgen.dsl.trace import Trace

_DEEPEST_EXPRESSION = 6


class _Site(NamedTuple):
    """Where an expression is evaluated."""

    block: Block
    epoch: int
    depth: int = 0


class Placement:
    """Goes backwards, so that each result's uses are known when it is reached."""

    def __init__(self, trace: Trace) -> None:
        self.declared: set[Node] = set()
        self.uses: Counter[Node] = Counter()
        self._sites: dict[Node, _Site] = {}
        self._dividers = trace.dividers
        self._place(trace.body)
        self._place(trace.top)

    def _place(self, block: Block) -> None:
        for item in reversed(block.items):
            if isinstance(item, Compound):
                self._place(item.body)
                self._use(item.header, _Site(item.test or block, item.epoch))
                if item.test:
                    self._place(item.test)
            elif isinstance(item, Statement):
                self._use(item.code, _Site(block, item.epoch))
            elif isinstance(item, Node) and (self.uses[item] or item.role in (Role.EFFECT, Role.FETCH)):
                if self._folds(item):
                    site = self._sites[item]
                    self._use(item.code, site._replace(depth=site.depth + 1))
                else:
                    self.declared.add(item)
                    self._use(item.code, _Site(block, item.epoch))

    def _folds(self, node: Node) -> bool:
        if node.role is Role.ALIAS:
            return not node.python_name and self._sites[node].depth < 2 * _DEEPEST_EXPRESSION
        if node.role not in (Role.PURE, Role.READ) or node.python_name or node.is_pinned or self.uses[node] > 1:
            return False
        site = self._sites[node]
        is_divided = bisect_left(self._dividers, node.epoch) != bisect_left(self._dividers, site.epoch)
        may_move = site.epoch == node.epoch or (node.role is Role.PURE and not is_divided)
        return site.block is node.block and may_move and site.depth < _DEEPEST_EXPRESSION

    def _use(self, code: Code, site: _Site) -> None:
        for node in uses_in(code):
            self.uses[node] += 1
            self._sites[node] = site
