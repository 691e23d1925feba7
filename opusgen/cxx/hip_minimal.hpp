// As much of HIP as a kernel and its launch need, without the cost of parsing <hip/hip_runtime.h>.
#pragma once

#ifndef __host__
#define __host__ __attribute__((host))
#endif
#ifndef __device__
#define __device__ __attribute__((device))
#endif
#ifndef __global__
#define __global__ __attribute__((global))
#endif
#ifndef __constant__
#define __constant__ __attribute__((constant))
#endif
#ifndef __shared__
#define __shared__ __attribute__((shared))
#endif
#ifndef __noinline__
#define __noinline__ __attribute__((noinline))
#endif
#ifndef __forceinline__
#define __forceinline__ inline __attribute__((always_inline))
#endif
#ifndef __align__
#define __align__(bytes) __attribute__((aligned(bytes)))
#endif
#if !defined(__cluster_dims__) && __has_attribute(cluster_dims)
#define __cluster_dims__(...) __attribute__((cluster_dims(__VA_ARGS__)))
#endif

// __launch_bounds__(most threads in a block[, fewest waves on a SIMD])
#ifndef __launch_bounds__
#define OPUS_BOUNDS_THREADS(threads) __attribute__((amdgpu_flat_work_group_size(1, threads)))
#define OPUS_BOUNDS_WAVES(threads, waves) OPUS_BOUNDS_THREADS(threads) __attribute__((amdgpu_waves_per_eu(waves)))
#define OPUS_THIRD(first, second, third, ...) third
#define __launch_bounds__(...) OPUS_THIRD(__VA_ARGS__, OPUS_BOUNDS_WAVES, OPUS_BOUNDS_THREADS, )(__VA_ARGS__)
#endif

#ifndef HIP_INCLUDE_HIP_HIP_RUNTIME_API_H
#include <stddef.h>

using hipError_t = int;
using hipStream_t = void*;
using hipEvent_t = void*;
#define hipSuccess 0

enum hipMemcpyKind {
    hipMemcpyHostToHost,
    hipMemcpyHostToDevice,
    hipMemcpyDeviceToHost,
    hipMemcpyDeviceToDevice,
    hipMemcpyDefault,
};

struct dim3 {
    constexpr dim3(unsigned width = 1, unsigned height = 1, unsigned depth = 1) : x(width), y(height), z(depth) {}
    unsigned x, y, z;
};

extern "C" {
const char* hipGetErrorString(hipError_t);
hipError_t hipGetLastError();
hipError_t hipDeviceSynchronize();

hipError_t hipMalloc(void** address, size_t bytes);
hipError_t hipFree(void* address);
hipError_t hipMemset(void* to, int byte, size_t bytes);
hipError_t hipMemcpy(void* to, const void* from, size_t bytes, hipMemcpyKind);

hipError_t hipEventCreate(hipEvent_t*);
hipError_t hipEventDestroy(hipEvent_t);
hipError_t hipEventRecord(hipEvent_t, hipStream_t = nullptr);
hipError_t hipEventSynchronize(hipEvent_t);
hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t from, hipEvent_t to);

// Clang turns kernel<<<...>>>(...) into these three.
hipError_t __hipPushCallConfiguration(dim3 grid, dim3 block, size_t lds_bytes = 0, hipStream_t = nullptr);
hipError_t __hipPopCallConfiguration(dim3* grid, dim3* block, size_t* lds_bytes, hipStream_t*);
hipError_t hipLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments, size_t lds_bytes, hipStream_t);
}

template <typename Element> hipError_t hipMalloc(Element** address, size_t bytes) {
    return hipMalloc(reinterpret_cast<void**>(address), bytes);
}

#ifndef hipLaunchKernelGGL
#define hipLaunchKernelGGL(kernel, grid, block, lds_bytes, stream, ...) \
    kernel<<<(grid), (block), (lds_bytes), (stream)>>>(__VA_ARGS__)
#endif
#endif  // HIP_INCLUDE_HIP_HIP_RUNTIME_API_H
