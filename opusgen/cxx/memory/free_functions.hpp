// load<4>(memory, ...) for memory.template load<4>(...), and so on.
#pragma once
#include "memory/gmem.hpp"
#include "memory/smem.hpp"

namespace opus {

// Specialise these for a memory type of your own, and the functions below accept it.
template <typename> struct is_gmem : false_type {};
template <typename> struct is_smem : false_type {};
template <typename T> struct is_gmem<gmem<T>> : true_type {};
template <typename T> struct is_smem<smem<T>> : true_type {};
template <typename T>
inline constexpr bool is_mem_v = is_gmem<__remove_cvref(T)>::value || is_smem<__remove_cvref(T)>::value;
template <typename T> inline constexpr bool is_gmem_v = is_gmem<__remove_cvref(T)>::value;
template <typename T> inline constexpr bool is_smem_v = is_smem<__remove_cvref(T)>::value;

// Below a function that returns auto, an error in one that does not would lose the line of the user's call.
#define OPUS_FORWARD(result, operation, accepts)                                                              \
    template <int vec = 1, typename Memory, typename... Args, std::enable_if_t<accepts<Memory>, bool> = true> \
    OPUS_INLINE OPUS_D result operation(Memory&& memory, Args&&... args) {                                    \
        return memory.template operation<vec>(static_cast<Args&&>(args)...);                                  \
    }
OPUS_FORWARD(auto, load, is_mem_v)
OPUS_FORWARD(auto, load_if, is_mem_v)
OPUS_FORWARD(void, store, is_mem_v)
OPUS_FORWARD(void, store_if, is_mem_v)
OPUS_FORWARD(void, async_load, is_gmem_v)
OPUS_FORWARD(void, async_load_if, is_gmem_v)
OPUS_FORWARD(auto, tr_load, is_smem_v)
OPUS_FORWARD(auto, tr_load_if, is_smem_v)
#undef OPUS_FORWARD

}  // namespace opus
