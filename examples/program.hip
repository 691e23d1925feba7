// A whole HIP program: it normalises the rows of a matrix on the GPU, and checks the result on the host.
#include <hip/hip_runtime.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <opus/opus.hpp>
#include <vector>

#define CHECK(call)                                                            \
    if (const hipError_t status = call; status != hipSuccess) {                \
        std::fprintf(stderr, "%s: %s\n", #call, hipGetErrorString(status));    \
        std::exit(1);                                                          \
    }

// One wave takes a row, four values to a lane at a time. Past the row's end, loads give zeros and stores do nothing.
__global__ void normalise(float* matrix, int columns) {
    auto row = opus::make_gmem(matrix + blockIdx.x * columns, columns * sizeof(float));
    float squares = 0;
    for (int i = 4 * threadIdx.x; i < columns; i += 4 * warpSize) {
        const auto v = row.load<4>(i);
        squares += v[0] * v[0] + v[1] * v[1] + v[2] * v[2] + v[3] * v[3];
    }
    for (int distance = warpSize / 2; distance; distance /= 2) squares += __shfl_xor(squares, distance);
    for (int i = 4 * threadIdx.x; i < columns; i += 4 * warpSize) row.store<4>(row.load<4>(i) * rsqrtf(squares), i);
}

int main() {
    constexpr int rows = 64, columns = 1000;
    hipDeviceProp_t device;
    CHECK(hipGetDeviceProperties(&device, 0));

    std::vector<float> input(rows * columns), output(input.size());
    for (size_t i = 0; i < input.size(); ++i) input[i] = std::sin(float(i));
    const size_t bytes = input.size() * sizeof(float);

    float* matrix;
    CHECK(hipMalloc(&matrix, bytes));
    CHECK(hipMemcpy(matrix, input.data(), bytes, hipMemcpyHostToDevice));
    normalise<<<rows, device.warpSize>>>(matrix, columns);
    CHECK(hipGetLastError());
    CHECK(hipMemcpy(output.data(), matrix, bytes, hipMemcpyDeviceToHost));
    CHECK(hipFree(matrix));

    int wrong = 0;
    for (int start = 0; start < rows * columns; start += columns) {
        double squares = 0;
        for (int i = start; i < start + columns; ++i) squares += input[i] * input[i];
        for (int i = start; i < start + columns; ++i) wrong += !(std::abs(output[i] - input[i] / std::sqrt(squares)) < 1e-6);
    }
    std::printf("%s: %d of %d values are wrong\n", device.gcnArchName, wrong, rows * columns);
    return wrong != 0;
}
