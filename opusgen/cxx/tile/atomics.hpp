// Atomic updates of global memory and LDS. They order nothing else; `fence` does.
#pragma once
#include "tile/retile.hpp"

namespace opus::tiles {
namespace detail {

enum class update { add, max, min, exchange };

template <update how, typename T> OPUS_TILE_D T updated(T old, T value) {
    const auto a = detail::widen(old), b = detail::widen(value);
    if constexpr (how == update::exchange) return value;
    else if constexpr (how != update::add) return tiles::convert<T>(how == update::max ? max(a, b) : min(a, b));
    else if constexpr (__is_same(T, bf16_t)) return tiles::convert<T>(a + b, number<0>{});  // to nearest, as hardware
    else return tiles::convert<T>(a + b);
}

// No instruction updates 16 bits, so this swaps the word around them.
template <update how, typename Word, typename T> OPUS_TILE_D T update_half(Word* word, bool is_upper, T value) {
    unsigned seen = 0;  // a guess, which the first swap corrects
    for (const int shift = 16 * is_upper;;) {
        const T old = __builtin_bit_cast(T, u16_t(seen >> shift));
        const unsigned half = __builtin_bit_cast(u16_t, detail::updated<how>(old, value));
        if (__hip_atomic_compare_exchange_strong(word, &seen, (seen & ~(0xffffu << shift)) | half << shift,
                                                 __ATOMIC_RELAXED, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT))
            return old;
    }
}

template <update how, typename Cell, typename T> OPUS_TILE_D T update_at(Cell* to, T value) {
    static_assert(sizeof(T) >= 2, "tiles: atomics take memory of 16, 32 or 64 bits; accumulate in fp32");
    constexpr int order = __ATOMIC_RELAXED, scope = __HIP_MEMORY_SCOPE_AGENT;
    if constexpr (sizeof(T) < 4) {
        using Word = impl::choose<__is_same(Cell, T), unsigned, OPUS_LDS_ADDR unsigned>;
        const bool is_upper = reinterpret_cast<__UINTPTR_TYPE__>(to) & 2;
        return detail::update_half<how>(reinterpret_cast<Word*>(to - is_upper), is_upper, value);
    } else if constexpr (how == update::add) return __hip_atomic_fetch_add(to, value, order, scope);
    else if constexpr (how == update::max) return __hip_atomic_fetch_max(to, value, order, scope);
    else if constexpr (how == update::min) return __hip_atomic_fetch_min(to, value, order, scope);
    else return __hip_atomic_exchange(to, value, order, scope);
}

// One instruction adds two neighbours of these types.
template <update how, typename T>
inline constexpr bool goes_in_pairs = how == update::add && sizeof(T) == 2 && impl::mma::is_float<T>;

// With the lowest column bit as the first slot bit, unless another wave has the neighbour.
constexpr bit_layout with_neighbours_paired(bit_layout layout) {
    const int first = position(layout, column_axis);
    if (0 <= first && first < lane_bits) layout = after_move(layout, first, layout.size > layout.lane_bits ? 0 : -1);
    return with_runs_first(layout, 64);
}

// Through a pointer, LLVM would turn a float's add into a compare-and-swap loop on most archs.
template <typename Run, typename Window, typename Buffer>
OPUS_TILE_D Run add_run(Run addend, [[maybe_unused]] const Window& to, const Buffer& runs, int row, int column) {
#if defined(OPUS_HAS_GLOBAL_ADD_BF16X2) && OPUS_HAS_GLOBAL_ADD_BF16X2 && !OPUS_HAS_ATOMIC_ADD_BF16X2
    if constexpr (__is_same(typename Window::element, bf16_t)) {
        using Pair = impl::native_vector<short, 2>;
        if (!to.has(row, column)) return {};
        const auto place = (__attribute__((address_space(1))) Pair*)to.address(row, column);
        return relabel<Run>(__builtin_amdgcn_global_atomic_fadd_v2bf16(place, relabel<Pair>(addend)));
    }
#endif
    return impl::atomic_add<0>(addend, runs.buffer, runs.offset(row, column), runs.wave_offset);
}

// Only a thread that owns its elements calls these. They give what memory held.
template <update how, typename T, typename Layout, typename Shared, int Rows, int Columns>
OPUS_TILE_D tile<T, Layout> update_each(const shared_part<Shared, Rows, Columns>& to, tile<T, Layout> values) {
    OPUS_UNROLL for (int slot = 0; slot < Layout::elements; ++slot) {
        if (!geometry<Layout>::holds(slot)) continue;
        const auto place = reinterpret_cast<OPUS_LDS_ADDR T*>(to.template address<Layout>(slot));
        values.values[slot] = update_at<how>(place, values.values[slot]);
    }
    return values;
}

// A window, or the thread's own gathered rows.
template <update how, typename T, typename Layout, typename View>
OPUS_TILE_D tile<T, Layout> update_each(const View& to, tile<T, Layout> values) {
    using G = geometry<Layout>;
    constexpr int run = goes_in_pairs<how, T> ? least(run_of<T, Layout>, 2) : 1;
    const int row = is_own_rows<View> ? 0 : G::thread_row(), column = G::thread_column();
    const auto update_slot = [&](int slot, T value) OPUS_INLINE {
        const int down = row + G::slot_row(slot), right = column + G::slot_column(slot);
        return G::holds(slot) && to.has(down, right) ? update_at<how>(to.address(down, right), value) : T{};
    };
    if constexpr (how != update::add || run * sizeof(T) < 4) {
        OPUS_UNROLL for (int slot = 0; slot < G::slots; ++slot) {
            values.values[slot] = update_slot(slot, values.values[slot]);
        }
    } else if (takes_runs<run, G::rows, G::columns>(to)) {
        const run_buffer<G::rows, View> runs{to};
        OPUS_UNROLL for (int slot = 0; slot < G::slots; slot += run) {
            if (!G::holds(slot)) continue;
            const auto addend = piece<impl::native_vector<T, run>>(&values, slot / run);
            const auto old = detail::add_run(addend, to, runs, row + G::slot_row(slot), column + G::slot_column(slot));
            set_piece(&values, slot / run, old);
        }
    } else {
        return map_rolled(values, update_slot);
    }
    return values;
}

// Threads that repeat another's elements get that one's values.
template <typename T, typename Layout> OPUS_TILE_D tile<T, Layout> from_owners(const tile<T, Layout>& owned) {
    constexpr int copy_bits = geometry<Layout>::copy_bits;
    using Words = words<sizeof(owned)>;
    if constexpr (copy_bits == 0) return owned;
    else if constexpr (copy_bits >= impl::wave_lanes) return through_lds<Layout>(owned);
    else return relabel<tile<T, Layout>>(wave::shuffle(relabel<Words>(owned), opus::lane_id() & ~copy_bits));
}

template <update how, bool Returns, typename Memory, typename From, typename Layout>
OPUS_TILE_D auto atomically(const Memory& to, const tile<From, Layout>& from) {
    using T = typename Memory::element;
    static_assert(!is_read_only<Memory>, "tiles: this matrix is const");
    static_assert(sizeof(T) >= 2, "tiles: atomics take memory of 16, 32 or 64 bits; accumulate in fp32");
    OPUS_EXPECT_THREADS(Layout::wave);
    if constexpr (is_transposed<Memory>) {
        return relabel<tile<T, Layout>>(atomically<how, Returns>(to.inner, tiles::transpose(from)));
    } else if constexpr (sizeof(T) < 2) {
        return tile<T, Layout>{};
    } else {
        using Order =
            impl::choose<goes_in_pairs<how, T>, typename derived<with_neighbours_paired, Layout>::type, Layout>;
        auto values = within_wave<Order>(tiles::convert<T>(from));
        const auto place = rows_of<Order>(to.cells());
        if (geometry<Order>::is_owner()) values = update_each<how>(place, values);
        if constexpr (Returns) return within_wave<Layout>(from_owners(values));
        else return tile<T, Layout>{};
    }
}

template <update how, bool, typename T, typename X> OPUS_TILE_D T atomically(T* to, X number) {
    return to ? update_at<how>(to, tiles::convert<T>(number)) : T{};
}
#if OPUS_DEVICE_PASS
template <update how, bool, typename T, typename X> OPUS_TILE_D T atomically(OPUS_LDS_ADDR T* to, X number) {
    return update_at<how>(to, tiles::convert<T>(number));
}
#endif

}  // namespace detail

// A window's first element, for the atomics. Outside the matrix it is null, which they leave alone.
template <typename T, bool Fast> OPUS_TILE_D T* address_of(const window<T, Fast>& place) {
    return place.has(0, 0) ? place.address(0, 0) : nullptr;
}

// Each takes memory and a tile, or else an address and the calling thread's own number. The second of each pair gives
// what memory held, with zeros outside a matrix. If several waves hold an element, its old value travels as in retile.
#define OPUS_TILE_ATOMIC(how, name, returning)                                                              \
    template <typename Memory, typename X> OPUS_TILE_D void name(const Memory& to, const X& operand) {      \
        detail::atomically<detail::update::how, false>(to, operand);                                        \
    }                                                                                                       \
    template <typename Memory, typename X> OPUS_TILE_D auto returning(const Memory& to, const X& operand) { \
        return detail::atomically<detail::update::how, true>(to, operand);                                  \
    }
OPUS_TILE_ATOMIC(add, atomic_add, atomic_fetch_add)
OPUS_TILE_ATOMIC(max, atomic_max, atomic_fetch_max)
OPUS_TILE_ATOMIC(min, atomic_min, atomic_fetch_min)
OPUS_TILE_ATOMIC(exchange, atomic_store, atomic_exchange)
#undef OPUS_TILE_ATOMIC

// Passes global memory between workgroups. One stores, calls this and then updates a flag atomically; another reads
// that flag atomically, calls this and then loads. All threads of the workgroup must call it.
template <typename = void> OPUS_TILE_D void fence() {
    opus::sync_threads();
    wave::fence<wave::scope::device>();
    opus::sync_threads();
}

}  // namespace opus::tiles
