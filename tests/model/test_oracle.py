"""The tables against digests of the oracle, which was made from other sources."""

import functools
import itertools

import pytest

from opusgen.model import load_model
from tests.support import oracle
from tests.support.cli import write
from tests.support.oracle import confirmed, digest, disagreements
from tests.support.paths import needs_shared


@functools.cache
def placed(layout, chosen_set=0):
    """No renumbering of k is allowed, which is stricter than the oracle's own rule."""
    return [layout.map(chosen_set), layout.bits, layout.registers]


def facts_of(instruction, formats):
    picked = dict(zip("ab", formats, strict=False))
    facts, layouts = {}, {}
    for key, operand in instruction.operands.items():
        name = key if key == "index" else key[:-1] + key[-1].upper()
        layouts[key] = operand.layout_of(picked[key]) if key in picked else operand.layout
        facts[name] = placed(layouts[key])
        facts[f"{name}.dtype"] = picked.get(key, operand.type)
        facts[f"{name}.sets"] = layouts[key].sets
        facts[f"{name}.block_k"] = instruction.scale_block
    return facts | {
        "D_opsel": placed(layouts["d"], 1),
        "shape": [instruction.m, instruction.n, instruction.k, instruction.blocks, instruction.sparse],
        "opcode": instruction.opcode,
        "cycles": instruction.cycles_with(layouts["a"], layouts["b"]),
        "valu_delay": instruction.valu_delay,
        "modifiers": {flag: bool(names & instruction.modifiers) for flag, names in oracle.MODIFIERS.items()},
    }


def matrix_facts(model):
    rows = {}
    for arch in map(model.arch, oracle.FAMILIES.values()):
        for wave in arch.wave_sizes:
            for mnemonic, row in model.matrix.by_mnemonic(arch, wave).items():
                for formats in itertools.product(row.a.dtypes, row.b.dtypes) if row.a.type == "f8f6f4" else [()]:
                    rows[oracle.matrix_row(arch.name, mnemonic, wave, formats)] = facts_of(row, formats)
    return rows


def builtin_facts(model):
    rows, archs = {}, list(map(model.arch, oracle.BUILTIN_ARCHS))
    for row in model.matrix.instructions:
        facts = rows[row.name] = {arch.name: [row.where(arch.features).mnemonic] for arch in archs if row.runs_on(arch)}
        facts["archs"] = list(facts)
        for clang in (19, 22, 23):
            result, arguments = row.signature(clang)
            signature = {"ret": str(result), "args": ["..." if a.variadic else str(a.type) for a in arguments]}
            facts[f"clang{clang}"] = signature if row.since <= clang else None
        facts["constants"] = [position for position, a in enumerate(arguments) if a.constant and not a.variadic]
    return rows


def tdm_facts(model):
    rows = {}
    for group in (model.descriptors.by_name[f"tdm_group{index}"] for index in range(4)):
        rows[group.name] = {"dwords": group.dwords}
        for field in group.fields.values():
            rows[f"{group.name}.{field.name}"] = {"bits": [field.lsb, field.width], "default": field.default}
    return rows


def transpose_facts(model):
    loads = (model.transposes[name] for name in confirmed("transposes"))
    return {load.name: {"bits": load.bits, "map": load.sources} for load in loads}


FACTS = {"matrix": matrix_facts, "builtins": builtin_facts, "tdm": tdm_facts, "transposes": transpose_facts}


@pytest.mark.parametrize("topic", FACTS)
def test_the_tables_have_the_oracles_rows_and_facts(topic):
    assert disagreements(topic, FACTS[topic](load_model())) == []


def test_each_arch_has_the_convert_instructions_of_its_rows(arch):
    model = load_model()
    rows = [row for row in model.conversions.values() if model.arch(arch).has(*row.needs) and "_cvt_" in row.mnemonic]
    assert rows
    assert [row.name for row in rows if digest(row.mnemonic) not in confirmed("converts")[arch]] == []


def test_a_wrong_recipe_is_named_by_its_rows(tmp_path):
    recipes = "{ab: lane.m lane.block lane.k, c: lane.n lane.m lane.block slot.m}"
    wrong = write(tmp_path / "wrong.yaml", f"format: 1\nlayouts: {{mfma_f64: {{recipes: {recipes}}}}}")
    assert disagreements("matrix", matrix_facts(load_model(wrong))) == [
        "gfx90a v_mfma_f64_4x4x4f64 wave64: D",
        "gfx942 v_mfma_f64_4x4x4_4b_f64 wave64: D",
        "gfx950 v_mfma_f64_4x4x4_4b_f64 wave64: D",
    ]


@needs_shared
def test_the_digests_are_those_of_the_oracle():
    for topic, rows in oracle.digests_of_the_oracle().items():
        assert confirmed(topic) == rows, "run `python -m tests.support.oracle`"
