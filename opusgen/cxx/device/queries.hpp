// What the HIP runtime says about the current device. Each gives 0 if the runtime reports an error.
#pragma once
#include "core/traits.hpp"

#if OPUS_ENABLE_RUNTIME_QUERY
#include <hip/hip_runtime_api.h>

namespace opus {
namespace impl {
OPUS_H int query(hipDeviceAttribute_t attribute) {
    int device = 0, value = 0;
    const bool known =
        hipGetDevice(&device) == hipSuccess && hipDeviceGetAttribute(&value, attribute, device) == hipSuccess;
    return known ? value : 0;
}
}  // namespace impl

OPUS_H int query_warp_size() { return impl::query(hipDeviceAttributeWarpSize); }
OPUS_H int query_smem_size() { return impl::query(hipDeviceAttributeMaxSharedMemoryPerBlock); }
OPUS_H int query_num_cu() { return impl::query(hipDeviceAttributeMultiprocessorCount); }

}  // namespace opus
#endif
