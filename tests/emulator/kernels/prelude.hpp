// The emulator's tests use builtins alone, so that a mistake in opus.hpp cannot hide one in the emulator.
#include <opus/hip_minimal.hpp>

#define KERNEL extern "C" __global__ void
#define INLINE __device__ __forceinline__
#define TID int(__builtin_amdgcn_workitem_id_x())
#define BID int(__builtin_amdgcn_workgroup_id_x())
#define THREADS int(__builtin_amdgcn_workgroup_size_x())
#define GID (BID * THREADS + TID)
#define LANES int(__builtin_amdgcn_wavefrontsize())
#define WAVE __builtin_amdgcn_readfirstlane(TID / LANES)
#define IN_LDS(pointer) ((__attribute__((address_space(3))) __typeof__(*(pointer))*)(pointer))
#define IN_GLOBAL(pointer) ((__attribute__((address_space(1))) __typeof__(*(pointer))*)(pointer))

template <typename T, int N> using vec = T __attribute__((ext_vector_type(N)));

#if defined(__gfx1250__)
constexpr int raw_buffer = 0;
#elif defined(__GFX9__)
constexpr int raw_buffer = 0x00020000;
#else
constexpr int raw_buffer = 0x31004000;
#endif

#if defined(__GFX12__)
#define DS_LOAD "ds_load_b32"
#define DS_STORE "ds_store_b32"
#define GLOBAL_LOAD "global_load_b32"
#define SCALAR_LOAD "s_load_b32"
#define SCALAR_BUFFER_LOAD "s_buffer_load_b128"
#define WAIT_LDS(n) "s_wait_dscnt " #n "\n"
#define WAIT_LOADS(n) "s_wait_loadcnt " #n "\n"
#define WAIT_SCALARS(n) "s_wait_kmcnt " #n "\n"
#define BARE_BARRIER "s_barrier_signal -1\ns_barrier_wait -1\n"
#else
#define DS_LOAD "ds_read_b32"
#define DS_STORE "ds_write_b32"
#define GLOBAL_LOAD "global_load_dword"
#define SCALAR_LOAD "s_load_dword"
#define SCALAR_BUFFER_LOAD "s_buffer_load_dwordx4"
#define WAIT_LDS(n) "s_waitcnt lgkmcnt(" #n ")\n"
#define WAIT_LOADS(n) "s_waitcnt vmcnt(" #n ")\n"
#define WAIT_SCALARS(n) WAIT_LDS(n)
#define BARE_BARRIER "s_barrier\n"
#endif

INLINE void sync() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
    __builtin_amdgcn_s_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

INLINE auto buffer(const void* base, unsigned bytes, int flags = raw_buffer) {
    return __builtin_amdgcn_make_buffer_rsrc(const_cast<void*>(base), 0, bytes, flags);
}

INLINE unsigned lds_address(const void* pointer) { return unsigned(size_t(IN_LDS((const char*)pointer))); }
