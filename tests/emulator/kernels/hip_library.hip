// What HIP programs reach through HIP's headers and the device libraries.
#include <hip/hip_runtime.h>

#include <hip/hip_cooperative_groups.h>

namespace groups = cooperative_groups;

#define KERNEL extern "C" __global__ void

// The test gives MATHS as a list of CALL(expression of x and y).
template <typename T> __device__ void maths(const T* xs, const T* ys, T* out) {
  const T x = xs[threadIdx.x], y = ys[threadIdx.x];
  out += threadIdx.x;
#define CALL(...) *out = __VA_ARGS__, out += blockDim.x;
  MATHS
}
KERNEL maths_float(const float* x, const float* y, float* out) { maths(x, y, out); }
KERNEL maths_double(const double* x, const double* y, double* out) { maths(x, y, out); }

KERNEL atomics(int* ints, unsigned* counts, unsigned long long* wide, float* floats, double* doubles) {
  __shared__ float shared_sum;
  __shared__ double shared_double;
  const int t = threadIdx.x;
  if (t == 0) shared_sum = shared_double = 0;
  __syncthreads();
  atomicAdd(ints, t), atomicSub(ints + 1, 2), atomicMin(ints + 2, -t), atomicMax(ints + 3, t);
  atomicOr(ints + 4, t), atomicXor(ints + 5, t + 1), atomicCAS(ints + 6, 0, 9), atomicExch(ints + 7, 4);
  // Old headers call intrinsics for atomicInc and atomicDec that LLVM has dropped.
  __builtin_amdgcn_atomic_inc32(counts, 99, __ATOMIC_RELAXED, "agent");
  __builtin_amdgcn_atomic_dec32(counts + 1, 99, __ATOMIC_RELAXED, "agent");
  atomicAdd(wide, 1ull << 33), atomicMax(wide + 1, 1ull << t % 50);
  atomicAdd(floats, 0.5f), atomicAdd(doubles, 0.25);
  atomicAdd(&shared_sum, 1.f), atomicAdd(&shared_double, 2.0);
  __syncthreads();
  if (t == 0) floats[1] = shared_sum, doubles[1] = shared_double;
}

KERNEL lanes(int* out) {
  const int t = threadIdx.x;
  const int values[] = {__shfl(t, 3, 16),
                        __shfl_xor(t, 5),
                        __shfl_down(t, 2, 8),
                        int(__shfl_up(double(t), 1, 32)),
                        int(__popcll(__ballot(t % 32 < 3))) * 32 / warpSize,
                        __any(t % 32 == 7) + 2 * __all(t % 32 == 7),
                        __syncthreads_count(t % 3 == 0),
                        __syncthreads_or(t == 100) + 2 * __syncthreads_and(t != 100),
                        __clz(t) + 100 * int(__ffs(t)),
                        int(__brev(t) >> 24),
                        __mul24(t, -3) + int(__umulhi(t << 24, 512)),
                        int(groups::tiled_partition<16>(groups::this_thread_block()).thread_rank())};
  for (const int value : values) out[t] = value, out += blockDim.x;
}

struct Shape {
  __device__ virtual int area(int side) const = 0;
};
struct Square : Shape {
  __device__ int area(int side) const override { return side * side; }
};
struct Triangle : Shape {
  __device__ int area(int side) const override { return side * side / 2; }
};
__device__ __attribute__((noinline)) int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

KERNEL calls(int* out) {
  const int t = threadIdx.x;
  const Square square;
  const Triangle triangle;
  const Shape* volatile shape = t % 3 ? static_cast<const Shape*>(&square) : &triangle;
  out[t] = shape->area(t) + 1000 * fibonacci(t % 7);
}

// Each round, a workgroup reads what its neighbour wrote in the last. Old libraries need a barrier that gfx12 lacks.
#if HIP_VERSION_MAJOR >= 6 || !defined(__GFX12__)
KERNEL rotates(int* cells, int rounds) {
  const groups::grid_group grid = groups::this_grid();
  for (int round = 0; round < rounds; ++round) {
    const int next = cells[(blockIdx.x + 1) % gridDim.x];
    grid.sync();
    if (threadIdx.x == 0) cells[blockIdx.x] = next;
    grid.sync();
  }
}
#endif
