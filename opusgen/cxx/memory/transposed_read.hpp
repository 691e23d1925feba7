// LDS reads that transpose across lanes, 8 bytes for each lane.
//
// They are assembly, because around the builtin the compiler waits for every copy to LDS that is in flight. It does
// not know that assembly finishes late, and might move or spill a result that has not come. So reads and their wait
// stand in one statement.
#pragma once
#include "memory/access.hpp"
#include "tables/transposed_reads.hpp"

namespace opus::impl {

// The part of each read's byte offset that is known at compile time and fits its immediate.
template <int Shift> struct one_shift {
    static constexpr int of(int) { return Shift >= 0 && Shift <= largest_transposed_shift ? Shift : 0; }
};
template <typename Layout, int vec, int Bits> struct layout_shifts {
    static constexpr int of(int issue) {
        if constexpr (OPUS_IS(Layout, layout)) {
            constexpr int count = issues<vec, held_in<Layout>>::count;
            int shift = traits<Layout>::shift;
            if constexpr (count > 1)
                shift += Layout::geometry::distance({}, issue * vec, count * vec);  // with run-time strides of 0
            if constexpr (Bits < 8 && __is_base_of(counts_values, Layout)) shift = shift * Bits / 8;
            else if constexpr (Bits < 8) shift -= bytes_saved<vec, Bits, Layout>(issue * vec);
            shift *= (Bits + 7) / 8;
            if (shift >= 0 && shift <= largest_transposed_shift) return shift;
        }
        return 0;
    }
};

template <typename Run, typename Shifts, int count, typename Step>
OPUS_INLINE OPUS_D auto read_transposed(typename Run::type* parts, OPUS_LDS_ADDR char* lds,
                                        const places<count, Step>& all, unsigned unit) {
    constexpr int bits = bits_of<typename Run::scalar>;
    constexpr bool shaped = Run::bytes == 8 && is_width<transposed_read_widths, bits>;
    OPUS_REQUIRE(OPUS_HAS_DS_READ_TR || count < 0,
                 OPUS_LACKS("tr_load", DS_READ_TR) "; use load with a transposed layout");
    OPUS_REQUIRE(!OPUS_HAS_DS_READ_TR || shaped,
                 "tr_load on " OPUS_ARCH_NAME " reads 8 bytes of 4-bit, 8-bit or 16-bit elements; set vec to match");
    impl::require_neighbours<Step>(all.step);
#if OPUS_HAS_DS_READ_TR
    OPUS_EXPECT(__builtin_amdgcn_ballot_w64(true) == ~0ull, "tr_load: all lanes must be active");
    if constexpr (shaped) {
        unsigned addresses[count];
        word<8> words[count];
        // For a plain layout this cancels, and leaves one address for all the reads.
        OPUS_UNROLL for (int i = 0; i < count; ++i) addresses[i] =
            reinterpret_cast<__UINTPTR_TYPE__>(lds) + (int(all.at(i, unit)) - Shifts::of(i));
        impl::transposed_reads<bits, Shifts, 0, count>(words, addresses);
        __builtin_memcpy(parts, words, sizeof(words));
    }
#endif
}

}  // namespace opus::impl
