"""Seeded random programs of integer and float expressions, as one source for the GPU and for the host."""

import random
from pathlib import Path

import ml_dtypes
import numpy as np

ROWS = 128
ROWS_PER_GROUP = 64
INPUTS_PER_TYPE = 4
INTEGERS = ("i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64")
FLOATS = {"f16": np.float16, "bf16": ml_dtypes.bfloat16, "f32": np.float32, "f64": np.float64}
TYPES = (*INTEGERS, *FLOATS)

# In a form, each @ is an expression of the form's type T, and each other capital in braces is listed in `_fill`.
INTEGER_FORMS = (
    *(f"@ {operator} @" for operator in "+-*&|^"),
    "@ + @ + @",
    "@ * @ + @",
    "(@ ^ @) + @",
    "(@ & @) | @",
    "@ & ~@",
    "~(@ ^ @)",
    "@ ^ (@ & (@ | ~@))",
    "-@",
    "@ / divisor<T>(@)",
    "@ % divisor<T>(@)",
    "@ / T({K} + 2)",
    "u64(@) << (@ & (width<T> - 1))",
    "@ >> (@ & (width<T> - 1))",
    "(u64(@) << {K}) + @",
    "(u64(@) << {K}) | @",
    "(@ >> {K}) & ((1ull << {K}) - 1)",
    "T(u64(@) << {K}) >> {K}",
    "least<T>(@, @)",
    "most<T>(@, most<T>(@, @))",
    "least<T>(@, most<T>(@, @))",
    "most<T>(T({K}), least<T>(@, T(100)))",
    "most<T>(@, -@)",
    "add_saturated<T>(@, @)",
    "subtract_saturated<T>(@, @)",
    "product_overflows<decltype(+T())>(@, @)",
    "{B} ? @ : @",
    "@ + ({B})",
    "@ - ({B})",
    "{I}",
    "{I} + @",
    "i64(i32({I})) * i32({I}) + @",
    "u64(u32({I})) * u32({I}) >> 32",
    "i64(i32({I})) * i32({I}) >> 32",
    "(u32({I}) & 0xffffff) * (u32({I}) >> 8) + @",
    "(i32({I}) >> 8) * (i32({I}) >> 9) + @",
    "__builtin_popcountll(@) + @",
    "__builtin_clzg(u32(@), 32)",
    "__builtin_clzg(u64(@), -1)",
    "__builtin_ctzg(u32(@), -1)",
    "__builtin_ctzg(u64(@), 64)",
    "__builtin_clrsb(@)",
    "__builtin_bswap32(@)",
    "__builtin_bitreverse64(@) >> {K}",
    "__builtin_rotateleft32(@, @)",
    "(u32(@) & 0xff00ff) | (u32(@) >> 8 & 0xff00) | u32(@) << 24",
    "truncated<T>(f32({F}))",
    "truncated<T>(f64({F}))",
    "bits(number({F}))",
)
# Other bf16 values are computed in fp32: see `unfused`.
BF16_FORMS = (
    "@ + @",
    "-@",
    "__builtin_elementwise_abs(@)",
    "__builtin_elementwise_copysign(@, number<T>(@))",
    "{B} ? @ : @",
    "{B} ? T(-@) : @",
)
FLOAT_FORMS = (
    *BF16_FORMS,
    *(f"@ {operator} @" for operator in "-*/"),
    "T(@ * @) + @",
    "f32(u8({I} >> 8))",
    "unfused(f32({F}) * f32({F}))",
    "fused<f32>({F}, {F}, {F})",
    *(f"__builtin_elementwise_{name}(@)" for name in ("floor", "ceil", "trunc", "rint", "round", "sqrt")),
    "fused<T>(@, @, @)",
    "fused<T>(-@, @, __builtin_elementwise_abs(@))",
    "f32({F})",
    "f64({F})",
    "{I}",
    "f32({I})",
    "scaled<T>(@, i8({I}))",
    # Which zero min and max return is unspecified; adding zero hides it.
    "__builtin_elementwise_min(@, @) + T(0)",
    "__builtin_elementwise_max(@, __builtin_elementwise_max(@, @)) + T(0)",
    "__builtin_elementwise_min(__builtin_elementwise_max(@, @), @) + T(0)",
    "__builtin_elementwise_min(__builtin_elementwise_max(T(@ * @), T(0)), T(1)) + T(0)",
    "__builtin_elementwise_min(__builtin_elementwise_max(T(@ + @), T(-2)), T(4)) + T(0)",
)
PAIR_FORMS = {
    "i16": ("@ + @", "@ - @", "@ * @ + @", "@ >> (@ & 15)", "__builtin_elementwise_add_sat(@, @)", "least(@, @)"),
    "u16": ("@ * @", "@ << (@ & 15)", "@ >> (@ & 15)", "__builtin_elementwise_sub_sat(@, @)", "most(@, @)"),
    "f16": ("@ + @", "@ - @", "@ * @", "fused_pair<T>(@, -@, @)"),
    "f32": ("@ + @", "@ - @", "@ * @", "fused_pair<T>(@, @, -@)"),
}
FLOAT_CONSTANTS = ("0.0f", "-0.0f", "0.5f", "1.0f", "-2.0f", "4.0f", "0.15915494f", "3.25f", "-1000.5f", "1e-6f")


class Program:
    """`statements[n]` computes output n. A value comes from the thread's own row or from its group's first.

    It may keep `held` more values in VGPRs throughout, and set MODE between statements. The last output sums them.
    """

    def __init__(self, seed, statements, held=0):
        self._random = random.Random(seed)
        self._values = {kind: [f"{kind}_{n}" for n in range(INPUTS_PER_TYPE)] for kind in TYPES}
        self.statements = [self._statement(n) for n in range(statements)]
        self._holding = [f"u32 held{n} = row * {2 * n + 1} + {n}; HOLD(held{n});" for n in range(held)]
        if held:
            checks = "".join(f"HOLD(held{n}); sum = sum * 31 + held{n}; " for n in range(held))
            self.statements = [f"{statement} SET_MODE();" for statement in self.statements]
            self.statements.append(f"u32 sum = 0; {checks}out[{statements * ROWS} + row] = sum;")
        self.inputs = _inputs(np.random.default_rng(seed))

    @property
    def source(self):
        loads = [
            f"auto {kind}_{n} = element<{kind}>(in, {(at * INPUTS_PER_TYPE + n) * ROWS} + {'row' if n else 'shared'});"
            for at, kind in enumerate(TYPES)
            for n in range(INPUTS_PER_TYPE)
        ]
        body = "\n".join((*self._holding, *loads, *self.statements))
        bounds = f"__attribute__((amdgpu_flat_work_group_size(1, {ROWS_PER_GROUP}))) " if self._holding else ""
        arguments = "const u64* __restrict in, u64* __restrict out"
        return f"""{Path(__file__).with_name("expressions.hpp").read_text()}
INLINE void program({arguments}, unsigned row, unsigned shared) {{
{body}
}}
#ifdef __HIP__
extern "C" __attribute__((global)) {bounds}void divergent({arguments}) {{
    unsigned first = __builtin_amdgcn_workgroup_id_x() * {ROWS_PER_GROUP};
    program(in, out, first + __builtin_amdgcn_workitem_id_x(), first);
}}
extern "C" __attribute__((global)) {bounds}void uniform({arguments}) {{
    unsigned row = __builtin_amdgcn_workgroup_id_x();
    program(in, out, row, row & -{ROWS_PER_GROUP});
}}
#else
extern "C" void host({arguments}) {{
    for (unsigned row = 0; row < {ROWS}; ++row) program(in, out, row, row & -{ROWS_PER_GROUP});
}}
#endif
"""

    def _statement(self, number):
        kind, name, shape = self._random.choice(TYPES), f"x{number}", self._random.random()
        text = f"{kind} {name} = {self._expression(kind, 2)};"
        self._values[kind].append(name)
        if shape < 0.1:
            text += f" if ({self._condition(1)}) {name} = {self._expression(kind, 2)};"
        elif shape < 0.15:
            trips = self._expression("u8", 0)
            text += f" for (int n = {trips} & 3; n > 0; --n) {name} = {self._expression(kind, 1)};"
        elif shape < 0.2 and kind != "bf16":
            items = ", ".join(self._expression(kind, 0) for _ in range(16))
            put, get = (f"[{self._expression('u32', 0)} % 16]" for _ in range(2))
            text += f" {{ {kind} items[] = {{{items}}}; items{put} = {name}; {name} = items{get}; }}"
        elif shape < 0.6 and kind in PAIR_FORMS:
            text += f" {{ pair<{kind}> both = {self._pair(kind, 2)}; {name} = {kind}({name} + both.x) - both.y; }}"
        stored = f"number({name})" if kind in FLOATS else name
        return f"{text} out[{number * ROWS} + row] = bits({stored});"

    def _expression(self, kind, depth):
        if depth < 0 or self._random.random() < (0.8 if depth == 0 else 0.1):
            return self._constant(kind) if self._random.random() < 0.15 else self._random.choice(self._values[kind])
        forms = INTEGER_FORMS if kind in INTEGERS else BF16_FORMS if kind == "bf16" else FLOAT_FORMS
        if kind == "bf16" and self._random.random() < 0.5:
            return f"bf16(unfused({self._expression('f32', depth)}))"
        return f"{kind}({self._fill(self._random.choice(forms), kind, depth - 1, self._expression)})"

    def _pair(self, kind, depth):
        if depth <= 0:
            if self._random.random() < 0.5:
                first = self._expression(kind, -1)
                return f"pair<{kind}>{{{first}, {self._random.choice((first, self._expression(kind, -1)))}}}"
            whole = self._random.choice(self._values["u64" if kind == "f32" else "u32"])
            return f"__builtin_bit_cast(pair<{kind}>, {whole}).{self._random.choice(('xy', 'yx', 'xx', 'yy'))}"
        return f"({self._fill(self._random.choice(PAIR_FORMS[kind]), kind, depth - 1, self._pair)})"

    def _fill(self, form, kind, depth, operand):
        fillers = {
            "@": lambda: operand(kind, depth),
            "{B}": lambda: self._condition(depth),
            "{I}": lambda: self._expression(self._random.choice(INTEGERS), depth),
            "{F}": lambda: self._any_float(kind, depth),
            "{K}": lambda: str(self._random.randrange(int(kind[1:]))),
        }
        form = form.replace("T", kind)
        for hole, fill in fillers.items():
            first, *rest = form.split(hole)
            form = first + "".join(fill() + part for part in rest)
        return form

    def _any_float(self, user, depth):
        kind = self._random.choice(list(FLOATS))
        expression = self._expression(kind, depth)
        return f"unfused({expression})" if user == "f16" and kind in ("f32", "bf16") else expression

    def _condition(self, depth):
        kind, shape = self._random.choice(TYPES), self._random.random()
        if shape < 0.2 and depth > 0:
            return f"({self._condition(0)} {self._random.choice(('&&', '||', '!='))} {self._condition(0)})"
        left, right = (self._expression(kind, depth - 1) for _ in range(2))
        if shape < 0.4 and kind in FLOATS:
            either_nan = 3 * self._random.randrange(2)
            return f"__builtin_isfpclass({left}, {self._random.randrange(256) << 2 | either_nan})"
        operator = self._random.choice(("<", "<=", "==", "!=", ">", ">="))
        return f"{self._random.choice(('', '!'))}({left} {operator} {right})"

    def _constant(self, kind):
        if kind in FLOATS:
            return f"{kind}({self._random.choice(FLOAT_CONSTANTS)})"
        magnitude = self._random.getrandbits(self._random.choice((1, 4, 6, 8, 16, 32, 64)))
        return f"{kind}({self._random.choice(('', '-'))}{magnitude}ull)"


def _integers(rng, shape):
    any_size = rng.integers(0, 1 << 64, shape, np.uint64) >> rng.choice(np.uint64([0, 0, 32, 48, 56, 61]), shape)
    near_power = (np.uint64(1) << rng.choice(np.uint64([0, 7, 8, 15, 16, 23, 24, 31, 32, 63]), shape)) - (any_size & 1)
    values = np.where(rng.random(shape) < 0.25, near_power, any_size)
    return np.where(rng.random(shape) < 0.3, -values, values)


def _floats(rng, shape, dtype):
    info, unsigned = ml_dtypes.finfo(dtype), f"u{np.dtype(dtype).itemsize}"
    edges = [0, 0.5, 1, 1.5, 2.5, np.inf, np.nan, info.max, info.tiny, info.smallest_subnormal]
    with np.errstate(all="ignore"):
        any_size = rng.integers(0, 1 << 64, shape, np.uint64).astype(unsigned).view(dtype).astype(np.float64)
        choices = [rng.choice(np.float64(edges), shape), np.nan_to_num(any_size), *rng.normal(0, 4, (2, *shape))]
        values = np.choose(rng.integers(0, 4, shape), choices) * rng.choice([-1, 1], shape)
        return values.astype(dtype).view(unsigned).astype(np.uint64)


def _inputs(rng):
    shape = (INPUTS_PER_TYPE, ROWS)
    return np.stack([_floats(rng, shape, FLOATS[kind]) if kind in FLOATS else _integers(rng, shape) for kind in TYPES])
