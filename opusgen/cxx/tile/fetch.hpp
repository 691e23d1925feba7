// Copies from global memory to LDS that run behind other work: fetch starts one, and land finishes it.
#pragma once
#include "tile/copies.hpp"

namespace opus::tiles {
namespace detail {

template <typename Lds> using part_of = decltype(static_cast<const Lds*>(nullptr)->cells());

// How many copies of each kind a fetch has started, at least, in each wave.
template <int Direct, int Tensor> struct copies_in_flight {
    static constexpr int direct = Direct, tensor = Tensor;
    OPUS_TILE_D void empty_registers() const {}
};
template <typename Part, typename Tile> struct copy_in_registers {
    static constexpr int direct = 0, tensor = 0;
    Part to;
    Tile cells;
    OPUS_TILE_D void empty_registers() const { write(to, cells); }
};

// A negative count asks for no wait.
template <int direct, int tensor, typename... Fetch> OPUS_TILE_D void land_leaving(const Fetch&... fetches) {
    sched::barrier();  // or LLVM puts the wait ahead of the work that should hide it
    (fetches.empty_registers(), ...);
    if constexpr (has_direct_route && direct >= 0) opus::s_wait_asynccnt<direct>();
    if constexpr (OPUS_HAS_TDM && tensor >= 0) opus::s_wait_tensorcnt<tensor>();
    wave::barrier();
}

template <typename Plan, route Route, bool gathers>
inline constexpr int way_of =
    int(Route) == int(route::registers) ? int(Route) : Plan::best(gathers, int(Route) != int(route::best));

}  // namespace detail

// Row indices in the layout in which a fetch into an `Lds`, the type of an LDS tile or part, uses them. A fetch that
// gets them in any other retiles them each time, so call this ahead of a loop.
template <int Waves, typename Lds, route Route = route::best, typename Indices>
OPUS_TILE_D auto indices_for_fetch(const Indices& indices) {
    using Plan = detail::copy_plan<Waves, detail::part_of<Lds>>;
    constexpr int way = detail::way_of<Plan, Route, true>;
    using Scalars = tile<int, detail::scalar_bands<Plan::rows, Waves>>;
    if constexpr (way == int(route::registers)) return tiles::indices_for<typename Plan::in_registers>(indices);
    else if constexpr (way == int(route::direct) && !Plan::is_binary)
        return tiles::indices_for<typename Plan::all_rows>(indices);
    else if constexpr (way == int(route::direct))
        return tiles::indices_for<typename Plan::template direct<true>>(indices);
    else if constexpr (__is_same(Indices, Scalars)) return indices;
    else return detail::relabel<Scalars>(wave::uniform(tiles::indices_for<typename Scalars::layout>(indices)));
}

// Starts to fill an LDS tile or part from a global matrix or window. `Waves` is all of the workgroup's waves, or 1
// where each fills a tile of its own.
template <int Waves, route Route = route::best, typename Lds, typename Memory>
[[nodiscard("pass the result to tiles::land")]] OPUS_TILE_D auto fetch(const Lds& to, const Memory& from) {
    constexpr bool transposes = detail::is_transposed<Lds> || detail::is_transposed<Memory>;
    static_assert(!transposes && __is_same(typename Lds::element, typename Memory::element),
                  "tiles::fetch neither converts nor transposes; load and store do");
    if constexpr (transposes) {
        return detail::copies_in_flight<0, 0>{};
    } else {
        using Part = detail::part_of<Lds>;
        using Plan = detail::copy_plan<Waves, Part>;
        constexpr int way = detail::way_of<Plan, Route, detail::is_gathered<Memory>>;
        OPUS_TILE_ASSERT(int(Route) == way || int(Route) == int(route::best) || int(Route) == int(route::deep),
                         "tiles::fetch: " OPUS_ARCH_NAME " cannot fill this LDS tile by that route; use route::best");
        OPUS_EXPECT_THREADS(Waves * impl::wave_lanes);
        if constexpr (way == int(route::registers)) {
            using Layout = typename Plan::in_registers;
            return detail::copy_in_registers<Part, tile<typename Plan::cell, Layout>>{
                to.cells(), detail::read<Layout>(from.cells())};
        } else if constexpr (way == int(route::direct)) {
            if constexpr (Plan::is_binary) detail::copy_direct<Plan>(to.cells(), from.cells());
            else
                detail::copy_direct_by_division<Plan>(to.cells(),
                                                      detail::with_indices_for<typename Plan::all_rows>(from).cells());
            return detail::copies_in_flight<Plan::turns, 0>{};
        }
#if OPUS_HAS_TDM
        else if constexpr (detail::is_gathered<Memory>) {
            detail::copy_tensor<Plan>(to.cells(),
                                      from.matrix.at(tiles::indices_for_fetch<Waves, Lds>(from.indices), 0).cells());
            return detail::copies_in_flight<0, detail::most(Plan::band / detail::indices_in_descriptor, 1)>{};
        } else {
            detail::copy_tensor<Plan>(to.cells(), from.cells());
            return detail::copies_in_flight<0, 1>{};
        }
#endif
    }
}

// Finishes this wave's share of some fetches. Other waves see it after the next barrier.
template <typename... Fetch> OPUS_TILE_D void land(const Fetch&... fetches) {
    detail::land_leaving<(Fetch::direct || ...) ? 0 : -1, (Fetch::tensor || ...) ? 0 : -1>(fetches...);
}

// The counted form, for pipelines. The fetches are the newest group. All earlier fetches finish, except that the last
// `InFlight` groups like this one, itself included, may stay in flight. land<0>() finishes everything.
template <int InFlight, typename... Fetch> OPUS_TILE_D auto land(const Fetch&... fetches) {
    static_assert(InFlight >= 0 && InFlight < 1 << 16, "tiles::land: the count of groups in flight is 0 to 65535");
    static_assert(InFlight == 0 || sizeof...(Fetch),
                  "tiles::land: a count needs the newest fetches, which it counts in");
    detail::land_leaving<InFlight*(Fetch::direct + ... + 0), InFlight*(Fetch::tensor + ... + 0)>(fetches...);
}

// `stages[index]`, for an array of LDS tiles. The harness checks the index.
template <typename Shared, int Count> OPUS_TILE_D Shared& stage(Shared (&stages)[Count], int index) {
    OPUS_EXPECT(unsigned(index) < Count, "tiles: a stage must lie within its array");
    return stages[index];
}

}  // namespace opus::tiles
