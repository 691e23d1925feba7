// What is known of each matrix builtin, and the selector that picks one.
#pragma once
#include "numbers/dtypes.hpp"
#include "tables/matrix_codes.hpp"

namespace opus::impl::mma {

constexpr int default_wave = target_wave_size.value;

// Stands for fp32 of which an instruction may drop mantissa bits.
struct reduced_fp32 {
    float value;
};
template <typename T> constexpr type type_of = __is_same(T, reduced_fp32) ? reduced : 1 + dtype_of<T>;

// The position of `one` among `choices`, which is its code in the instruction's format argument, or -1.
constexpr int code_in(type choices, type one, int code = 0) {
    return !choices ? -1 : (choices & 0xff) == one ? code : code_in(choices >> 8, one, code + 1);
}

// Bit 3 of the coordinate m is m3. Three kinds are no coordinates. copy: the data repeats. unused: there is data only
// where the bit is 0. set: a modifier gives the bit.
namespace bits {
// clang-format off
enum bit : unsigned char {
    no_bit,
    m0 = 0x10, m1, m2, m3, m4, m5, m6, m7, m8, m9,
    n0 = 0x20, n1, n2, n3, n4, n5, n6, n7, n8, n9,
    k0 = 0x30, k1, k2, k3, k4, k5, k6, k7, k8, k9,
    block0 = 0x40, block1, block2, block3, block4, block5, block6, block7, block8, block9,
    copy0 = 0x50, copy1, copy2, copy3, copy4, copy5, copy6, copy7, copy8, copy9,
    unused0 = 0x60, unused1, unused2, unused3, unused4, unused5, unused6, unused7, unused8, unused9,
    set0 = 0x70, set1, set2, set3, set4, set5, set6, set7, set8, set9,
};
// clang-format on
}  // namespace bits

// The tables spell a layout as {lanes, n0, n1, n2, n3, m2, m3, slots, m0, m1, end}: the bits of the lane number and of
// the slot number, lowest first.
using placement = const bits::bit*;
constexpr bits::bit end{0}, lanes{1}, slots{2};

// How many bits before `stop` belong to the axis that starts with `first`.
constexpr int count_along(placement at, int first, int stop = end) {
    return int(*at) == stop ? 0 : (int(*at) >> 4 == first >> 4) + count_along(at + 1, first, stop);
}

// What a call of mfma or wmma needs. matrix/catalog.hpp has the whole `row`, which costs twice as much to build.
struct brief_row {
    struct operand {
        type dtypes;
        placement layout;
    };

    int which;       // its id; 0 stands for no instruction
    controls takes;  // the builtin's constants
    int m, n, k;
    operand a, b, c;
    bool wmma;
    int scale_bytes;       // what a lane supplies
    int sets_a, sets_b;    // how many sets of scales each selector picks among
    bool optional_scales;  // scales that are a constant zero make it the unscaled instruction
    operand scale_a;
};

// The best row for these types whose K divides `k`, among those that `wanted` accepts. If none fits it is the first.
template <typename Row, int count, typename Wanted>
constexpr const Row& select(const Row (&rows)[count], type a, type b, type c, int k, Wanted wanted) {
    for (const Row* r = rows + 1; r != rows + count; ++r) {
        if (k % r->k || r->c.dtypes != c || !wanted.accepts(*r)) continue;
        if (code_in(r->a.dtypes, a) >= 0 && code_in(r->b.dtypes, b) >= 0) return *r;
    }
    return *rows;
}

}  // namespace opus::impl::mma
