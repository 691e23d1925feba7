#include <opus/hip_minimal.hpp>
#include <opus/opus.hpp>

__global__ void scale(float* x, float factor) { x[opus::thread_id_x()] *= factor; }
