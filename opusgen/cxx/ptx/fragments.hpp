// 8 x 8 matrices of 16-bit elements, of which lane l holds columns 2 * (l % 4) and the next in row l / 4.
// Each call needs the whole warp.
#pragma once
#include "ptx/shuffles.hpp"

namespace opus::ptx {

// A pointer into __shared__ memory as the 32-bit address that ldmatrix and stmatrix take in PTX.
OPUS_INLINE OPUS_D unsigned cvta_to_shared(const void* pointer) { return impl::lds_address(pointer); }

// The transpose.
OPUS_D unsigned movmatrix(unsigned a) {
    OPUS_EXPECT(activemask() == ~0u, "ptx::movmatrix: all 32 lanes of a warp must make the call");
    const unsigned lane = laneid(), source = lane % 4 * 8 + lane / 8;
    const unsigned even_row = impl::warp::from(a, source), odd_row = impl::warp::from(a, source + 4);
    return fast::pick_bytes(odd_row, even_row, lane & 4 ? 0x07060302 : 0x05040100);
}

}  // namespace opus::ptx

namespace opus::impl::warp {

// A row's address, given either way.
struct row_address {
    unsigned bytes;
    OPUS_INLINE OPUS_D row_address(const void* pointer) : bytes(ptx::cvta_to_shared(pointer)) {}
    template <typename Int, typename = std::enable_if_t<__is_integral(Int)>>
    OPUS_INLINE OPUS_D row_address(Int address) : bytes(unsigned(address)) {}
};

using shared_word [[gnu::may_alias]] = unsigned;

// Where the caller's two elements of one matrix lie. Lanes 8 * matrix and up give its rows.
template <typename T, int Count> OPUS_INLINE OPUS_D OPUS_LDS_ADDR shared_word* pair_in(row_address own, int matrix) {
    static_assert(sizeof(T) == 4 && (Count == 1 || Count == 2 || Count == 4),
                  "ptx::ldmatrix and ptx::stmatrix move 1, 2 or 4 registers of 32 bits");
    const unsigned lane = ptx::laneid(), row = warp::from(own.bytes, 8 * matrix + lane / 4);
    OPUS_EXPECT(ptx::activemask() == ~0u, "ptx::ldmatrix and ptx::stmatrix: all 32 lanes of a warp must make the call");
    OPUS_EXPECT(row % 16 == 0, "ptx::ldmatrix and ptx::stmatrix: each row must be aligned to 16 bytes");
    return (OPUS_LDS_ADDR shared_word*)u64_t(row + lane % 4 * 4);
}

template <bool Transposed, typename T, int Count> OPUS_D void load_matrices(T (&d)[Count], row_address address) {
    wave::barrier();
    OPUS_UNROLL
    for (int i = 0; i < Count; ++i) {
        const unsigned pair = *pair_in<T, Count>(address, i);
        d[i] = __builtin_bit_cast(T, Transposed ? ptx::movmatrix(pair) : pair);
    }
    wave::barrier();
}

template <bool Transposed, typename T> OPUS_INLINE OPUS_D void load_matrices(T& d0, row_address address) {
    T d[1];
    warp::load_matrices<Transposed>(d, address);
    d0 = d[0];
}
template <bool Transposed, typename T> OPUS_INLINE OPUS_D void load_matrices(T& d0, T& d1, row_address address) {
    T d[2];
    warp::load_matrices<Transposed>(d, address);
    d0 = d[0], d1 = d[1];
}
template <bool Transposed, typename T>
OPUS_INLINE OPUS_D void load_matrices(T& d0, T& d1, T& d2, T& d3, row_address address) {
    T d[4];
    warp::load_matrices<Transposed>(d, address);
    d0 = d[0], d1 = d[1], d2 = d[2], d3 = d[3];
}

template <bool Transposed, typename T, int Count> OPUS_D void store_matrices(row_address address, const T (&r)[Count]) {
    wave::barrier();
    OPUS_UNROLL
    for (int i = 0; i < Count; ++i) {
        const unsigned pair = __builtin_bit_cast(unsigned, r[i]);
        *pair_in<T, Count>(address, i) = Transposed ? ptx::movmatrix(pair) : pair;
    }
    wave::barrier();
}

}  // namespace opus::impl::warp

namespace opus::ptx {

// The number of registers stands for .x1, .x2 or .x4. A load fills an array, or registers named one by one.
template <typename... Operand> OPUS_INLINE OPUS_D void ldmatrix(Operand&&... d_and_p) {
    impl::warp::load_matrices<false>(d_and_p...);
}
template <typename... Operand> OPUS_INLINE OPUS_D void ldmatrix_trans(Operand&&... d_and_p) {
    impl::warp::load_matrices<true>(d_and_p...);
}
template <typename T, int Count> OPUS_INLINE OPUS_D void stmatrix(impl::warp::row_address p, const T (&r)[Count]) {
    impl::warp::store_matrices<false>(p, r);
}
template <typename T, int Count>
OPUS_INLINE OPUS_D void stmatrix_trans(impl::warp::row_address p, const T (&r)[Count]) {
    impl::warp::store_matrices<true>(p, r);
}

}  // namespace opus::ptx
