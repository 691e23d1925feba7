"""Every matrix row, in each pair of its dtypes, against NumPy."""

import functools
import itertools
import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from opusgen.conformance.case import Case
from opusgen.conformance.matrix_data import draw, encode, pack, sparsify, unpack
from opusgen.harness.module import Kernel
from opusgen.model import Arch, Model
from opusgen.model.matrix import Instruction

# Some chips miss even a sum of small integers, and a bf16 result then loses a last place at each step. Any two true
# sums differ by over twice these: by 1 in a 16-bit result, and by 2**-6 in another.
_TOLERANCE, _COARSE_TOLERANCE = 2.0**-12, 0.45


@dataclass(frozen=True)
class Trial:
    """One way of calling a row. `set` is the set of scales, of indices or of C's halves that the call picks."""

    row: Instruction
    a: str
    b: str
    set: int = 0
    scale_type: str = "e8m0"
    shared_block: int | None = None

    @property
    def name(self) -> str:
        """The row's name, and how this call differs from the plain one."""
        row = self.row
        notes = [f"{self.a}-{self.b}"] * (len(row.a.dtypes) > 1) + [f"set{self.set}"] * bool(self.set)
        notes += ["unscaled"] * ("scale_a" in row.call.roles and not row.scaled)
        notes += [self.scale_type] * (self.scale_type != "e8m0") + ["broadcast"] * (self.shared_block is not None)
        return ".".join([row.name, *notes])

    @property
    def modifiers(self) -> list[str]:
        """The call's last arguments, as named in `opus::matrix`."""
        found = []
        if self.set:
            if self.row.scaled:
                # Only one side moves, so that a call which confuses the two selectors fails.
                found.append(f"scale_set_b<{self.set}>")
            else:
                found.append(f"index_set<{self.set}>" if self.row.sparse else "upper_halves")
        if self.scale_type != "e8m0":
            found += [f"scale_type_{side}<{self.scale_type}_t>" for side in "ab"]
        if self.shared_block is not None:
            found += [f"cbsz<{self.row.blocks.bit_length() - 1}>", f"abid<{self.shared_block}>"]
        return found


def cases(model: Model, arch: Arch, clang_version: int) -> Iterable[Case]:
    """A case for each way of calling each of the arch's rows."""
    for row in model.matrix.on(arch):
        is_known = not model.dtypes[row.d.dtypes[0]].is_float or model.roundings.among(row.rounding, arch)
        for trial in _trials(model, row):
            yield Case(
                name=trial.name,
                source=_source(model, trial),
                expect=(re.escape(trial.row.mnemonic) + r"\b",),
                check=functools.partial(_check, model, arch, trial),
                headers=("opus/matrix.hpp",),
                wave_size=row.wave,
                inexact="" if is_known else "but not exactly: no source gives its rounding",
                skip=f"needs clang {row.since}" if clang_version < row.since else "",
            )


def _trials(model: Model, row: Instruction) -> Iterator[Trial]:
    for a, b in itertools.product(row.a.dtypes, row.b.dtypes):
        yield Trial(row, a, b)
    last = Trial(row, row.a.dtypes[-1], row.b.dtypes[-1])
    if (sets := (row.scale_b or row.index or row.c).layout.sets) > 1:
        yield replace(last, set=sets - 1)
    if row.unscaled_mnemonic:
        yield replace(last, row=row.without_scales(), a=row.a.dtypes[0])
    if row.scale_a and model.dtypes[last.a].bits == 4:
        yield from (replace(last, scale_type=name) for name in row.scale_a.dtypes[1:])
    if row.blocks > 1 and "cbsz" in row.modifiers:
        yield replace(last, shared_block=row.blocks - 1)


def _inputs(row: Instruction) -> list[str]:
    return [name for name in row.operands if name != "d"]


def _source(model: Model, trial: Trial) -> str:
    row = trial.row
    types = f", {model.dtypes[trial.a].cxx}, {model.dtypes[trial.b].cxx}" if len(row.a.dtypes) > 1 else ""
    parameters = "".join(f"const Op::{name}::vtype* {name}, " for name in _inputs(row))
    arguments = [f"{name}[lane]" for name in _inputs(row)] + [f"matrix::{name}" for name in trial.modifiers]
    return f"""using Op = matrix::instruction<matrix::id::{row.name}{types}>;
KERNEL({parameters}Op::d::vtype* d) {{
    const int lane = __builtin_amdgcn_workitem_id_x();
    d[lane] = Op{{}}({", ".join(arguments)});
}}"""


def _check(model: Model, arch: Arch, trial: Trial, kernel: Kernel) -> None:
    row, rng = trial.row, np.random.default_rng(zlib.crc32(trial.name.encode()))
    type_a, type_b = model.dtypes[trial.a].on(arch), model.dtypes[trial.b].on(arch)
    type_c, type_d = model.dtypes[row.c.dtypes[0]], model.dtypes[row.d.dtypes[0]]
    coarse = type_d.bits < 32
    a = draw(rng, type_a, (row.blocks, row.m, row.k), coarse)
    b = draw(rng, type_b, (row.blocks, row.k, row.n), coarse)
    c = rng.integers(*((-3, 4) if coarse else (-8, 9)), (row.blocks, row.m, row.n)).astype(np.float64)
    c_set = trial.set if row.c.layout.sets > 1 else 0
    registers = {
        "b": pack(row.b.layout_of(trial.b), {0: encode(b, type_b)}),
        "c": pack(row.c.layout, {c_set: encode(c, type_c)}),
    }
    stored_a = a
    if row.index:
        patterns = [sparsify(rng, a) for _ in range(row.index.layout.sets)]
        registers["index"] = pack(row.index.layout, {number: p.positions for number, p in enumerate(patterns)})
        a, stored_a = patterns[trial.set].dense, patterns[trial.set].packed
    registers["a"] = pack(row.a.layout_of(trial.a), {0: encode(stored_a, type_a)})
    if row.scale_a and row.scale_b:
        scale = model.dtypes[trial.scale_type]
        powers = {}
        for operand in (row.scale_a, row.scale_b):
            powers[operand.name] = drawn = rng.integers(-2, 3, (operand.layout.sets, *operand.layout.shape))
            registers[operand.name] = pack(operand.layout, dict(enumerate((drawn + scale.bias) << scale.mantissa)))
        a = a * np.repeat(2.0 ** powers["scale_a"][0], row.scale_block, axis=2)
        b = b * np.repeat(2.0 ** powers["scale_b"][trial.set], row.scale_block, axis=1)
    if trial.shared_block is not None:
        a = a[trial.shared_block]

    d = pack(row.d.layout, {})
    kernel.launch(1, row.wave, [*(registers[name] for name in _inputs(row)), d])
    tolerance = _COARSE_TOLERANCE if coarse else _TOLERANCE
    np.testing.assert_allclose(unpack(row.d.layout, d, type_d, c_set), a @ b + c, rtol=0, atol=tolerance)
