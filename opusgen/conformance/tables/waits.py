"""Each counter that a wait can name: the disassembler must read its counts back, and the kernel must run."""

from collections.abc import Iterable

import numpy as np

from opusgen.conformance.case import Case
from opusgen.harness.module import Kernel
from opusgen.model import Arch, Model
from opusgen.model.waits import PORTABLE_WAITS, Counter

_THREADS = 128


def cases(model: Model, arch: Arch, clang_version: int) -> Iterable[Case]:
    """A case for each kind of event that the arch counts."""
    family = model.waits.of(arch)
    waited = [(family.counter_of(event), event, spelling) for event, spelling in PORTABLE_WAITS.items()]
    waited += [(one, "+".join(one.counts), name) for name, one in family.counters.items() if one.has_own_wait]
    for counter, event, spelling in waited:
        if counter:
            # Each bit of the field alone, and the largest real wait.
            counts = [counter.limit - 1, *(1 << bit for bit in range(counter.bits))]
            waits = "".join(f's_wait_{spelling}<{count}>(); asm volatile("s_nop 0");' for count in counts)
            yield Case(
                name=f"{counter.name}/{event}",
                source=f"""KERNEL(int* data) {{
                    __shared__ int lds[{_THREADS}];
                    {waits}
                    lds[thread_id_x()] = data[thread_id_x()];
                    s_wait_dscnt<0>();
                    sync_threads_unfenced();
                    data[thread_id_x()] = lds[{_THREADS - 1} - thread_id_x()];
                }}""",
                expect=tuple(_printed(counter, count) for count in counts),
                check=_check_reversal,
            )


def _printed(counter: Counter, count: int) -> str:
    instruction = counter.instruction
    if len(instruction.fields) > 1:
        return rf"{instruction.mnemonic} {counter.name}\({count}\)\s*$"
    return rf"{instruction.mnemonic} (\w+, )?{count:#x}\b"


def _check_reversal(kernel: Kernel) -> None:
    data = np.arange(_THREADS, dtype=np.int32)
    kernel.launch(1, _THREADS, [data])
    np.testing.assert_array_equal(data, np.arange(_THREADS)[::-1])
