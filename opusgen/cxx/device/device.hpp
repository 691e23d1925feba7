// What a thread knows about itself, and how it meets the others.
#pragma once
#include "device/mdiv.hpp"
#if OPUS_HIP
#include "device/ids.hpp"
#include "device/lanes.hpp"
#include "device/waits.hpp"
#include "device/barriers.hpp"
#include "device/buffer_resource.hpp"
#endif
#include "device/queries.hpp"
