// archs: gfx950 gfx1201
#include <opus/wave.hpp>

KERNEL softmax(float* scores) {
    const float score = scores[thread_id_x()];
    // example
    scores[thread_id_x()] = weight / total;
}
