"""Digests of independent data on the hardware, which tests/data/README.md describes.

`python -m tests.support.oracle` writes them again from the data itself, which is not part of the repository.
"""

import functools
import gzip
import hashlib
import json

from tests.support.paths import DATA, SHARED

FAMILIES = {
    "cdna1": "gfx908",
    "cdna2": "gfx90a",
    "cdna3": "gfx942",
    "cdna4": "gfx950",
    "rdna3": "gfx1100",
    "rdna4": "gfx1201",
    "gfx1250": "gfx1250",
}
BUILTIN_ARCHS = [*FAMILIES.values(), "gfx1151", "gfx1200"]
FORMATS = ("fp8", "bf8", "fp6", "bf6", "fp4")  # by their codes
MODIFIERS = {
    "cbsz_abid": {"cbsz", "abid_index"},
    "blgp": {"blgp", "blgp_neg"},
    "cd_opsel": {"opsel"},
    "neg": {"neg_ab", "sign"},
}
_DTYPES = {"f64": "fp64", "f32": "fp32", "f16": "fp16", "e2m3": "fp6", "e3m2": "bf6", "e2m1": "fp4"}


def digest(fact):
    return hashlib.sha256(json.dumps(fact, sort_keys=True).encode()).hexdigest()[:8]


@functools.cache
def confirmed(topic):
    """For each row, the digest of each fact that the oracle has."""
    return json.loads((DATA / f"oracle/{topic}.json").read_text())


def disagreements(topic, ours):
    """Each fact in `ours`, by row and name, that the oracle gives otherwise, and each row that only one side has."""
    theirs = confirmed(topic)
    found = [f"{row}: only in the {'tables' if row in ours else 'oracle'}" for row in sorted(ours.keys() ^ theirs)]
    for row in (row for row in theirs if row in ours):
        found += [f"{row}: {name}" for name, known in theirs[row].items() if digest(ours[row].get(name)) != known]
    return found


def matrix_row(arch, mnemonic, wave, formats=()):
    return " ".join([arch, mnemonic, f"wave{wave}", *formats])


def _read(name):
    content = (SHARED / "oracle" / name).read_bytes()
    return json.loads(gzip.decompress(content) if name.endswith(".gz") else content)


def _matrix():
    for family, arch in FAMILIES.items():
        fp8 = {"e4m3fnuz": "fp8", "e5m2fnuz": "bf8"} if family == "cdna3" else {"e4m3fn": "fp8", "e5m2": "bf8"}
        for entry in _read(f"matrix-layouts/{family}.json.gz")["instructions"]:
            facts = {"shape": [entry[key] for key in ("m", "n", "k", "blocks", "sparse")]}
            facts |= {"opcode": entry["opcode"], "cycles": entry["cycles"]}
            if entry.get("valu_coexec") is not None and family != "cdna4":
                facts["valu_delay"] = entry["valu_coexec_delay"] if entry["valu_coexec"] else 0
            if entry["modifiers"]:
                facts["modifiers"] = entry["modifiers"]
            for name, operand in entry["operands"].items():
                facts[name] = [operand[key] for key in ("map", "bits", "regs")]
                facts |= {f"{name}.{key}": operand[key] for key in ("sets", "block_k") if key in operand}
                if name in "ABCD":
                    facts[f"{name}.dtype"] = (_DTYPES | fp8).get(operand["dtype"], operand["dtype"])
            formats = [FORMATS[code] for code in entry.get("formats") or ()]
            yield matrix_row(arch, entry["name"], entry["wave"], formats), facts


def _builtins():
    for row in _read("builtins.json")["builtins"]:
        if row["signature"]["22"]:
            facts = {f"clang{clang}": row["signature"][clang] for clang in ("19", "22", "23")}
            facts |= {"constants": row["constant_args"], "archs": [a for a in BUILTIN_ARCHS if a in row["archs"]]}
            for arch in facts["archs"]:
                facts[arch] = sorted({text for target, text in row["emits"].items() if target.startswith(f"{arch}/")})
            yield row["name"].removeprefix("__builtin_amdgcn_"), facts


def _tdm():
    oracle = _read("tdm-descriptor.json")
    yield from ((f"tdm_group{group}", {"dwords": dwords}) for group, dwords in enumerate(oracle["group_dwords"]))
    for field in oracle["fields"] + oracle["single_source_fields"]:
        facts = {"bits": [field["lsb"], field["bits"]], "default": field.get("value", 0)}
        yield f"tdm_group{field['group']}.{field['name']}", facts


def _transposes():
    for entry in _read("matrix-layouts/transpose-loads.json.gz")["instructions"]:
        yield entry["name"], {"bits": entry["bits"], "map": entry["map"]}


TOPICS = {"matrix": _matrix, "builtins": _builtins, "tdm": _tdm, "transposes": _transposes}


def digests_of_the_oracle():
    """What each file of tests/data/oracle should hold."""
    files = {
        topic: {row: {name: digest(fact) for name, fact in facts.items()} for row, facts in rows()}
        for topic, rows in TOPICS.items()
    }
    known = _read("mnemonics.json")["mnemonics"]
    files["converts"] = {
        arch: sorted(digest(name) for name, archs in known.items() if "_cvt_" in name and arch in archs)
        for arch in FAMILIES.values()
    }
    return files


if __name__ == "__main__":
    for topic, rows in digests_of_the_oracle().items():
        lines = ",\n".join(f"{json.dumps(row)}: {json.dumps(facts)}" for row, facts in rows.items())
        (DATA / f"oracle/{topic}.json").write_text(f"{{\n{lines}\n}}\n")
