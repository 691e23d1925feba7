"""Rows that someone might add for a new chip: well formed, and most of them sound."""

from opusgen.model import load_model

MODEL = load_model()
# Mostly fresh, but also words that C++ or the header already uses.
WORDS = ["next", "wide", "extra", "turbo", "lazy", "class", "type", "row", "index", "count", "size", "value", "N"]


def _word(rng):
    return rng.choice(WORDS) + rng.choice(["", "", "2", "_x"])


def _needs(rng, arch):
    return rng.sample(sorted(arch.features), rng.randint(1, 2))


def _dtype(rng, arch):
    bits, signed = rng.choice([4, 6, 8, 8]), rng.random() < 0.8
    row = {"kind": "int", "bits": bits, "signed": signed}
    if rng.random() < 0.8:
        specials = rng.choice(["ieee", "nan", "fnuz", "none"])
        row |= {"kind": "float", "exponent": rng.randint(2, bits - 2), "specials": specials}
    name = _word(rng).lower()
    yield "dtypes", name, row
    if rng.random() < 0.5:
        count, call = rng.choice([(2, ["x0", "x1", "old", "part"]), (8, ["x", "scale"]), (16, ["x", "scale"])])
        # The compiler has no such builtin, so these rows are for a later one.
        convert = {"result": name, "source": "fp32", "count": count, "call": call, "since": 99}
        yield "conversions", f"cvt_to_{name}", convert | {"needs": _needs(rng, arch)}


def _feature(rng, arch):
    yield "features", (name := _word(rng).lower()), {"about": "new", "silent": rng.random() < 0.5}
    yield "archs", arch.name, {"add": [name]}


def _arch(rng, arch):
    figure = rng.choice(["lds_bytes", "lds_banks", "vgprs"])
    yield "archs", f"gfx{rng.randint(1400, 1500)}", {"extends": arch.name, figure: 1 << rng.randint(4, 18)}


def _gate(rng, arch):
    yield "compiler_gates", _word(rng).lower(), {"about": "new", rng.choice(["since", "before"]): rng.randint(18, 25)}


def _counter(rng, arch):
    name, bits = _word(rng) + rng.choice(["", "cnt"]), f"{rng.randint(0, 9)}..0"
    row = {"counters+": {name: [_word(rng)]}, "instructions+": {f"s_wait_{name}": {name: [bits]}}}
    yield "wait_families", MODEL.waits.of(arch).name, row


def _field(rng, arch):
    descriptor = rng.choice(list(MODEL.descriptors.of(arch).values()))
    free = [bit for bit in range(32 * descriptor.dwords) if not descriptor.used_bits >> bit & 1] or [0]
    yield "descriptors", descriptor.name, {"fields+": {_word(rng): {"bits": rng.choice(free)}}}


def _descriptor(rng, arch):
    fields = {_word(rng): {"bits": f"{rng.randint(8, 31)}..8", "default": rng.randint(0, 1)}}
    yield "descriptors", _word(rng), {"needs": _needs(rng, arch), "dwords": rng.randint(1, 4), "fields": fields}


def _code(rng, arch):
    name = rng.choice(["load_temporal_hint", "scope", "bounds_modes", "stride_scale"])
    yield "codes", name, {"values+": {rng.choice([1, 7, 7]): rng.choice([_word(rng), 16])}}


def _control(rng, arch):
    name = _word(rng) + rng.choice(["", "_a", "_b"])
    yield "matrix_controls", name, {"c_type": rng.choice(["bool", "int", "short"]), "means": "new"}
    if rows := MODEL.matrix.on(arch):
        call = rng.choice(rows).call
        words = [one.role + "?" * one.variadic for one in call.parameters]
        yield "matrix_calls", call.name, {"arguments": " ".join([*words, name]), "since": 99}


def _instruction(rng, arch):
    like = rng.choice(MODEL.matrix.on(arch) or MODEL.matrix.instructions)
    shape = f"{like.m}x{like.n}x{like.k * rng.choice([2, 4])}"
    row = {"needs": sorted(like.needs), "shape": shape, "blocks": like.blocks, "wave": like.wave, "since": 99}
    row |= {"call": like.call.name, "layout": like.layout} | {name: like.operands[name].type for name in "abcd"}
    if like.scale_a:
        row |= {"scale": like.scale_a.type, "scale_block": like.scale_block}
    if rng.random() < 0.3:
        yield "matrix_types", (name := _word(rng)), {"dtypes": list(like.a.dtypes), "c_type": like.a.c_type.element}
        row["a"] = name
    yield "matrix", like.name.replace(like.shape, shape) + "_new", row


def _lanes(rng, arch):
    yield "dpp_controls", _word(rng), {"needs": _needs(rng, arch), "base": rng.randint(0x170, 0x1FF), "amounts": [0, 3]}
    yield "lane_exchanges", _word(rng), {"needs": _needs(rng, arch), "xor_masks": [48, rng.randint(48, 63)]}


def _transpose(rng, arch):
    bits = rng.choice([4, 8, 16])
    elements = (rng.choice([64, 128]) // bits).bit_length() - 1
    order = [f"l{bit}" for bit in range(arch.wave_size.bit_length() - 1)] + [f"e{bit}" for bit in range(elements)]
    rng.shuffle(order)
    row = {"needs": _needs(rng, arch), "bits": bits, "element": order[:elements], "lane": order[elements:]}
    yield "transposes", f"ds_load_tr{bits}_b{bits << elements}_new", row


def _atomic(rng, arch):
    dtype, size, intrinsic = rng.choice([("fp64", 8, "fadd.f64"), ("fp32", 4, "fadd.f32"), ("fp32", 8, "fadd.v2f32")])
    row = {"op": "atomic_add", "bytes": size, "dtype": dtype, "intrinsic": intrinsic, "mnemonics": "buffer_atomic_new"}
    yield "memory", "buffer_atomic_add_new", row | {"needs": _needs(rng, arch)}


def _deletion(rng, arch):
    section, names = rng.choice(
        [
            ("matrix", [row.name for row in MODEL.matrix.on(arch)] or ["none"]),
            ("conversions", MODEL.conversions),
            ("memory", [row.name for row in MODEL.memory.on(arch)]),
            ("transposes", MODEL.transposes),
            ("dtypes", MODEL.dtypes),
            ("compiler_gates", MODEL.compiler_gates),
            ("descriptors", MODEL.descriptors.by_name),
            ("codes", MODEL.codes),
            ("dpp_controls", MODEL.lanes.dpp_controls),
            ("lane_exchanges", MODEL.lanes.exchanges),
        ]
    )
    yield section, rng.choice(list(names)), "delete"


_KINDS = [_dtype, _feature, _arch, _gate, _counter, _field, _descriptor, _code, _control, _instruction, _lanes]
_KINDS += [_transpose, _dtype, _deletion, _deletion, _deletion, _atomic]


def updates(rng, arch):
    """One update of each kind. An update is a list of (section, name, row)."""
    return [list(kind(rng, arch)) for kind in _KINDS]
