#include "prelude.hpp"

#define CHOICE __builtin_amdgcn_readfirstlane(choices[WAVE])
#define DPP "v_mov_b32_dpp v41, v40 quad_perm:[1,0,3,2] row_mask:0xf bank_mask:0xf\n"

KERNEL read_early(const int*) {
    asm volatile("v_add_u32 v40, 1, v0");  // first
    asm volatile(DPP ::: "v41");           // second
}

KERNEL skips_the_nop(const int* choices) {
    asm volatile("s_cmp_eq_u32 %0, 1\nv_mov_b32 v40, 0\ns_cbranch_scc1 1f\ns_nop 0\n1:" DPP ::"s"(CHOICE)
                 : "v40", "v41", "scc");
}

KERNEL round_a_loop(const int* choices) {
    int left = CHOICE;
    asm volatile("1:" DPP "s_sub_u32 %0, %0, 1\ns_cmp_lg_u32 %0, 0\nv_mov_b32 v40, 0\ns_cbranch_scc1 1b"
                 : "+s"(left)::"v40", "v41", "scc");
}

// As clang leaves a block that it has first reached the long way round.
KERNEL pads_one_way(const int* choices) {
    asm volatile("s_cmp_eq_u32 %0, 1\nv_mov_b32 v40, 0\ns_cbranch_scc1 1f\nv_mov_b32 v41, 0\n1:" DPP ::"s"(CHOICE)
                 : "v40", "v41", "scc");
}
