// Named constants for the end of a call's arguments. opus::mfma, opus::wmma and tiled mmas take them too.
#pragma once
#include "tables/matrix_scales.hpp"

namespace opus::impl::mma {

template <typename X> inline constexpr bool is_modifier = false;
template <controls word> inline constexpr bool is_modifier<modifier<word>> = true;

template <typename... Xs> inline constexpr controls word_of = ((is_modifier<Xs> ? code_of<Xs> : 0) | ... | 0);

constexpr int field(controls word, controls which) { return int((word & which) / (which & -which)); }

template <controls word, typename A, typename B, int steps> struct modifiers_fit {
    static_assert(steps == 1 || !field(word, mod_c),
                  "negate_c and abs_c would act on each step of K; use a K of one instruction, or step_k");
    static constexpr int a = field(word, scale_format_a), b = field(word, scale_format_b);
    static_assert(scales_serve(a, type_of<A>) && scales_serve(b, type_of<B>) &&
                      (a == b || !wants_alike_scales(type_of<A>) || !wants_alike_scales(type_of<B>)),
                  OPUS_SCALE_RULES);
};

}  // namespace opus::impl::mma

namespace opus::matrix {

// As the type of A and B: fp32, of which the instruction may drop all but 10 mantissa bits.
using xf32_t = impl::mma::reduced_fp32;

#define OPUS_MODIFIER_(control, value) \
    inline constexpr impl::mma::modifier<impl::mma::setting(impl::mma::control, value)>

template <int log2_blocks> OPUS_MODIFIER_(cbsz, log2_blocks) cbsz{};  // this many blocks share one block of A
template <int block> OPUS_MODIFIER_(abid, block) abid{};              // the one that they share
template <int pattern> OPUS_MODIFIER_(blgp, pattern) blgp{};          // permutes B's lanes
template <int set> OPUS_MODIFIER_(abid, set) index_set{};
template <int set> OPUS_MODIFIER_(scale_select_a, set) scale_set_a{};
template <int set> OPUS_MODIFIER_(scale_select_b, set) scale_set_b{};
template <typename T>
OPUS_MODIFIER_(scale_format_a, impl::mma::code_in(impl::mma::scale8, impl::mma::type_of<T>))
scale_type_a{};
template <typename T>
OPUS_MODIFIER_(scale_format_b, impl::mma::code_in(impl::mma::scale8, impl::mma::type_of<T>))
scale_type_b{};
OPUS_MODIFIER_(opsel, 1) upper_halves{};  // C and D use set 1
OPUS_MODIFIER_(mod_c, 1) negate_c{};
OPUS_MODIFIER_(mod_c, 2) abs_c{};
OPUS_MODIFIER_(clamp, 1) clamp{};      // an integer sum saturates
OPUS_MODIFIER_(reuse_a, 1) reuse_a{};  // a hint that the next instruction has the same A
OPUS_MODIFIER_(reuse_b, 1) reuse_b{};

#undef OPUS_MODIFIER_

}  // namespace opus::matrix
