// printf and assert, for builds with and without HIP's headers.
#ifdef WITH_HIP
#include <hip/hip_runtime.h>
#endif
#include <cassert>

#define KERNEL extern "C" __global__ void
#define THREAD int(__builtin_amdgcn_workitem_id_x())
#define GROUP int(__builtin_amdgcn_workgroup_id_x())

KERNEL formats(const char* text, int minus_three, float third) {
  printf("%d|%u|%hhx|%hd|%#o|%+05d|%lld|%zu|%c|100%%\n", minus_three, minus_three, minus_three, 65536 + minus_three, 8,
         42, minus_three * (1ll << 40), sizeof(double), 'x');
  printf("%.3f|%10.2e|%g|%a|%-6.1f|%f|%#.0f\n", third, -1234.5, 1e-5, 0.75, 2.25, __builtin_inf(), 3.0);
  printf("%s|%8.3s|%*d|%.*f|%p|%s|caf\xc3\xa9\n", text, text, minus_three, 7, 2, third, (void*)0x1230, "");
}

KERNEL ordered() {
  if (THREAD % 64 < 2) printf("a%d.%d ", GROUP, THREAD);
  if (THREAD % 64 == 0) printf("b%d.%d ", GROUP, THREAD);
  __builtin_amdgcn_s_barrier();
  if (THREAD == 0) printf("c%d\n", GROUP);
}

KERNEL asserts(int limit) {
  if (THREAD == 0) printf("before\n");
  assert(THREAD >= 0 && limit > 0);
  assert(THREAD < limit);  // assertion
  if (limit == 1000) abort();  // abort
}

KERNEL prints_and_races(int* out) {
  if (THREAD == 0) printf("%d\n", GROUP);
  if (THREAD == 0) *out = GROUP;
}

#ifdef WITH_HIP
KERNEL allocates(void** out, unsigned bytes) { *out = malloc(bytes); }
#endif
