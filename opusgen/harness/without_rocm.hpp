// Comes before every source that is built without ROCm, in place of the wrapper header that ROCm would supply.
#pragma clang system_header

#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))

// Clang's <new>, which most standard headers include, names these. There is no device heap, so a call does not link.
extern "C" __device__ void* malloc(__SIZE_TYPE__ bytes);
extern "C" __device__ void free(void* address);
