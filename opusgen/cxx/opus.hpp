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
// The rows of a table name their members, and leave out those that are 0.
#pragma clang diagnostic ignored "-Wc99-designator"
#pragma clang diagnostic ignored "-Wmissing-braces"
#pragma clang diagnostic ignored "-Wmissing-field-initializers"

#include "core/target.hpp"
#include "core/slice.hpp"
#include "layout/cached.hpp"
#include "numbers/numbers.hpp"
#include "device/device.hpp"
#include "memory/memory.hpp"
#include "matrix/amd/tiled.hpp"
#include "tdm/tdm.hpp"

#pragma clang diagnostic pop

// AMD's header defines these for its own use, and leaves them for others to test.
#if OPUS_HAS_WMMA_RDNA4
#define OPUS_GFX120X_IS_WAVE32 (OPUS_WAVE_SIZE == 32)
#endif
#ifndef OPUS_HAS_UNSIGNED_TENSOR_D0
#define OPUS_HAS_UNSIGNED_TENSOR_D0 (__clang_major__ >= 24)
#endif
#ifndef OPUS_HAS_RAW_PTR_ATOMIC_FADD_F32_BUILTIN
#define OPUS_HAS_RAW_PTR_ATOMIC_FADD_F32_BUILTIN __has_builtin(__builtin_amdgcn_raw_ptr_buffer_atomic_fadd_f32)
#endif
#ifndef OPUS_HAS_RAW_PTR_ATOMIC_FADD_V2F16_BUILTIN
#define OPUS_HAS_RAW_PTR_ATOMIC_FADD_V2F16_BUILTIN __has_builtin(__builtin_amdgcn_raw_ptr_buffer_atomic_fadd_v2f16)
#endif

// For namespace opus. Names a type of your own as <stem>_t, and its vectors as <stem>x1_t to <stem>x64_t.
#define REGISTER_DTYPE(stem, spelling)          \
    using stem##_t = spelling;                  \
    using stem##x1_t = vector_t<spelling, 1>;   \
    using stem##x2_t = vector_t<spelling, 2>;   \
    using stem##x4_t = vector_t<spelling, 4>;   \
    using stem##x8_t = vector_t<spelling, 8>;   \
    using stem##x16_t = vector_t<spelling, 16>; \
    using stem##x32_t = vector_t<spelling, 32>; \
    using stem##x64_t = vector_t<spelling, 64>; \
    template <> struct is_dtype<spelling> : true_type {};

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
