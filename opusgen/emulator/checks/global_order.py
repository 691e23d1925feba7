"""Judges two accesses to one place in global memory by the clocks: are they ordered, and has the data been fenced?"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from opusgen.emulator.access import Stream
from opusgen.emulator.checks.clocks import ISSUED, STORED, Clocks, Level
from opusgen.emulator.checks.intents import Intent, Scope
from opusgen.emulator.checks.rules import Rules
from opusgen.emulator.registers import Array


class Pairs(NamedTuple):
    """Running waves, each with an earlier access of another wave that it meets. All those are by one instruction."""

    waves: Array
    others: Array  # the other wave's number in the launch
    times: Array
    was_cached: Array | None  # whether the workgroup had read the place before the other wave wrote it


class Verdict(NamedTuple):
    """`problem` follows "is read", and has `{noun}` and `{who}` for the earlier access."""

    kind: str
    problem: str
    guilty: Array


def _fence(order: str, scope: str) -> str:
    return f'__builtin_amdgcn_fence(__ATOMIC_{order}, "{scope}")'


def judge(
    rules: Rules, clocks: Clocks, cluster_size: int, pairs: Pairs, earlier: Intent, later: Intent
) -> Iterator[Verdict]:
    """What is wrong with the pairs. Each gets its first verdict only."""
    workgroups, places = np.divmod(pairs.others, clocks.width)
    own = clocks.numbers(pairs.waves) // clocks.width
    is_near = workgroups == own
    in_cluster = ~is_near & (workgroups // cluster_size == own // cluster_size)
    for scope, chosen in (
        (Scope.WORKGROUP, is_near),
        (Scope.CLUSTER, in_cluster),
        (Scope.DEVICE, ~is_near & ~in_cluster),
    ):
        if not chosen.any() or rules.may_meet(earlier, later, scope):
            continue
        if scope is Scope.WORKGROUP:
            findings = _within_workgroup(rules, clocks, pairs, places, earlier, later)
        else:
            findings = _between_workgroups(rules, clocks, pairs, workgroups, places, earlier, later, scope)
        for kind, problem, guilty in findings:
            if (guilty := guilty & chosen).any():
                yield Verdict(kind, problem, guilty)
                chosen = chosen & ~guilty


def _needs_fences(rules: Rules, earlier: Intent, later: Intent) -> bool:
    """A store may follow a read or an update that is merely known to have been made."""
    return rules.judges_fences and (earlier.stores or (earlier.updates and later.loads))


def _within_workgroup(
    rules: Rules, clocks: Clocks, pairs: Pairs, places: Array, earlier: Intent, later: Intent
) -> Iterator[Verdict]:
    def is_unknown(column: int) -> Array:
        return np.asarray(clocks.known[pairs.waves, column, places] < pairs.times)

    yield Verdict("global-race", "with no barrier since {noun} by {who}, {other}", is_unknown(ISSUED))
    if not _needs_fences(rules, earlier, later):
        return
    if earlier.copy_stream is not None:
        counter = "tensorcnt" if earlier.copy_stream is Stream.TENSOR else "asynccnt"
        problem = f"before a wait on {counter} covers {{noun}} by {{who}}, {{other}}; it must come before the barrier"
        yield Verdict("missing-wait", problem, is_unknown(earlier.copy_stream))
    elif rules.is_spread and not earlier.returns:
        problem = (
            f"while {{noun}} by {{who}}, {{other}}, may still be in flight; that wave needs a wait on "
            f"{rules.store_counter} before its barrier or flag, as {_fence('RELEASE', 'workgroup')} does"
        )
        yield Verdict("missing-fence", problem, is_unknown(STORED))
    yield from _stale(rules, clocks, pairs, later)


def _stale(rules: Rules, clocks: Clocks, pairs: Pairs, later: Intent) -> Iterator[Verdict]:
    if pairs.was_cached is not None and not later.reach:
        problem = (
            f"from a cache that may hold what was there before {{noun}} by {{who}}, {{other}}; this wave needs "
            f"`{rules.workgroup.acquire[0]}` after its barrier or flag, as {_fence('ACQUIRE', 'workgroup')} and "
            "sync_threads() make"
        )
        yield Verdict("missing-fence", problem, pairs.was_cached & (clocks.invalidated[pairs.waves] < pairs.times))


def _between_workgroups(
    rules: Rules,
    clocks: Clocks,
    pairs: Pairs,
    workgroups: Array,
    places: Array,
    earlier: Intent,
    later: Intent,
    scope: Scope,
) -> Iterator[Verdict]:
    def is_unknown(level: Level) -> Array:
        if not clocks.buckets:
            return np.ones(len(places), np.bool_)
        return np.asarray(clocks.far[pairs.waves, level, workgroups % clocks.buckets, places] < pairs.times)

    yield Verdict("global-race", "with nothing to order it after {noun} by {who}, {other}", is_unknown(Level.ISSUED))
    if scope is Scope.CLUSTER or earlier.copy_stream is not None or not _needs_fences(rules, earlier, later):
        return
    unreleased = "though {who} has not released {noun}, {other}; it needs " + _fence("RELEASE", "agent")
    if rules.device.release and earlier.reach < Scope.DEVICE:
        problem = f"{unreleased} between that and its flag, for `{rules.device.release[0]}` to write the cache back"
        yield Verdict("missing-fence", problem, is_unknown(Level.FLUSHED))
    if not earlier.returns:
        problem = f"{unreleased} between that and its flag, for a wait on {rules.store_counter} to complete the write"
        yield Verdict("missing-fence", problem, is_unknown(Level.STORED))
    if later.loads and later.reach < Scope.DEVICE and rules.device.acquire:
        problem = (
            f"with no acquire since {{noun}} by {{who}}, {{other}}; this workgroup needs {_fence('ACQUIRE', 'agent')} "
            f"after it reads the flag, for `{rules.device.acquire[0]}` to drop what the caches hold"
        )
        yield Verdict("missing-fence", problem, is_unknown(Level.ACQUIRED))
        yield from _stale(rules, clocks, pairs, later)
