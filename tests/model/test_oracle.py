"""The tables against ../shared/oracle, which was made from other sources."""

import functools
import gzip
import json

import pytest

from opusgen.model import load_model
from tests.support.paths import SHARED, needs_shared

pytestmark = needs_shared

MODEL = load_model()
FAMILIES = {
    "cdna1": "gfx908",
    "cdna2": "gfx90a",
    "cdna3": "gfx942",
    "cdna4": "gfx950",
    "rdna3": "gfx1100",
    "rdna4": "gfx1201",
    "gfx1250": "gfx1250",
}


@functools.cache
def entries(family):
    return json.loads(gzip.decompress((SHARED / f"oracle/matrix-layouts/{family}.json.gz").read_bytes()))[
        "instructions"
    ]


@functools.cache
def builtins():
    rows = json.loads((SHARED / "oracle/builtins.json").read_bytes())["builtins"]
    return {row["name"]: row for row in rows if row["signature"]["22"]}


@functools.cache
def as_lists(layout, chosen_set):
    return [[element and list(element) for element in lane] for lane in layout.map(chosen_set)]


def pairs(model, family):
    arch = model.arch(FAMILIES[family])
    return [(model.matrix.by_mnemonic(arch, entry["wave"])[entry["name"]], entry) for entry in entries(family)]


def layout_for(instruction, entry, name):
    operand = instruction.operands[name.lower().removesuffix("_opsel")]
    return (
        operand.layouts[entry["formats"]["AB".index(name)]] if name in "AB" and entry.get("formats") else operand.layout
    )


def wrong_operands(model, family):
    """No renumbering of k is allowed, which is stricter than the oracle's own rule."""
    wrong = []
    for instruction, entry in pairs(model, family):
        for name, theirs in entry["operands"].items():
            ours = layout_for(instruction, entry, name)
            found = {"map": as_lists(ours, int(name == "D_opsel")), "bits": ours.bits, "regs": ours.registers}
            found |= {"sets": ours.sets, "block_k": instruction.scale_block}
            if any(theirs.get(key, value) != value for key, value in found.items()):
                wrong.append((entry["name"], entry["wave"], name))
    return wrong


@pytest.mark.parametrize("family", FAMILIES)
def test_every_layout_equals_the_oracle_index_by_index(family):
    assert wrong_operands(MODEL, family) == []


def test_a_mutated_recipe_is_noticed(tmp_path):
    (tmp_path / "wrong.yaml").write_text(
        "format: 1\nlayouts:\n  mfma_f64:\n"
        "    recipes: {ab: lane.m lane.block lane.k, c: lane.n lane.m lane.block slot.m}\n"
    )
    assert wrong_operands(load_model([tmp_path]), "cdna3") == [("v_mfma_f64_4x4x4_4b_f64", 64, "D")]


@pytest.mark.parametrize("family", FAMILIES)
def test_the_same_instructions_exist(family):
    arch = MODEL.arch(FAMILIES[family])
    ours = {(name, wave) for wave in arch.wave_sizes for name in MODEL.matrix.by_mnemonic(arch, wave)}
    assert ours == {(entry["name"], entry["wave"]) for entry in entries(family)}


@pytest.mark.parametrize("family", FAMILIES)
def test_figures_equal_the_oracle(family):
    for instruction, entry in pairs(MODEL, family):
        ours = {key: getattr(instruction, key) for key in ("m", "n", "k", "blocks", "sparse", "opcode")}
        ours["cycles"] = instruction.cycles_with(*(layout_for(instruction, entry, name) for name in "AB"))
        if entry.get("valu_coexec") is not None and family != "cdna4":
            ours["valu_coexec"] = instruction.valu_delay > 0
            if instruction.valu_delay:
                ours["valu_coexec_delay"] = instruction.valu_delay
        assert ours == {key: entry[key] for key in ours}, entry["name"]


@pytest.mark.parametrize("family", FAMILIES)
def test_types_and_modifiers_equal_the_oracle(family):
    flags = {
        "cbsz_abid": {"cbsz", "abid_index"},
        "blgp": {"blgp", "blgp_neg"},
        "cd_opsel": {"opsel"},
        "neg": {"neg_ab", "sign"},
    }
    spelled = {"f64": "fp64", "f32": "fp32", "f16": "fp16", "e2m3": "fp6", "e3m2": "bf6", "e2m1": "fp4"}
    fnuz = MODEL.arch(FAMILIES[family]).has("fp8_fnuz")
    spelled |= {"e4m3fnuz": "fp8", "e5m2fnuz": "bf8"} if fnuz else {"e4m3fn": "fp8", "e5m2": "bf8"}
    for instruction, entry in pairs(MODEL, family):
        if entry["modifiers"]:
            ours = {flag: bool(names & instruction.modifiers) for flag, names in flags.items()}
            assert ours == entry["modifiers"], entry["name"]
        for name in entry["operands"].keys() & set("ABCD"):
            operand, theirs = instruction.operands[name.lower()], entry["operands"][name]["dtype"]
            ours = operand.dtypes[entry["formats"]["AB".index(name)]] if operand.type == "f8f6f4" else operand.type
            assert ours == spelled.get(theirs, theirs), (entry["name"], name)


def test_there_is_one_row_for_each_builtin():
    assert {instruction.builtin for instruction in MODEL.matrix.instructions} == builtins().keys()


@pytest.mark.parametrize("arch_name", [*FAMILIES.values(), "gfx1151", "gfx1200"])
def test_each_arch_has_the_builtins_that_compile_for_it_under_their_mnemonics(arch_name):
    ours = {(row.builtin, row.mnemonic) for row in MODEL.matrix.on(MODEL.arch(arch_name))}
    theirs = {
        (name, mnemonic)
        for name, row in builtins().items()
        for target, mnemonic in row["emits"].items()
        if target.startswith(f"{arch_name}/")
    }
    assert ours == theirs
    assert {name for name, _ in ours} == {name for name, row in builtins().items() if arch_name in row["archs"]}


@pytest.mark.parametrize("clang", [19, 22, 23])
def test_signatures_equal_clangs(clang):
    for instruction in MODEL.matrix.instructions:
        theirs = builtins()[instruction.builtin]
        result, arguments = instruction.signature(clang)
        ours = {"ret": str(result), "args": ["..." if a.variadic else str(a.type) for a in arguments]}
        assert (ours if instruction.since <= clang else None) == theirs["signature"][str(clang)], instruction.name
        constants = [position for position, a in enumerate(arguments) if a.constant and not a.variadic]
        assert constants == theirs["constant_args"], instruction.name
