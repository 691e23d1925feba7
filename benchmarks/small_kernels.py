"""Ten small files as users write them, on HIP's headers and opus. They differ in what they include."""

from pathlib import Path

_RUNTIME, _HALF, _OPUS = "<hip/hip_runtime.h>", "<hip/hip_fp16.h>", "<opus/opus.hpp>"
_USUAL = (_RUNTIME, _OPUS)
_ALL = (_RUNTIME, _HALF, "<cmath>", "<cstdint>", _OPUS)
_KERNEL = """
__global__ void {name}(float* x, int n) {{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    {body}
}}

void launch_{name}(float* x, int n, hipStream_t stream) {{ {name}<<<(n + 255) / 256, 256, 0, stream>>>(x, n); }}
"""
_FILES = {
    "scale": (_USUAL, "auto g = opus::make_gmem(x); g.store<4>(g.load<4>(4 * i) * 2.5f, 4 * i);"),
    "bounded": (_USUAL, "auto g = opus::make_gmem(x, n * 4); g.store<2>(g.load<2>(2 * i) + 1.f, 2 * i);"),
    "quantise": (_USUAL, "if (i < n) ((opus::fp8_t*)(x + n))[i] = opus::cast<opus::fp8_t>(x[i]);"),
    "gelu": ((*_USUAL, "<cmath>"), "if (i < n) x[i] *= 0.5f + 0.5f * erff(x[i] * 0.7071f);"),
    "halve": ((_RUNTIME, _HALF, _OPUS), "if (i < n) x[i] = __half2float(__float2half(x[i]));"),
    "shorten": (_USUAL, "if (i < n) x[i] = opus::cast<float>(opus::cast<opus::bf16_t>(x[i]));"),
    "total": (_USUAL, "float s = x[i]; for (int d = 32; d; d /= 2) s += __shfl_xor(s, d); x[i] = s;"),
    "count": ((_RUNTIME, "<cstdint>", _OPUS), "if (i < n && x[i] > 0) atomicAdd((uint32_t*)(x + n), 1u);"),
    "mirror": (_USUAL, "__shared__ float s[256]; s[i % 256] = x[i]; __syncthreads(); x[i] = s[i % 256 ^ 1];"),
    "unroll": ((_RUNTIME, _HALF, _OPUS), "opus::static_for<4>([&](auto k) { x[4 * i + k.value] += k.value; });"),
}


def write_small_kernels(folder: Path, *, alike: bool = False) -> dict[str, Path]:
    """Each has one kernel, of its own name, that takes floats and a count. `alike` ones have the same includes."""
    for name, (headers, body) in _FILES.items():
        includes = "".join(f"#include {header}\n" for header in (_ALL if alike else headers))
        (folder / f"{name}.hip").write_text(f"// {name}\n{includes}{_KERNEL.format(name=name, body=body)}")
    return {name: folder / f"{name}.hip" for name in _FILES}
