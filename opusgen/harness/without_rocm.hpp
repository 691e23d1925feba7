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

// Under -mprintf-kind=buffered, clang turns printf into stores to a record that it asks of __printf_alloc.
extern "C" __device__ int printf(const char* format, ...);

#ifdef __HIP_DEVICE_COMPILE__
extern "C" __device__ __attribute__((weak)) __attribute__((address_space(1))) char* __printf_alloc(unsigned bytes) {
  struct print_buffer {
    unsigned used, size;
  };
  constexpr int hidden_argument = 9;  // of code objects from version 5 on
  auto* buffer = ((print_buffer* const*)__builtin_amdgcn_implicitarg_ptr())[hidden_argument];
  unsigned used = *(volatile unsigned*)&buffer->used;
  do {
    if (sizeof(print_buffer) + used + bytes > buffer->size) return nullptr;
  } while (!__atomic_compare_exchange_n(&buffer->used, &used, used + bytes, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
  return (__attribute__((address_space(1))) char*)(buffer + 1) + used;
}
#endif

extern "C" __device__ inline void abort() { __builtin_trap(); }

// What the C library's assert calls. The emulator knows a failed assertion by these words, which are HIP's.
// Clang 22 crashes on gfx1100 if it stays a function.
extern "C" __device__ inline __attribute__((always_inline)) void __assert_fail(const char* expression, const char* file,
                                                                               unsigned line, const char* function) {
  printf("%s:%u: %s: Device-side assertion `%s' failed.\n", file, line, function, expression);
  __builtin_trap();
}
