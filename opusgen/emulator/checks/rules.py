"""The arch's memory model as it applies to one launch: which accesses may meet, and which fences the others need."""

from opusgen.emulator.access import Stream
from opusgen.emulator.checks.intents import Intent, Intents, Scope
from opusgen.emulator.decode.target import Target
from opusgen.harness.launch import Launch
from opusgen.spec.ordering_records import ScopeRow


class Rules:
    """Where the tables have no model for the arch, `judges_fences` is false, and any access may be atomic."""

    def __init__(self, launch: Launch, target: Target, intents: Intents) -> None:
        row = target.ordering
        self.intents = intents
        self._kernel = launch.kernel
        self.judges_fences = row is not None
        bit = row and row.spread_by
        in_descriptor = bit and getattr(launch.kernel.descriptor, bit.register) >> bit.bit & 1
        self.is_spread = bool(row and (row.spread or in_descriptor))  # whether a workgroup may span compute units
        self.workgroup = ScopeRow() if row is None else row.apart if self.is_spread else row.together
        self.device = ScopeRow() if row is None else row.device
        self.store_counter = target.counters[target.stream[Stream.STORE]].name
        self._overtakes = target.overtakes

    @property
    def waits_on_lds(self) -> bool:
        """Whether an atomic in LDS may order the kernel's waves."""
        return self.intents.waits_on_lds(self._kernel)

    @property
    def keeps_lds_order(self) -> bool:
        """Whether nothing of a wave's own may pass its LDS instructions."""
        return not self._overtakes

    def overtakes(self, later: Stream, earlier: Stream) -> bool:
        """Whether a wave's access to LDS may pass one of its own that is still in flight."""
        return (later, earlier) in self._overtakes

    def may_be_atomic(self, store: Intent, scope: Scope) -> bool:
        """Whether a store is atomic in a scope, or looks as an atomic one would."""
        marks = (self.workgroup if scope is Scope.WORKGROUP else self.device).store
        return store.scope >= scope or (store.is_narrow and not marks and not store.is_streaming)

    def may_meet(self, one: Intent, other: Intent, scope: Scope) -> bool:
        """Whether two accesses to global memory are both atomic in a scope, so that they need no order."""
        if one.loads or (one.updates and other.stores):
            one, other = other, one  # now `one` is a store if either is, and else an update
        if other.loads:
            is_atomic = other.scope >= scope or (scope is Scope.WORKGROUP and other.polls)
            if one.updates:
                return is_atomic or other.seeds
            return (
                is_atomic and self.may_be_atomic(one, scope) and (not one.is_volatile or other.watches or other.polls)
            )
        if one.updates:
            return True
        if other.updates:
            return one.scope >= scope or (other.polls and self.may_be_atomic(one, scope))
        return all(store.scope >= scope and not store.is_volatile for store in (one, other))
