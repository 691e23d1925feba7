"""Everything that the tables say of one arch, in a form that can be compared."""

import functools
from collections.abc import Iterator

import msgspec

from opusgen.model import Arch, Model
from opusgen.model.dtypes import Dtype
from opusgen.model.matrix import Instruction, Layout, Signature
from opusgen.model.wait_states import pair

TARGET, DTYPES, MATRIX, CONVERSIONS = "target", "dtypes", "matrix", "conversions"
MEMORY, WAITS, DESCRIPTORS, LANES, FEATURES = "memory", "wait counters", "descriptors", "lanes", "features"
WAIT_STATES = "wait states"
TOPICS = (DTYPES, TARGET, MATRIX, CONVERSIONS, MEMORY, WAITS, WAIT_STATES, DESCRIPTORS, LANES, FEATURES)

_SPECIALS = {"ieee": "with infinities", "nan": "no infinities", "fnuz": "fnuz", "none": "all finite"}
_MEMORY_APIS = {"load_to_lds": "async_load", "async_load_to_lds": "async_load"}


class Entry(msgspec.Struct):
    """One thing that an arch has. A change in `meaning` alters results; one in `facts` does not."""

    topic: str
    name: str
    api: str
    facts: dict[str, object] = msgspec.field(default_factory=dict)
    meaning: dict[str, object] = msgspec.field(default_factory=dict)
    instructions: tuple[str, ...] = ()
    """Mnemonics, or patterns of them, that show it in use."""
    identity: str = ""
    """What pairs it with an entry of another name."""
    silent: bool = False
    """Having it at all alters results."""
    about: str = ""


def profile(model: Model, arch: Arch, *, by_builtin: bool = False) -> list[Entry]:
    """Matrix entries are the machine instructions of the default wave size or, `by_builtin`, every builtin."""
    matrix = _builtins(model, arch) if by_builtin else _mnemonics(model, arch)
    parts = (_dtypes, _target, _conversions, _memory, _waits, _wait_states, _descriptors, _lanes, _features)
    return [*matrix, *(entry for part in parts for entry in part(model, arch))]


def encoding(dtype: Dtype) -> str:
    """A format in words, as in `e4m3 (bias 7, max 448, no infinities)`."""
    if not dtype.is_float:
        return f"{'signed' if dtype.signed else 'unsigned'}, {dtype.bits} bits"
    largest = dtype.magnitude(dtype.max_code)
    return f"e{dtype.exponent}m{dtype.mantissa} (bias {dtype.bias}, max {largest:g}, {_SPECIALS[dtype.specials]})"


def _dtypes(model: Model, arch: Arch) -> Iterator[Entry]:
    for name, dtype in model.dtypes.items():
        flavour = "OCP " if dtype.ocp and dtype.on(arch) == dtype.ocp else "fnuz " if dtype.ocp else ""
        text = flavour + encoding(dtype.on(arch)).replace(", fnuz", ", no -0")
        yield Entry(DTYPES, name, dtype.cxx, {"C++ type": " or ".join(dtype.spellings)}, {"encoding": text})


def _target(model: Model, arch: Arch) -> Iterator[Entry]:
    offered: dict[str, object] = {"other size": " or ".join(map(str, arch.wave_sizes[1:])) or "none"}
    yield Entry(TARGET, "wave", "get_warp_size()", offered, {"size": arch.wave_size})
    yield Entry(TARGET, "LDS", "get_smem_size()", {"bytes": arch.lds_bytes, "banks": arch.lds_banks or "unknown"})
    yield Entry(TARGET, "registers", "", {"per wave": arch.vgprs})
    yield Entry(TARGET, "compiler", "", {"oldest clang": arch.since_clang})


def _mnemonics(model: Model, arch: Arch) -> Iterator[Entry]:
    for mnemonic, row in model.matrix.by_mnemonic(arch, arch.wave_size).items():
        yield _matrix_entry(mnemonic, row, {"builtin": row.name})


def _builtins(model: Model, arch: Arch) -> Iterator[Entry]:
    for row in model.matrix.on(arch):
        signature = "; ".join(f"clang {since}+ {_signature_text(one)}" for since, one in row.signatures.items())
        yield _matrix_entry(row.name, row, {"mnemonic": row.mnemonic, "signature": signature})


def _matrix_entry(name: str, row: Instruction, facts: dict[str, object]) -> Entry:
    facts |= {"cycles": row.cycles, "cycles below 8 bits": row.narrow_cycles}
    facts |= {"modifiers": " ".join(sorted(row.modifiers)) or "none"}
    meaning: dict[str, object] = {
        "types": " ".join("/".join(operand.dtypes) for operand in (row.a, row.b, row.c, row.d)),
        "layout": tuple((operand.name, operand.layouts) for operand in row.operands.values()),
        "denormals": "flushed" if row.flushes_denormals else "kept",
    }
    return Entry(MATRIX, name, f"matrix::id::{row.name}", facts, meaning, (row.mnemonic,), f"{row.name} {row.scaled}")


def _signature_text(signature: Signature) -> str:
    return f"{signature.result}({', '.join(str(argument.type) for argument in signature.arguments)})"


@functools.cache
def layout_text(layout: Layout) -> str:
    """The coordinate bit that each lane bit and slot bit carries."""
    return f"lanes {' '.join(map(str, layout.lanes))}, slots {' '.join(map(str, layout.slots)) or 'none'}"


def _conversions(model: Model, arch: Arch) -> Iterator[Entry]:
    for row in model.conversions.values():
        if row.needs <= arch.features:
            kind = "scaled " * row.scaled + "stochastic " * row.stochastic + "saturating " * row.saturates
            does = f"{kind}{row.source} to {row.result}"
            facts: dict[str, object] = {"mnemonic": row.mnemonic, "since clang": row.since}
            meaning: dict[str, object] = {"operation": f"{row.count} x {does}", "call": " ".join(row.call)}
            api = f"cast from {row.source.cxx} to {row.result.cxx}"
            yield Entry(CONVERSIONS, row.name, api, facts, meaning, (row.mnemonic,), about=does)


def _memory(model: Model, arch: Arch) -> Iterator[Entry]:
    for row in model.memory.on(arch):
        name = f"{row.op} of {row.bytes} byte{'s' * (row.bytes > 1)}" + f" of {row.dtype}" * bool(row.dtype)
        # A load into LDS is a plain load with a modifier.
        shown = tuple(f"{mnemonic} * lds" for mnemonic in row.mnemonics) if row.op == "load_to_lds" else row.mnemonics
        api = f"gmem::{_MEMORY_APIS.get(row.op, row.op)}"
        yield Entry(MEMORY, name, api, {"offset bits": row.offset_bits}, {"lane stride": row.lane_stride}, shown)
    for name, load in model.transposes.items():
        if load.needs <= arch.features:
            order = f"elements {' '.join(load.element_bits)}, lanes {' '.join(load.lane_bits)}"
            yield Entry(MEMORY, name, "tr_load", {}, {"order": order}, (name,))


def _waits(model: Model, arch: Arch) -> Iterator[Entry]:
    for name, counter in model.waits.of(arch).counters.items():
        bits = " and ".join(map(str, counter.instruction.fields[name]))
        meaning: dict[str, object] = {"events": " and ".join(counter.counts), "bits": bits}
        yield Entry(WAITS, name, "s_waitcnt_*", {"instruction": counter.instruction.mnemonic}, meaning)


def _wait_states(model: Model, arch: Arch) -> Iterator[Entry]:
    for row in model.wait_states.on(arch).values():
        name = pair(row) + f", at {'/'.join(map(str, row.by_passes))} passes" * bool(row.by_passes)
        waits = "/".join(map(str, row.by_passes.values() or [row.waits]))
        waits += "".join(f" {counted}" for counted in list(row.counts)[:1])
        yield Entry(WAIT_STATES, name, "", {"needs": waits}, about=f"needs {waits}")


def _descriptors(model: Model, arch: Arch) -> Iterator[Entry]:
    for role, descriptor in model.descriptors.of(arch).items():
        api = "make_buffer_rsrc" if descriptor.config else role
        for field in (*descriptor.fields.values(), *filter(None, [descriptor.config])):
            bits = f"{field.lsb + field.width - 1}.." * (field.width > 1) + str(field.lsb)
            yield Entry(DESCRIPTORS, f"{role}.{field.name}", api, {}, {"bits": bits, "default": field.default})


def _lanes(model: Model, arch: Arch) -> Iterator[Entry]:
    for name, control in model.lanes.dpp_controls.items():
        if control.needs <= arch.features:
            codes = f"{control.base + control.amounts.start:#x}..{control.base + control.amounts.stop - 1:#x}"
            yield Entry(LANES, name, "mov_dpp", {}, {"DPP control": codes}, (f"* {name}*",))


def _features(model: Model, arch: Arch) -> Iterator[Entry]:
    for name, row in model.feature_rows.items():
        if name in arch.features:
            api = f"OPUS_HAS_{name.upper()}"
            yield Entry(FEATURES, name, api, instructions=row.instructions, silent=row.silent, about=row.about)
