// opus: containers, layouts, number types, memory access and matrix instructions for AMD GPU kernels.
#pragma once

#include <type_traits>
#include <utility>

// Looking for warnings in every instantiation takes 2% of a kernel's front end. The tests ask for them.
#if __INCLUDE_LEVEL__ && !defined(OPUS_SHOW_WARNINGS)
#pragma clang system_header
#endif
// Which parameters and variables a template uses depends on its arguments, and marking each would cost at every
// instantiation.
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wunused-parameter"
#pragma clang diagnostic ignored "-Wunused-but-set-parameter"
#pragma clang diagnostic ignored "-Wunused-variable"

#include "core/target.hpp"
#include "core/slice.hpp"
#include "layout/cached.hpp"
#include "numbers/numbers.hpp"
#include "device/device.hpp"
#include "memory/memory.hpp"
#include "mma/mma.hpp"
#include "tdm/tdm.hpp"

#pragma clang diagnostic pop

// For a function body.
#define OPUS_USING_COMMON_TYPES \
    using opus::operator""_I;   \
    using p_dim = opus::p_dim;  \
    using y_dim = opus::y_dim;

// For namespace scope.
#define OPUS_USING_COMMON_TYPES_ALL                                       \
    OPUS_USING_COMMON_TYPES                                               \
    template <opus::index_t... Values> using seq = opus::seq<Values...>;  \
    template <typename... Elements> using tup = opus::tuple<Elements...>; \
    template <opus::index_t Value> using num = opus::number<Value>;
