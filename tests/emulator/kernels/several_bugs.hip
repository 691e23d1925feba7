// Kernels with more than one bug each. `a` has 127 elements and `b` 126, for workgroups of 128 threads.
#include <opus/hip_minimal.hpp>
#include <opus/opus.hpp>

#define KERNEL(name) extern "C" __global__ void name(const int* a, const int* b, int* out, int n)

KERNEL(several) {
  __shared__ int sums[128];
  const int t = opus::thread_id_x();
  const int sum = a[t] + b[t];  // two_arrays
  sums[t] = sum;                // racing_write
  asm volatile("" ::: "memory");
  int total = sums[127 - t];  // race
  for (int i = 0; i < n; ++i) {
    int one;
    asm volatile("global_load_dword %0, %1, off" : "=v"(one) : "v"(a + 1));
    asm volatile("v_add_u32 %0, %0, %1\ns_waitcnt vmcnt(0)" : "+v"(total) : "v"(one));  // early
  }
  out[opus::block_id_x() * 128 + t] = total;
  if (t == 0) out[384] = opus::block_id_x();  // shared_output
}

KERNEL(race_beside_missing_wait) {
  const unsigned t = opus::thread_id_x();
  __shared__ int cells[256];
  const unsigned own = unsigned(reinterpret_cast<unsigned long>(&cells[t]));
  int value;
  asm volatile("ds_write_b32 %0, %1\ns_barrier" : : "v"(own), "v"(t) : "memory");
  asm volatile("ds_write_b32 %0, %1 offset:512" : : "v"(own), "v"(t) : "memory");
  asm volatile("ds_read_b32 %0, %1\ns_waitcnt lgkmcnt(0)" : "=v"(value) : "v"((own ^ 256) + t % 2 * 512));  // both
}

KERNEL(strays_then_traps) {
  const int value = a[opus::thread_id_x()];
  if (value == 3) __builtin_trap();
}

KERNEL(loads_over_its_address) {
  const unsigned t = opus::thread_id_x();
  const unsigned long address = t < 7 ? reinterpret_cast<unsigned long>(a) : 0xBAD0 + 4 * t;
  asm volatile("v_mov_b64 v[10:11], %0\nglobal_load_dword v10, v[10:11], off" : : "v"(address) : "v10", "v11");
}

KERNEL(strays_in_opus) {
  auto memory = opus::make_gmem(a);
  int value = memory.load<1>(200)[0];  // first_call
  value += memory.load<1>(300)[0];     // second_call
}
