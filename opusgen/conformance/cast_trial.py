"""One use of `cast`: its kernel, and the check of what that kernel gives."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from opusgen.conformance.number_values import Codes, Values, code_type, probes, rounded, values_of
from opusgen.harness.module import Kernel
from opusgen.model import Arch
from opusgen.model.dtypes import Dtype

_BLOCK = 64
_DRAW_STEP = 0x9E3779B9
_NAN_SCALE = 255


@dataclass(frozen=True)
class CastTrial:
    """Each thread casts `length` values, or a scalar if that is 0, with a scale and a seed of its own."""

    result: Dtype
    source: Dtype
    length: int
    scaled: bool = False
    saturating: bool = False
    stochastic: bool = False

    @property
    def name(self) -> str:
        """As in `fp32_to_fp8_x4_scaled`."""
        forms = [form for form in ("scaled", "saturating", "stochastic") if getattr(self, form)]
        return "_".join([f"{self.source}_to_{self.result}_x{self.length}", *forms])

    @property
    def definition(self) -> str:
        """The kernel from its parameter list on. It needs opus/convert.hpp."""
        held = f"vector_t<{self.source.cxx}, {self.length}>" if self.length else self.source.cxx
        arguments = ", ".join(["x"] + ["scales[t]"] * self.scaled + ["stochastic{seeds[t]}"] * self.stochastic)
        call = f"{'saturating_' * self.saturating}cast<{self.result.cxx}>({arguments})"
        return f"""(const u32_t* in, u32_t* out, const float* scales, const u32_t* seeds) {{
    const int t = block_id_x() * {_BLOCK} + thread_id_x();
    {held} x{{}};
    __builtin_memcpy(&x, in + t * {self._words(self.source)}, {self._bytes(self.source)});
    const {"auto" if self.length else self.result.cxx} y = {call};
    __builtin_memcpy(out + t * {self._words(self.result)}, &y, {self._bytes(self.result)});
}}
"""

    def check(self, kernel: Kernel, arch: Arch) -> None:
        """Run the kernel on the hardest inputs, and raise AssertionError at the first wrong result."""
        result, source = self.result.on(arch), self.source.on(arch)
        rng = np.random.default_rng(0)
        codes = probes(result, source, rng)
        # Scales and seeds multiply the cases, so each value then comes several times.
        count = max(len(codes), 16384 if self.scaled or self.stochastic else 0)
        threads = -(-count // (self._count * _BLOCK)) * _BLOCK
        codes = np.resize(rng.permutation(codes), (threads, self._count))
        exponents = rng.choice(
            [0, 1, 254, *[127] * 8, *range(117, 138), _NAN_SCALE][: None if result.specials != "none" else -1], threads
        )
        scales = (exponents << 23 | rng.integers(0, 1 << 23, threads)).astype(np.uint32).view(np.float32)
        seeds = rng.integers(0, 1 << 32, threads, dtype=np.uint32)

        got = values_of(result, self.run(kernel, codes, scales, seeds))
        values = values_of(source, codes)
        factors = np.where(exponents == _NAN_SCALE, np.nan, 2.0 ** (exponents - 127))[:, None] if self.scaled else 1
        draws = seeds[:, None] + np.arange(self._count, dtype=np.uint32) * np.uint32(_DRAW_STEP)
        wanted = self._wanted(result, values / factors if self._narrows else values * factors, draws)
        wrong = ~(np.isnan(got) & np.isnan(wanted)) & ((got != wanted) | (np.signbit(got) != np.signbit(wanted)))
        if wrong.any():
            at = tuple(np.argwhere(wrong)[0])
            scale = f" with scale 2^{exponents[at[0]] - 127}" if self.scaled else ""
            raise AssertionError(
                f"{self.name}: {wrong.sum()} of {wrong.size} are wrong; element {at[1]}, {codes[at]:#x} "
                f"({values[at]}){scale}, gave {got[at]} and not {wanted[at]}"
            )

    def run(
        self, kernel: Kernel, codes: Codes, scales: NDArray[np.float32] | None = None, seeds: Codes | None = None
    ) -> Codes:
        """The result's codes for a row of source codes in each thread. Rows come in whole blocks."""
        words = np.zeros((len(codes), self._words(self.source) * 4), np.uint8)
        bits = np.unpackbits(codes[..., None].view(np.uint8), axis=-1, count=self.source.bits, bitorder="little")
        words[:, : self._bytes(self.source)] = np.packbits(bits.reshape(len(codes), -1), axis=-1, bitorder="little")
        out = np.zeros((len(codes), self._words(self.result) * 4), np.uint8)
        # Unchecked, since the scales have mantissas: instructions and software must ignore them alike.
        kernel.launch(grid=len(codes) // _BLOCK, block=_BLOCK, args=[words, out, scales, seeds], check=False)
        bits = np.unpackbits(out, axis=-1, count=self._count * self.result.bits, bitorder="little")
        packed = np.packbits(bits.reshape(*codes.shape, -1), axis=-1, bitorder="little")
        return packed.view(code_type(self.result))[..., 0]

    def _wanted(self, result: Dtype, values: Values, draws: Codes) -> Values:
        if not (result.is_float or self.source.is_float or self.saturating):
            span = np.longdouble(2.0**result.bits)
            wrapped = np.mod(values, span)
            return np.where(wrapped > result.max_code, wrapped - span, wrapped)
        return rounded(result, values, saturate=self.saturating, draws=draws if self.stochastic else None)

    @property
    def _narrows(self) -> bool:
        return self.result.is_float and self.result.bits <= 8

    @property
    def _count(self) -> int:
        return self.length or 1

    def _bytes(self, dtype: Dtype) -> int:
        return -(-self._count * dtype.bits // 8)

    def _words(self, dtype: Dtype) -> int:
        return -(-self._bytes(dtype) // 4)
