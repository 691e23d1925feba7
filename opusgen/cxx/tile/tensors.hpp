// Global memory of four dimensions, and matrices that cut across a batch.
#pragma once
#include "tile/global.hpp"

namespace opus::tiles {

// `batches` batches that start `batch_step` elements apart. Any other index gives one of empty matrices.
template <typename T> struct tensor {
    T* data;
    int batches, count, rows, columns, stride = columns;
    long long batch_step = static_cast<long long>(count) * rows * stride, step = static_cast<long long>(rows) * stride;

    OPUS_TILE_D batch<T> operator[](int index) const {
        const global<T> first = batch<T>{data, batches, rows, columns, stride, batch_step}[index];
        return {first.data, count, first.rows, columns, stride, step};
    }
};

// That row of every matrix, as a matrix: one head of [position, head, feature].
template <typename T> OPUS_TILE_D global<T> across(const batch<T>& matrices, int row) {
    const int stride = matrices.count > 1 ? matrices.step : matrices.columns;
    OPUS_ENFORCE(matrices.count <= 1 || stride == matrices.step,
                 "tiles::across: the matrices must start less than 2^31 elements apart");
    return batch<T>{matrices.data, matrices.rows, matrices.count, matrices.columns, stride, matrices.stride}[row];
}

}  // namespace opus::tiles
