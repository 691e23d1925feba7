"""Instructions that each wrapper of opus/wave.hpp compiles to, beside the builtins that it replaces."""

from typing import NamedTuple

from benchmarks.options import Options
from opusgen.harness import build_source
from opusgen.harness.module import Kernel
from opusgen.model import Arch, load_model


class Pair(NamedTuple):
    """Two ways to do one thing, as statements on `float x`, `int n` (uniform) and `fp16x2_t h`."""

    name: str
    wrapper: str
    by_hand: str


_PRELUDE = """
#include <opus/hip_minimal.hpp>
#include <opus/wave.hpp>
using namespace opus;
#define B(name) __builtin_amdgcn_##name
#define AS_INT(x) __builtin_bit_cast(int, x)
#define AS_FLOAT(x) __builtin_bit_cast(float, int(x))
#define DPP(x, control, rows) AS_FLOAT(B(update_dpp)(0, AS_INT(x), control, rows, 0xf, true))
#define OTHER_ROW(x) AS_FLOAT(B(permlanex16)(AS_INT(x), AS_INT(x), 0x76543210, 0xfedcba98, false, true))
using half2 = _Float16 __attribute__((ext_vector_type(2)));
__device__ int writelane(int, int, int) __asm("llvm.amdgcn.writelane.i32");
#define KERNEL(name, ...) extern "C" __global__ void name(float* p, fp16x2_t* q, int n) { \\
    p += thread_id_x(), q += thread_id_x(); float x = *p; fp16x2_t h = *q; __VA_ARGS__; *p = x, *q = h; }
"""

_FENCED = 'B(fence)(__ATOMIC_RELEASE, "workgroup"); B(s_barrier)(); B(fence)(__ATOMIC_ACQUIRE, "workgroup")'
_HALVES = "__builtin_bit_cast(half2, h)"
_ON_ANY_ARCH = (
    Pair("sched::barrier", "sched::barrier<sched::valu>()", "B(sched_barrier)(2)"),
    Pair("sched::group", "sched::group<sched::vmem_read, 2>()", "B(sched_group_barrier)(0x20, 2, 0)"),
    Pair("sched::priority", "sched::priority<2>()", "B(s_setprio)(2)"),
    Pair("sched::idle", "sched::idle<4>()", 'asm volatile("s_nop 3")'),
    Pair("sched::sleep", "sched::sleep<4>()", "B(s_sleep)(4)"),
    Pair("sched::pin", "sched::pin(x)", 'asm volatile("" : "+v"(x))'),
    Pair("sched::pin_scalar", "sched::pin_scalar(n); x += n", 'asm volatile("" : "+s"(n)); x += n'),
    Pair("workgroup::barrier", "workgroup::barrier()", _FENCED),
    Pair("workgroup::bare_barrier", "workgroup::bare_barrier()", "B(s_barrier)()"),
    Pair("wave::fence", "wave::fence<wave::scope::device>()", 'B(fence)(__ATOMIC_ACQ_REL, "agent")'),
    Pair("wave::uniform", "x = wave::uniform(x)", "x = AS_FLOAT(B(readfirstlane)(AS_INT(x)))"),
    Pair("wave::read_lane", "x = wave::read_lane(x, n)", "x = AS_FLOAT(B(readlane)(AS_INT(x), n))"),
    Pair("wave::write_lane", "x = wave::write_lane(x, 2.0f, n)", "x = AS_FLOAT(writelane(0x40000000, n, AS_INT(x)))"),
    Pair("wave::shuffle_xor<1>", "x = wave::shuffle_xor<1>(x)", "x = DPP(x, 0xb1, 0xf)"),
    Pair("wave::shuffle_xor<9>", "x = wave::shuffle_xor<9>(x)", "x = AS_FLOAT(B(ds_swizzle)(AS_INT(x), 0x241f))"),
    Pair("wave::load_nontemporal", "x += wave::load_nontemporal(p + n)", "x += __builtin_nontemporal_load(p + n)"),
    Pair("wave::store_nontemporal", "wave::store_nontemporal(p + n, x)", "__builtin_nontemporal_store(x, p + n)"),
    Pair("fast::exp2", "x = fast::exp2(x)", "x = B(exp2f)(x)"),
    Pair("fast::log2", "x = fast::log2(x)", "x = B(logf)(x)"),
    Pair("fast::rcp", "x = fast::rcp(x)", "x = B(rcpf)(x)"),
    Pair("fast::rsqrt", "x = fast::rsqrt(x)", "x = B(rsqf)(x)"),
    Pair("fast::sqrt", "x = fast::sqrt(x)", "x = B(sqrtf)(x)"),
    Pair("fast::clamp", "x = fast::clamp(x, 1.0f, 4.0f)", "x = B(fmed3f)(x, 1.0f, 4.0f)"),
    Pair("packed::mul", "h = packed::mul(h, h)", f"h = __builtin_bit_cast(fp16x2_t, {_HALVES} * {_HALVES})"),
)


def main(options: Options) -> None:
    archs = [arch for arch in load_model().archs.values() if arch.first_class and options.keyword in arch.name]
    columns = {f"{arch.name}/{lanes}": _measure(arch, lanes, options) for arch in archs for lanes in arch.wave_sizes}
    print("Each cell is the length of a small kernel with the wrapper / with the builtins, on an arch and wave size.")
    print(f"{'':26}{''.join(f'{target:>12}' for target in columns)}")
    for name in next(iter(columns.values()), ()):
        print(f"{name:26}" + "".join("{:>7} /{:>3}".format(*column[name]) for column in columns.values()))
    longer = [f"{name} on {at}" for at, column in columns.items() for name, (a, b) in column.items() if a > b]
    print(f"Longer with the wrapper: {', '.join(longer) or 'none'}")


def _measure(arch: Arch, lanes: int, options: Options) -> dict[str, tuple[int, int]]:
    pairs = [*_ON_ANY_ARCH, *_by_wave_size(arch, lanes)]
    kernels = "".join(f"KERNEL(a{i}, {pair.wrapper})\nKERNEL(b{i}, {pair.by_hand})\n" for i, pair in enumerate(pairs))
    module = build_source(_PRELUDE + kernels, arch.name, wave_size=lanes, cxx=options.cxx)
    return {
        pair.name: (_length(module.kernel(f"a{i}")), _length(module.kernel(f"b{i}"))) for i, pair in enumerate(pairs)
    }


def _by_wave_size(arch: Arch, lanes: int) -> list[Pair]:
    ballot = f"B(ballot_w{lanes})"

    def bpermute(source: str) -> str:
        return f"x = AS_FLOAT(B(ds_bpermute)(({source}) << 2, AS_INT(x)))"

    other_half = bpermute(f"lane_id() ^ {lanes // 2}")
    if lanes == 64 and arch.has("bpermute_halves"):
        other_half = "x = AS_FLOAT(B(permlane64)(AS_INT(x)))"
    return [
        Pair("wave::ballot", "x = AS_FLOAT(wave::ballot(x > 0))", f"x = AS_FLOAT({ballot}(x > 0))"),
        Pair("wave::any", "x = wave::any(x > 0)", f"x = {ballot}(x > 0) != 0"),
        Pair("wave::all", "x = wave::all(x > 0)", f"x = {ballot}(x > 0) == {ballot}(true)"),
        Pair("wave::shuffle_xor<4>", "x = wave::shuffle_xor<4>(x)", bpermute("lane_id() ^ 4")),
        Pair("wave::shuffle_xor<16>", "x = wave::shuffle_xor<16>(x)", bpermute("lane_id() ^ 16")),
        Pair("wave::shuffle_xor<half>", f"x = wave::shuffle_xor<{lanes // 2}>(x)", other_half),
        Pair("wave::shuffle, 32 wide", "x = wave::shuffle(x, n, 32)", bpermute("(lane_id() & ~31) | (n & 31)")),
        Pair("wave::reduce_sum", "x = wave::reduce_sum(x)", _ladder(arch, lanes)),
    ]


def _ladder(arch: Arch, lanes: int) -> str:
    """The sum of a wave as kernels write it: four steps within a row, then whatever joins the rows."""
    steps = [f"x += DPP(x, {control}, 0xf)" for control in ("0xb1", "0x4e", "0x141", "0x140")]
    if arch.has("dpp_row_bcast"):
        steps += ["x += DPP(x, 0x142, 0xf)", "x += DPP(x, 0x143, 0xf)", "x = AS_FLOAT(B(readlane)(AS_INT(x), 63))"]
    else:
        steps += ["x += OTHER_ROW(x)", *["x += AS_FLOAT(B(permlane64)(AS_INT(x)))"] * (lanes == 64)]
    return "; ".join(steps)


def _length(kernel: Kernel) -> int:
    names = [instruction.mnemonic for instruction in kernel.instructions]
    return names.index("s_endpgm") + 1
