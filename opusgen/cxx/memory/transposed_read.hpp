// LDS reads that transpose across lanes, 8 bytes for each lane.
//
// They are assembly, because around the builtin the compiler waits for every copy to LDS that is in flight. It does
// not know that assembly finishes late, and might move or spill a result that has not come. So reads and their wait
// stand in one statement.
#pragma once
#include "memory/instructions.hpp"

#if OPUS_HAS_DS_READ_TR
namespace opus::impl {

#ifdef OPUS_UNWAITED_TR_LOAD
#define OPUS_TR_WAIT ""
#define OPUS_TR_RESULT "=v"
inline constexpr index_t transposed_batch = 1;
#else
#define OPUS_TR_WAIT "s_waitcnt lgkmcnt(0)"
#define OPUS_TR_RESULT "=&v"
inline constexpr index_t transposed_batch = 16;
#endif

#define OPUS_TR_TEXT(i) "ds_read_b64_tr_b%[bits] %[to" #i "], %[from" #i "] offset:%[shift" #i "]\n\t"
#define OPUS_TR_OUT(i) , [to##i] OPUS_TR_RESULT(to[i])
#define OPUS_TR_IN(i) , [from##i] "v"(from[i]), [shift##i] "i"(Shifts::of(first + i))
#define OPUS_TR_REST_OF_1(each)
#define OPUS_TR_REST_OF_4(each) each(1) each(2) each(3)
#define OPUS_TR_REST_OF_16(each) \
    OPUS_TR_REST_OF_4(each)      \
    each(4) each(5) each(6) each(7) each(8) each(9) each(10) each(11) each(12) each(13) each(14) each(15)
#define OPUS_TR_READ(rest)                                        \
    asm volatile(OPUS_TR_TEXT(0) rest(OPUS_TR_TEXT) OPUS_TR_WAIT  \
                 : [to0] OPUS_TR_RESULT(to[0]) rest(OPUS_TR_OUT)  \
                 : [bits] "i"(bits)OPUS_TR_IN(0) rest(OPUS_TR_IN) \
                 : "memory")

// Read i is at from[i] + Shifts::of(first + i).
template <index_t bits, typename Shifts, index_t first, index_t count>
OPUS_INLINE OPUS_D void transposed_reads(word<8>* to, const unsigned* from) {
    constexpr index_t batch = transposed_batch == 1 || count < 4 ? 1 : count < 16 ? 4 : 16;
    if constexpr (batch == 1) OPUS_TR_READ(OPUS_TR_REST_OF_1);
#ifndef OPUS_UNWAITED_TR_LOAD
    else if constexpr (batch == 4) OPUS_TR_READ(OPUS_TR_REST_OF_4);
    else OPUS_TR_READ(OPUS_TR_REST_OF_16);
#endif
    if constexpr (batch < count)
        impl::transposed_reads<bits, Shifts, first + batch, count - batch>(to + batch, from + batch);
}

}  // namespace opus::impl
#endif
