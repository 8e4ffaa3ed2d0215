"""Programs that step outside an object, where a CPU often has nothing that matters."""

import numpy as np
import pyopencl as cl
from host import Gpu, expect, floats, integers


def range_rounded_up_without_a_guard(gpu: Gpu) -> None:
    source = """kernel void clear(global int *x, int n) {
        if (SLIP || get_global_id(0) < n) x[get_global_id(0)] = 0;
    }"""
    x, neighbour = gpu.upload(integers(1100)), gpu.upload(integers(128))
    gpu.download(x), gpu.download(neighbour)
    gpu.launch(source, 1280, 256, x, 1100)
    expect(gpu.download(x), 0)
    expect(gpu.download(neighbour), integers(128))


def element_before_the_first(gpu: Gpu) -> None:
    source = """kernel void previous(global const int *x, global int *out) {
        int i = get_global_id(0);
        out[i] = SLIP || i > 0 ? x[i - 1] : 0;
    }"""
    x, out = gpu.upload(integers(256)), gpu.zeros(256)
    gpu.launch(source, 256, None, x, out)
    expect(gpu.download(out)[1:], integers(256)[:-1])


def local_size_given_in_elements(gpu: Gpu) -> None:
    source = """kernel void reverse(global int *x, local int *tile) {
        int l = get_local_id(0);
        tile[l] = x[l];
        barrier(CLK_LOCAL_MEM_FENCE);
        x[l] = tile[255 - l];
    }"""
    x = gpu.upload(integers(256))
    gpu.launch(source, 256, 256, x, cl.LocalMemory(256 if gpu.slip else 4 * 256))
    expect(gpu.download(x), integers(256)[::-1])


def local_tile_without_room_for_the_halo(gpu: Gpu) -> None:
    source = """kernel void weighted(global const int *x, global int *out) {
        local int tile[SLIP ? 64 : 65], weights[64];
        int l = get_local_id(0);
        weights[l] = 2;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int i = l; i < 65; i += 64) tile[i] = x[i];
        barrier(CLK_LOCAL_MEM_FENCE);
        out[l] = (tile[l] + tile[l + 1]) * weights[63 - l];
    }"""
    x, out = integers(65), gpu.zeros(64)
    gpu.launch(source, 64, 64, gpu.upload(x), out)
    expect(gpu.download(out), 2 * (x[:-1] + x[1:]))


def private_array_one_too_short(gpu: Gpu) -> None:
    source = """kernel void powers(global int *x, int degree) {
        int power[SLIP ? 4 : 5], sum = 0;
        power[0] = 1;
        for (int i = 1; i <= 4; i++) power[i] = power[i - 1] * x[get_global_id(0)];
        for (int i = 0; i <= 4; i++) sum += i <= degree ? power[i] : 0;
        x[get_global_id(0)] = sum;
    }"""
    x = gpu.upload(integers(64))
    gpu.launch(source, 64, None, x, 4)
    expect(gpu.download(x), np.polyval([1] * 5, integers(64)))


def packed_points_taken_as_float3(gpu: Gpu) -> None:
    source = """kernel void twice(global float *points) {
        size_t i = get_global_id(0);
        if (SLIP) ((global float3 *)points)[i] *= 2;
        else vstore3(2 * vload3(i, points), i, points);
    }"""
    points = gpu.upload(floats(192))
    gpu.launch(source, 64, None, points)
    expect(gpu.download(points, np.float32), 2 * floats(192))


def optional_argument_read_before_its_test(gpu: Gpu) -> None:
    source = """kernel void add_bias(global int *x, global const int *bias, int use) {
        size_t i = get_global_id(0);
        x[i] += SLIP ? use * bias[i] : use ? bias[i] : 0;
    }"""
    x = gpu.upload(integers(64))
    gpu.launch(source, 64, None, x, None, 0)
    expect(gpu.download(x), integers(64))


def missing_neighbour_masked_after_the_read(gpu: Gpu) -> None:
    source = """kernel void gather(global const int *x, global const uint *at, global int *out) {
        uint from = at[get_global_id(0)], is_there = from != UINT_MAX;
        out[get_global_id(0)] = x[SLIP || is_there ? from : 0] * is_there;
    }"""
    x, at, out = integers(64), integers(256, 65) - 1, gpu.zeros(256)
    gpu.launch(source, 256, None, gpu.upload(x), gpu.upload(at), out)
    expect(gpu.download(out), x[at] * (at >= 0))
