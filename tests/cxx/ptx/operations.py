"""A kernel for each PTX operation, named as in the recordings, and a way to run it on arrays of raw bits."""

import functools
from typing import NamedTuple

import numpy as np

from tests.support.kernels import build_kernels

PRELUDE = """
#include <opus/ptx.hpp>
using u8 = unsigned char; using u16 = unsigned short; using u32 = unsigned; using u64 = unsigned long long;
using s32 = int; using s64 = long long; using f32 = float; using b32 = u32; using b64 = u64;
"""


class Operation(NamedTuple):
    inputs: str  # "type name, ...", one value for each thread unless the type says otherwise
    outputs: str
    statement: str  # `i` is the thread's index

    def names(self, operands):
        return [operand.split()[1] for operand in operands.split(", ") if operand]

    def kernel(self, name):
        inputs, outputs = ([x.split() for x in side.split(", ") if x] for side in (self.inputs, self.outputs))
        parameters = [f"const {kind}* {x}" for kind, x in inputs] + [f"{kind}* {x}" for kind, x in outputs]
        return (
            f"KERNEL {name}({', '.join(parameters)}, u32 threads) {{\n"
            f"    const u32 i = ptx::ctaid().x * ptx::ntid().x + ptx::tid().x;\n"
            f"    if (i >= threads) return;\n    {self.statement}\n}}\n"
        )


def _function(result, name, inputs):
    arguments = ", ".join(f"{operand.split()[1]}[i]" for operand in inputs.split(", "))
    return Operation(inputs, f"{result} d", f"d[i] = ptx::{name}({arguments});")


def _collective(inputs, outputs, statement):
    return Operation(f"{inputs}, u32 mask", outputs, f"if (mask[i]) {{ {statement} }}")


def _with_p(inputs, call):
    return _collective(inputs, "u32 d, u8 p", f"bool flag; d[i] = ptx::{call}; p[i] = flag;")


BITS = {
    **{f"bfe_{t}": _function(t, "bfe", f"{t} a, u32 pos, u32 len") for t in ("u32", "s32", "u64", "s64")},
    **{f"bfi_{t}": _function(t, "bfi", f"{t} a, {t} b, u32 pos, u32 len") for t in ("b32", "b64")},
    **{
        f"prmt{mode}": _function("u32", f"prmt{mode}", "u32 a, u32 b, u32 c")
        for mode in ("", "_f4e", "_b4e", "_rc8", "_ecl", "_ecr", "_rc16")
    },
    "cvt_bf16_f32": _function("u16", "cvt_rn_bf16_f32", "f32 a"),
}
for _pair in ("e4m3x2", "e5m2x2"):
    BITS[f"cvt_{_pair}_f32"] = _function("u16", f"cvt_rn_satfinite_{_pair}_f32", "f32 a, f32 b")
    BITS[f"cvt_{_pair}_f16x2"] = _function("u16", f"cvt_rn_satfinite_{_pair}_f16x2", "u32 a")
    BITS[f"cvt_f16x2_{_pair}"] = _function("u32", f"cvt_rn_f16x2_{_pair}", "u16 a")

_FLUSHING = "sqrt_rn rcp_rn div_rn sqrt_approx rcp_approx rsqrt_approx ex2_approx lg2_approx div_approx div_full"
MATH = {
    name: _function("f32", name, "f32 a, f32 b" if name.startswith("div") else "f32 a")
    for name in [stem + ftz for stem in _FLUSHING.split() for ftz in ("", "_ftz")] + ["tanh_approx"]
}

_SIGNS = {"": "", "_not": "!"}
_REDUX = [(op, t) for op in ("add", "min", "max") for t in ("u32", "s32")] + [
    (op, "b32") for op in ("and", "or", "xor")
]
LANES = {
    **{
        f"shfl_{mode}": _with_p("u32 a, u32 b, u32 c", f"shfl_sync_{mode}(flag, a[i], b[i], c[i], mask[i])")
        for mode in ("up", "down", "bfly", "idx")
    },
    **{
        f"vote_{mode}{suffix}": _collective("u8 a", f"{t} d", f"d[i] = ptx::vote_sync_{mode}({sign}a[i], mask[i]);")
        for mode, t in {"all": "u8", "any": "u8", "uni": "u8", "ballot": "u32"}.items()
        for suffix, sign in _SIGNS.items()
    },
    **{
        f"match_any_{t}": _collective(f"{t} a", "u32 d", "d[i] = ptx::match_any_sync(a[i], mask[i]);")
        for t in ("b32", "b64")
    },
    **{f"match_all_{t}": _with_p(f"{t} a", "match_all_sync(flag, a[i], mask[i])") for t in ("b32", "b64")},
    **{
        f"redux_{op}_{t}": _collective(f"{t} a", f"{t} d", f"d[i] = ptx::redux_sync_{op}(a[i], mask[i]);")
        for op, t in _REDUX
    },
    **{f"lanemask_{x}": Operation("", "u32 d", f"d[i] = ptx::lanemask_{x}();") for x in ("eq", "lt", "le", "gt", "ge")},
    "activemask_if": Operation("u8 a", "u32 d", "if (a[i]) d[i] = ptx::activemask();"),
    "activemask_ifelse": Operation(
        "u8 a", "u32 d", "if (a[i]) d[i] = ptx::activemask(); else d[i] = ptx::activemask();"
    ),
    "activemask_loop": Operation(
        "u8 a", "u32 d", "u32 last = 0; for (int n = a[i]; n > 0; --n) last = ptx::activemask(); d[i] = last;"
    ),
}

# Each warp has 512 elements of shared memory.
_SHARED = """__shared__ __align__(16) u16 all[4][512];
    u16* own = all[ptx::warpid()];
    const u32 lane = ptx::laneid(), first = i / 32 * 512;
    """
_EACH = "for (u32 j = lane; j < 512; j += 32)"
MATRICES = {"movmatrix": _function("u32", "movmatrix", "u32 a")}
for _count in (1, 2, 4):
    _registers = f"for (int j = 0; j < {_count}; ++j)"
    for _trans in ("", "_trans"):
        MATRICES[f"ldmatrix_x{_count}{_trans}"] = Operation(
            "u16 smem, u32 addr",
            "u32 d",
            f"""{_SHARED}{_EACH} own[j] = smem[first + j];
    u32 r[{_count}];
    ptx::ldmatrix{_trans}(r, ptx::cvta_to_shared(own) + addr[i]);
    {_registers} d[i * {_count} + j] = r[j];""",
        )
        MATRICES[f"stmatrix_x{_count}{_trans}"] = Operation(
            "u32 a, u32 addr",
            "u16 smem",
            f"""{_SHARED}{_EACH} own[j] = 0;
    u32 r[{_count}];
    {_registers} r[j] = a[i * {_count} + j];
    ptx::stmatrix{_trans}(own + addr[i] / 2, r);
    {_EACH} smem[first + j] = own[j];""",
        )

_SHAPES = {"f16": 16, "bf16": 16, "e4m3": 32, "s8": 32, "s8_satfinite": 32}
MMA = {
    f"mma_{kind}": Operation(
        f"u32 a, u32 b, {t} c",
        f"{t} d",
        f"""ptx::mma_sync_m16n8k{k}_{kind}((({t}(*)[4])d)[i], ((const u32(*)[4])a)[i], ((const u32(*)[2])b)[i],
        ((const {t}(*)[4])c)[i]);""",
    )
    for kind, k in _SHAPES.items()
    for t in ["s32" if kind.startswith("s8") else "f32"]
}

OPERATIONS = BITS | MATH | LANES | MATRICES | MMA

_BLOCK_KERNELS = """
KERNEL sreg(ptx::xyz* tid, ptx::xyz* ntid, ptx::xyz* ctaid, ptx::xyz* nctaid, u32* laneid, u32* activemask) {
    const ptx::xyz t = ptx::tid(), n = ptx::ntid(), c = ptx::ctaid(), g = ptx::nctaid();
    const u32 i = ((((c.z * g.y + c.y) * g.x + c.x) * n.z + t.z) * n.y + t.y) * n.x + t.x;
    tid[i] = t, ntid[i] = n, ctaid[i] = c, nctaid[i] = g, laneid[i] = ptx::laneid(), activemask[i] = ptx::activemask();
}
// All six forms in a row. Threads from `staying` on exit first.
KERNEL bar_red(const u8* a, u32* d, u32 staying) {
    if (ptx::tid().x >= staying) return;
    const u32 i = ptx::ctaid().x * ptx::ntid().x + ptx::tid().x;
    const bool c = a[i];
    const u32 results[] = {ptx::bar_red_and(0, c), ptx::bar_red_and(0, !c),  ptx::bar_red_or(0, c),
                           ptx::bar_red_or(0, !c), ptx::bar_red_popc(0, c), ptx::bar_red_popc(0, !c)};
    for (int j = 0; j < 6; ++j) d[6 * i + j] = results[j];
}
"""
BAR_RED_FORMS = ("and", "and_not", "or", "or_not", "popc", "popc_not")


@functools.cache
def build(target, body, *flags, cxx=None):
    return build_kernels(PRELUDE + body, target.arch, wave_size=target.lanes, flags=list(flags), cxx=cxx)


def source(operations):
    return "".join(operation.kernel(name) for name, operation in operations.items())


def every_kernel(target, cxx=None):
    return build(target, source(OPERATIONS) + _BLOCK_KERNELS, cxx=cxx)


def run(module, name, inputs, like, block=128):
    """The outputs, by name. `like` gives their shapes and types. Axis 0 counts cases: a thread's, or a warp's."""
    operation = OPERATIONS[name]
    outputs = {x: np.zeros_like(like[x]) for x in operation.names(operation.outputs)}
    first = next(iter(outputs.values()))
    threads = len(first) * (32 if first.ndim > 1 else 1)
    arrays = [np.ascontiguousarray(inputs[x]) for x in operation.names(operation.inputs)]
    module.kernel(name).launch(-(-threads // block), block, [*arrays, *outputs.values(), np.uint32(threads)])
    return outputs
