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
#if !defined(__noinline__) && !__has_feature(cuda_noinline_keyword)  // the macro would break libstdc++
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

// HIP's own headers may still follow, and declare these names otherwise. So each is a macro that gives its first
// spelling until the guard of such a header is defined, and its second from then on.
#define OPUS_UNTIL(guard) OPUS_PICK(guard)
#define OPUS_PICK(expanded) OPUS_PICK_##expanded
#define OPUS_PICK_HIP_INCLUDE_HIP_HIP_RUNTIME_API_H(before, after) before
#define OPUS_PICK_HIP_INCLUDE_HIP_AMD_DETAIL_HIP_RUNTIME_H(before, after) before
#define OPUS_PICK_(before, after) after
#define OPUS_HIP_NAME(name) OPUS_UNTIL(HIP_INCLUDE_HIP_HIP_RUNTIME_API_H)(opus_##name, name)

#define hipError_t OPUS_HIP_NAME(hipError_t)
#define hipStream_t OPUS_HIP_NAME(hipStream_t)
#define hipEvent_t OPUS_HIP_NAME(hipEvent_t)
#define hipSuccess OPUS_HIP_NAME(hipSuccess)
using hipError_t = int;
using hipStream_t = void*;
using hipEvent_t = void*;
inline constexpr hipError_t hipSuccess = 0;

#define hipMemcpyKind OPUS_HIP_NAME(hipMemcpyKind)
#define hipMemcpyHostToHost OPUS_HIP_NAME(hipMemcpyHostToHost)
#define hipMemcpyHostToDevice OPUS_HIP_NAME(hipMemcpyHostToDevice)
#define hipMemcpyDeviceToHost OPUS_HIP_NAME(hipMemcpyDeviceToHost)
#define hipMemcpyDeviceToDevice OPUS_HIP_NAME(hipMemcpyDeviceToDevice)
#define hipMemcpyDefault OPUS_HIP_NAME(hipMemcpyDefault)
enum hipMemcpyKind {
    hipMemcpyHostToHost,
    hipMemcpyHostToDevice,
    hipMemcpyDeviceToHost,
    hipMemcpyDeviceToDevice,
    hipMemcpyDefault,
};

// This one keeps its name, which is part of the symbol of a function that takes it. Under __HIPCC_RTC__, HIP has its
// dim3 in hip_runtime.h.
#ifndef HIP_INCLUDE_HIP_AMD_DETAIL_HIP_RUNTIME_H
#ifdef __HIPCC_RTC__
#define dim3 OPUS_UNTIL(HIP_INCLUDE_HIP_AMD_DETAIL_HIP_RUNTIME_H)(dim3, hip_dim3)
#else
#define dim3 OPUS_UNTIL(HIP_INCLUDE_HIP_HIP_RUNTIME_API_H)(dim3, hip_dim3)
#endif
struct dim3 {
    constexpr dim3(unsigned width = 1, unsigned height = 1, unsigned depth = 1) : x(width), y(height), z(depth) {}
    unsigned x, y, z;
};
#endif

#define hipGetErrorString OPUS_HIP_NAME(hipGetErrorString)
#define hipGetLastError OPUS_HIP_NAME(hipGetLastError)
#define hipDeviceSynchronize OPUS_HIP_NAME(hipDeviceSynchronize)
#define hipMalloc OPUS_HIP_NAME(hipMalloc)
#define hipFree OPUS_HIP_NAME(hipFree)
#define hipMemset OPUS_HIP_NAME(hipMemset)
#define hipMemcpy OPUS_HIP_NAME(hipMemcpy)
#define hipEventCreate OPUS_HIP_NAME(hipEventCreate)
#define hipEventDestroy OPUS_HIP_NAME(hipEventDestroy)
#define hipEventRecord OPUS_HIP_NAME(hipEventRecord)
#define hipEventSynchronize OPUS_HIP_NAME(hipEventSynchronize)
#define hipEventElapsedTime OPUS_HIP_NAME(hipEventElapsedTime)
extern "C" {
const char* hipGetErrorString(hipError_t) __asm("hipGetErrorString");
hipError_t hipGetLastError() __asm("hipGetLastError");
hipError_t hipDeviceSynchronize() __asm("hipDeviceSynchronize");

hipError_t hipMalloc(void** address, size_t bytes) __asm("hipMalloc");
hipError_t hipFree(void* address) __asm("hipFree");
hipError_t hipMemset(void* to, int byte, size_t bytes) __asm("hipMemset");
hipError_t hipMemcpy(void* to, const void* from, size_t bytes, hipMemcpyKind) __asm("hipMemcpy");

hipError_t hipEventCreate(hipEvent_t*) __asm("hipEventCreate");
hipError_t hipEventDestroy(hipEvent_t) __asm("hipEventDestroy");
hipError_t hipEventRecord(hipEvent_t, hipStream_t = nullptr) __asm("hipEventRecord");
hipError_t hipEventSynchronize(hipEvent_t) __asm("hipEventSynchronize");
hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t from, hipEvent_t to) __asm("hipEventElapsedTime");
}

template <typename Element> hipError_t hipMalloc(Element** address, size_t bytes) {
    return hipMalloc(reinterpret_cast<void**>(address), bytes);
}

// Clang turns kernel<<<...>>>(...) into these three, which it finds by name. HIP's own become overloads of them.
hipError_t __hipPushCallConfiguration(dim3 grid, dim3 block, size_t lds_bytes = 0,
                                      hipStream_t = nullptr) __asm("__hipPushCallConfiguration");
hipError_t __hipPopCallConfiguration(dim3* grid, dim3* block, size_t* lds_bytes,
                                     hipStream_t*) __asm("__hipPopCallConfiguration");
hipError_t hipLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments, size_t lds_bytes,
                           hipStream_t) __asm("hipLaunchKernel");

#ifndef hipLaunchKernelGGL
#define hipLaunchKernelGGL(kernel, grid, block, lds_bytes, stream, ...) \
    kernel<<<(grid), (block), (lds_bytes), (stream)>>>(__VA_ARGS__)
#endif
#endif  // HIP_INCLUDE_HIP_HIP_RUNTIME_API_H
