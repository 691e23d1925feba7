// seq: a list of compile-time integers.
#pragma once
#include "core/number.hpp"

namespace opus {

template <int... Values> class seq {
    static constexpr int values[sizeof...(Values) + 1] = {Values...};

public:
    using value_type = int;
    static constexpr int size() { return sizeof...(Values); }
    static constexpr int at(int position) { return values[position]; }
    template <int I> static constexpr int at(number<I> = {}) {
        static_assert(I >= 0 && I < int(sizeof...(Values)), "seq::at: the index is out of range");
        return values[I];
    }
    constexpr int operator[](int position) const { return values[position]; }
};

namespace impl {

template <int... Values> struct traits<seq<Values...>> : traits_are<kind::seq, sizeof...(Values), seq<Values...>> {};

// The numbers Start + I * Step, up to Last.
template <int Start, int Step, typename Positions, int Last> struct progression;
template <int Start, int Step, int... I, int Last> struct progression<Start, Step, indices<int, I...>, Last> {
    using type = seq<(Start + I * Step)...>;
};

// [end], [start, end] or [start, end, step], as loops and slices take them.
template <int Start, int End, int Step, int Count = (End - Start + Step - (Step > 0 ? 1 : -1)) / (Step + !Step)>
struct stepped_range {
    static_assert(Step != 0, "a range's step must not be 0");
    static_assert(Step > 0 ? Start <= End : Start >= End, "a range must not end before it starts");
    static constexpr int start = Start, step = Step, count = Count;
    using type = progression<Start, Step, iota<(Count < 0 ? 0 : Count)>, Start + (Count - 1) * Step>;
};
template <int... Bounds> struct range {
    static_assert(never<range>, "a range is [end], [start, end] or [start, end, step]");
};
template <int End> struct range<End> : stepped_range<0, End, 1> {};
template <int Start, int End> struct range<Start, End> : stepped_range<Start, End, 1> {};
template <int Start, int End, int Step> struct range<Start, End, Step> : stepped_range<Start, End, Step> {};

}  // namespace impl

template <typename T> struct is_seq : bool_constant<OPUS_IS(T, seq)> {};
template <typename T> inline constexpr bool is_seq_v = is_seq<__remove_cvref(T)>::value;

// make_index_seq<3> is seq<0, 1, 2>, <4, 7> is seq<4, 5, 6>, and <0, 5, 2> is seq<0, 2, 4>.
template <int... Bounds> using make_index_seq = typename impl::range<Bounds...>::type::type;
template <int Value, int Count>
using make_repeated_seq = typename impl::progression<Value, 0, impl::iota<Count>, Value>::type;

template <int I, int... Values> OPUS_INLINE constexpr int get(const seq<Values...>&) {
    static_assert(I >= 0 && I < int(sizeof...(Values)), "get: the index is out of range for this seq");
    constexpr int values[] = {Values..., 0}, value = values[I];
    return value;
}

template <int First, int... Rest> constexpr seq<Rest...> seq_pop_front(seq<First, Rest...>) { return {}; }
template <int... Left, int... Right> constexpr seq<Left..., Right...> concat_seq(seq<Left...>, seq<Right...>) {
    return {};
}

// The result is a seq of one value, or of none if the input has none.
template <typename Op, int... AtMostOne> constexpr auto reduce_seq(seq<AtMostOne...> done) { return done; }
template <typename Op, int A, int B, int... Rest> constexpr auto reduce_seq(seq<A, B, Rest...>) {
    return reduce_seq<Op>(seq<Op{}(A, B), Rest...>{});
}
template <int... Values> constexpr auto reduce_seq_sum(seq<Values...>) {
    return impl::choose<sizeof...(Values) == 0, seq<>, seq<(0 + ... + Values)>>{};
}
template <int... Values> constexpr auto reduce_seq_mul(seq<Values...>) {
    return impl::choose<sizeof...(Values) == 0, seq<>, seq<(1 * ... * Values)>>{};
}

}  // namespace opus
