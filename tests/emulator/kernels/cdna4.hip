// Loads into LDS at a base in M0, and packed atomics.
#include "prelude.hpp"

// The lanes land from byte 32 on: M0 gives 24 and the instruction's offset 8, which also moves the source.
#define INTO_LDS(name, text, ...)                                                                 \
    KERNEL name(const char* in, char* image, int size, int lanes) {                               \
        __shared__ char staged[1088];                                                             \
        for (int i = TID; i < 1088; i += 64) staged[i] = image[i];                                \
        sync();                                                                                   \
        if (TID < lanes)                                                                          \
            asm volatile("s_mov_b32 m0, %0\ns_nop 0\n" text "\n" WAIT_LOADS(0)                    \
                         : : "s"(lds_address(staged) + 24), "v"(size * (63 - TID)), __VA_ARGS__ : "memory"); \
        sync();                                                                                   \
        for (int i = TID; i < 1088; i += 64) image[i] = staged[i];                                \
    }
#define BOTH(suffix)                                                                                                  \
    INTO_LDS(buffer_##suffix, "buffer_load_" #suffix " %1, %2, 0 offen offset:8 lds", "s"(buffer(in, 8 + 60 * size))) \
    INTO_LDS(global_##suffix, "global_load_lds_" #suffix " %1, %2 offset:8", "s"(in))
BOTH(ubyte)
BOTH(sshort)
BOTH(dword)
BOTH(dwordx3)
BOTH(dwordx4)

KERNEL packed_atomics(unsigned* cells, const unsigned* values) {
    asm volatile("global_atomic_pk_add_f16 %0, %1, off\nglobal_atomic_pk_add_bf16 %0, %2, off offset:4"
                 : : "v"(cells), "v"(values[TID]), "v"(values[64 + TID]) : "memory");
}
