"""The benchmark kernels that come in two sizes, against NumPy models. An entry point's name gives its parameters."""

import numpy as np
import pytest
from ml_dtypes import bfloat16, finfo
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal

UNTOUCHED = 96
DTYPES = {"fp32": np.float32, "fp16": np.float16, "bf16": bfloat16, "i8": np.int8, "i32": np.int32, "u32": np.uint32}


def f32(values):
    return values.astype(np.float32)


def ints(*values):
    return tuple(map(np.int32, values))


@pytest.fixture
def variants(module, fp8):
    """Each entry point of a family, followed by the dtypes and sizes in its name."""

    def find(family):
        dtypes = DTYPES | {"fp8": fp8}
        named = [(kernel, kernel.name.split("_")) for kernel in module.kernels]
        found = [(k, *(dtypes.get(w) or int(w) for w in words[1:])) for k, words in named if words[0] == family]
        assert found
        return found

    return find


@pytest.mark.kernel_file("11_moe.hip")
def test_moe(variants, rng):
    tokens, top_k, expert_count, n, k = 70, 2, 3, 256, 256
    chosen = rng.random((tokens, expert_count)).argsort()[:, :top_k].ravel()
    route_weights = rng.random(chosen.size, np.float32)
    for kernel, dtype, tile_m, tile_n, _ in variants("moe"):
        x = rng.standard_normal((tokens, k)).astype(dtype)
        weights = (rng.standard_normal((expert_count, 2, n, k)) / 16).astype(dtype)
        groups = [np.flatnonzero(chosen == expert) for expert in range(expert_count)]
        padded = [np.pad(group, (0, -group.size % tile_m), constant_values=chosen.size) for group in groups]
        routes = np.concatenate(padded).astype(np.int32)
        experts = chosen[routes[::tile_m]].astype(np.int32)
        out = np.full((chosen.size + 1, n), UNTOUCHED, dtype)
        arguments = (x, weights, routes, experts, route_weights, out, *ints(chosen.size, top_k, n, k))
        kernel.launch((n // tile_n, experts.size), 256, [arguments])

        gate, up = np.einsum("rk,rhnk->hrn", f32(x).repeat(top_k, 0), f32(weights)[chosen])
        expected = gate / (1 + np.exp(-gate)) * up * route_weights[:, None]
        assert_allclose(f32(out[:-1]), expected, rtol=2**-7, atol=1e-5, err_msg=kernel.name)
        assert (out[-1] == UNTOUCHED).all()


@pytest.mark.kernel_file("12_paged_decode.hip")
def test_paged_decode(variants, rng):
    lengths, page, max_pages, heads = np.array([75, 1, 64], np.int32), 32, 3, 2
    pages = rng.permutation(lengths.size * max_pages).astype(np.int32).reshape(lengths.size, max_pages)
    for kernel, dtype, d, group in variants("decode"):
        q = rng.standard_normal((lengths.size, heads, group, d)).astype(np.float16)
        k, v = rng.standard_normal((2, pages.size, page, heads, d)).astype(dtype)
        k[pages[1, 0], 1:] = v[pages[1, 0], 1:] = np.nan  # the unused end of a page may hold anything
        out = np.zeros_like(q)
        scalars = (*ints(heads, max_pages), np.float32(np.log2(np.e) / d**0.5))
        kernel.launch((heads, lengths.size), 128, [(q, k, v, pages, lengths, out, *scalars)])

        for sequence, length in enumerate(lengths):
            keys, values = (f32(cache[pages[sequence]]).reshape(-1, heads, d)[:length] for cache in (k, v))
            weights = np.exp(np.einsum("hgd,thd->hgt", f32(q[sequence]), keys) / d**0.5)
            expected = np.einsum("hgt,thd->hgd", weights / weights.sum(-1, keepdims=True), values)
            assert_allclose(f32(out[sequence]), expected, rtol=2**-10, atol=1e-5, err_msg=kernel.name)


@pytest.mark.kernel_file("13_convolution.hip")
def test_convolution(variants, rng):
    height, width, channels, filter_count = 11, 14, 32, 128
    for kernel, dtype, rows, columns, stride, tile in variants("convolve"):
        image = rng.integers(-4, 5, (height, width, channels)).astype(dtype)
        filters = (rng.integers(-4, 5, (filter_count, rows, columns, channels)) / 32).astype(dtype)
        bias = f32(rng.integers(0, 8, filter_count) / 2)
        padded = np.pad(f32(image), [(rows // 2,) * 2, (columns // 2,) * 2, (0, 0)])
        windows = sliding_window_view(padded, (rows, columns), (0, 1))[::stride, ::stride]
        exact = (np.einsum("hwcrs,frsc->hwf", windows, f32(filters)) + bias).clip(0, 6).reshape(-1, filter_count)

        out = np.full((len(exact) + 1, filter_count), UNTOUCHED, dtype)
        sizes = ints(height, width, channels, windows.shape[1], len(exact), filter_count)
        kernel.launch((-(-len(exact) // 128), filter_count // tile), 256, [(image, filters, bias, out, *sizes)])
        assert_array_equal(f32(out[:-1]), exact, kernel.name)  # multiples of 1/32 below 8 fit either type
        assert (out[-1] == UNTOUCHED).all()


@pytest.mark.kernel_file("14_sorting.hip")
def test_argsort(variants, rng):
    for kernel, dtype, threads, items in variants("argsort"):
        columns = threads * items - 5
        keys = rng.integers(0 if dtype is np.uint32 else -50, 50, (2, columns)).astype(dtype)
        order = np.full((3, columns), UNTOUCHED, np.int32)
        kernel.launch(2, threads, [keys, order, np.int32(columns)])
        assert_array_equal(order[:2], np.argsort(-f32(keys), kind="stable"), kernel.name)
        assert (order[2] == UNTOUCHED).all()


def quantised(values, axis, dtype):
    scales = np.abs(values).max(axis, keepdims=True) / np.float32(127 if dtype is np.int8 else finfo(dtype).max)
    scaled = values * (1 / scales)
    return (np.rint(scaled) if dtype is np.int8 else scaled).astype(dtype), scales.squeeze(axis)


@pytest.mark.kernel_file("15_quantisation.hip")
def test_quantisation(variants, rng, fp8):
    for kernel, source, target, capacity in variants("smooth"):
        rows, columns = 3, capacity - 40
        x, smoothing = rng.standard_normal((rows, columns)).astype(source), rng.random(columns, np.float32)
        out, scales = np.full((rows + 1, columns), UNTOUCHED, target), np.zeros(rows, np.float32)
        kernel.launch(rows, 256, [x, smoothing, out, scales, np.int32(columns)])
        expected, expected_scales = quantised(f32(x) * smoothing, 1, target)
        assert_array_equal(scales, expected_scales, kernel.name)
        assert_array_equal(f32(out[:rows]), f32(expected), kernel.name)
        assert (f32(out[rows]) == UNTOUCHED).all()

    for kernel, source, tile_m, tile_n in variants("blockwise"):
        x = rng.standard_normal((2 * tile_m, 3 * tile_n)).astype(source)
        out, transposed, scales = np.zeros(x.shape, fp8), np.zeros(x.T.shape, fp8), np.zeros((2, 3), np.float32)
        kernel.launch((3, 2), 256, [x, out, transposed, scales, *ints(*x.shape)])
        expected, expected_scales = quantised(f32(x).reshape(2, tile_m, 3, tile_n), (1, 3), fp8)
        assert_array_equal(scales, expected_scales, kernel.name)
        assert_array_equal(f32(out), f32(expected).reshape(x.shape), kernel.name)
        assert_array_equal(f32(transposed), f32(out).T, kernel.name)
