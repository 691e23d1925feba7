"""Turns a step's fault into the user's: it adds the workgroup, the source line and the registers, and counts it."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from opusgen.emulator.faults import Fault
from opusgen.emulator.registers import AGPR, EXEC, M0, MODE, SCC, VCC, Array, Waves, unpack_lanes
from opusgen.emulator.state.launch_plan import LaunchPlan
from opusgen.harness.faults import FaultSite, KernelFault

_NAMED_ROWS = {
    "vcc_lo": VCC,
    "vcc_hi": VCC + 1,
    "exec_lo": EXEC,
    "exec_hi": EXEC + 1,
    "m0": M0,
    "scc": SCC,
    "mode": MODE,
}
_WHOLE_WAVE = ("s_", "tensor_")  # these have no lanes


class Reporter:
    """Reports the faults of one batch."""

    def __init__(self, plan: LaunchPlan, workgroup_ids: Array) -> None:
        self._plan = plan
        self._code = plan.launch.code
        self._workgroup_ids = workgroup_ids
        self.counted: dict[Hashable, Array] = {}  # the waves that have met each fault in the present step
        self._calls: defaultdict[int, list[int]] = defaultdict(list)  # by wave

    def note_call(self, waves: Array, address: int) -> None:
        """These waves call a function from `address`."""
        for wave in waves.tolist():
            self._calls[wave].append(address)

    def note_jump(self, waves: Array, target: int) -> None:
        """A jump to what follows a wave's last call is its return."""
        for wave in waves.tolist():
            if (calls := self._calls[wave]) and calls[-1] + self._code.instructions[calls[-1]].size == target:
                calls.pop()

    def report(self, w: Waves, address: int, fault: Fault) -> None:
        """Log a fault that the running waves meet at `address`. This raises a KernelFault unless they may go on."""
        guilty = np.ones(w.count, np.bool_) if fault.guilty is None else fault.guilty
        waves, blamed = guilty.reshape(w.count, -1).any(axis=1), self._blamed(w.indices, address)
        for at in dict.fromkeys(blamed[waves].tolist()):
            self._log(w, at, waves & (blamed == at), replace(fault, guilty=(guilty.T & (blamed == at)).T))

    def describe(self, address: int, waves: Array | None = None) -> str:
        """An instruction and its source line; for the waves that are at it, the user's line."""
        source = self._code.source_line(address if waves is None else int(self._blamed(waves[:1], address)[0]))
        return f"`{self._code.instructions[address].text}`" + (f" at {source}" if source else "")

    def _blamed(self, waves: Array, address: int) -> Array:
        """For each wave the instruction itself or, inside a function of opus or HIP, the user's call that led there."""
        if self._is_users(address) or not any(self._calls.values()):
            return np.full(len(waves), address)
        return np.array([next(filter(self._is_users, reversed(self._calls[wave])), address) for wave in waves.tolist()])

    def _is_users(self, address: int) -> bool:
        source = self._code.source_line(address)
        return source is not None and not source.in_library

    def _log(self, w: Waves, address: int, waves: Array, fault: Fault) -> None:
        launch, other = self._plan.launch, fault.other
        places = [self._code.source_line(at) or at for at in (address, other) if at is not None]
        identity = (launch.kernel.name, fault.kind, fault.subject, *places)
        before = self.counted.get(identity, np.False_)
        count, self.counted[identity] = int(np.count_nonzero(waves & ~before)), waves | before
        if launch.faults.repeat(identity, count):
            return
        problem = fault.problem if other is None else fault.problem.replace("{other}", self.describe(other))
        found = KernelFault(fault.kind, problem, self._site(w, int(w.indices[fault.wave]), fault.lane, address), count)
        if not launch.dry_run or fault.kind == "contract":
            launch.faults.add(found, identity)
        elif not launch.faults.passes(found):
            raise found from None

    def _site(self, w: Waves, wave: int, lane: int | None, address: int) -> FaultSite:
        place, workgroup = divmod(wave, len(self._workgroup_ids))
        x, y, z = self._workgroup_ids[workgroup].tolist()
        text, metadata = self._code.instructions[address].text, self._plan.launch.kernel.metadata
        if lane is None or text.startswith(_WHOLE_WAVE):
            lane = int(unpack_lanes(w.s[EXEC : EXEC + w.lanes // 32, [wave]]).argmax())
        scalars, vectors = w.s[:, wave].tolist(), w.v[:, wave, lane].tolist()
        vgprs = min(metadata.vgpr_count, AGPR) if metadata.agpr_count else metadata.vgpr_count
        registers = {name: scalars[row] for name, row in _NAMED_ROWS.items()}
        registers |= {f"s{row}": value for row, value in enumerate(scalars[: min(metadata.sgpr_count, VCC)])}
        registers |= {f"v{row}": value for row, value in enumerate(vectors[:vgprs])}
        registers |= {f"a{row}": value for row, value in enumerate(vectors[AGPR : AGPR + metadata.agpr_count])}
        return FaultSite((x, y, z), place, lane, text, self._code.source_line(address), registers)
