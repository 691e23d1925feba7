// Stand-ins for functions that the target or the compiler lacks.
#pragma once
#include "core/config.hpp"

// The message for an operation that needs OPUS_HAS_<FEATURE>.
#define OPUS_LACKS(operation, FEATURE) operation ": " OPUS_ARCH_NAME " lacks it; it needs " OPUS_NEEDS_##FEATURE

// Defines `name` for any arguments. Only a call is an error.
#define OPUS_REFUSED(name, message)                        \
    template <typename... Args> OPUS_D int name(Args...) { \
        OPUS_REQUIRE(impl::never<Args...>, message);       \
        return 0;                                          \
    }
