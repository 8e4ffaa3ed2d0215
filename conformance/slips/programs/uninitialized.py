"""Programs that take new memory or a new variable to hold zeros."""

import numpy as np
import pyopencl as cl
from host import Gpu, expect, floats, integers

N = 1024


def histogram_in_a_new_buffer(gpu: Gpu) -> None:
    source = """kernel void count(global const int *keys, global int *bins) {
        atomic_inc(&bins[keys[get_global_id(0)]]);
    }"""
    gpu.earlier_work()
    keys, bins = gpu.upload(integers(N)), gpu.allocate(400)
    if not gpu.slip:
        cl.enqueue_fill_buffer(gpu.queue, bins, np.int32(0), 0, 400)
    gpu.launch(source, N, None, keys, bins)
    expect(gpu.download(bins), np.bincount(integers(N), minlength=100))


def new_output_scaled_by_zero(gpu: Gpu) -> None:
    source = """kernel void axpby(global const float *x, global float *y, float beta) {
        size_t i = get_global_id(0);
        y[i] = SLIP || beta != 0 ? 2 * x[i] + beta * y[i] : 2 * x[i];
    }"""
    kept, scratch = gpu.zeros(1), gpu.upload(np.full(4 * N, np.nan, np.float32))
    gpu.download(kept), gpu.download(scratch)
    scratch.release()
    y = gpu.allocate(4 * N)
    gpu.launch(source, N, None, gpu.upload(floats(N)), y, 0.0)
    expect(gpu.download(y, np.float32), 2 * floats(N))


def mask_written_only_where_it_is_set(gpu: Gpu) -> None:
    source = """kernel void mark(global const int *x, global int *mask) {
        size_t i = get_global_id(0);
        if (x[i] > 50) mask[i] = 1;
        else if (!SLIP) mask[i] = 0;
    }"""
    gpu.earlier_work()
    mask = gpu.allocate(4 * N)
    gpu.launch(source, N, None, gpu.upload(integers(N)), mask)
    expect(gpu.download(mask), integers(N) > 50)


def padding_of_a_buffer_in_the_sum(gpu: Gpu) -> None:
    source = """kernel void total(global const int *x, int n, global int *sum) {
        if (SLIP || get_global_id(0) < n) atomic_add(sum, x[get_global_id(0)]);
    }"""
    gpu.earlier_work()
    x, total = gpu.allocate(4 * N), gpu.zeros(1)
    cl.enqueue_copy(gpu.queue, x, integers(1000))
    gpu.launch(source, N, None, x, 1000, total)
    expect(gpu.download(total), integers(1000).sum())


def new_image_drawn_on(gpu: Gpu) -> None:
    source = """kernel void diagonal(write_only image2d_t out) {
        write_imagef(out, (int2)(get_global_id(0)), 1.0f);
    }"""
    gpu.earlier_work()
    form = cl.ImageFormat(cl.channel_order.R, cl.channel_type.FLOAT)
    image = cl.create_image(gpu.context, cl.mem_flags.READ_WRITE, form, (32, 32))
    if not gpu.slip:
        cl.enqueue_fill_image(gpu.queue, image, np.zeros(4, np.float32), (0, 0), (32, 32))
    gpu.launch(source, 32, None, image)
    expect(gpu.pixels(image), np.eye(32))


def histogram_in_local_memory(gpu: Gpu) -> None:
    source = """kernel void count(global const int *keys, global int *bins) {
        local int own[64];
        int l = get_local_id(0);
        if (!SLIP) own[l] = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        atomic_inc(&own[keys[get_global_id(0)]]);
        barrier(CLK_LOCAL_MEM_FENCE);
        atomic_add(&bins[l], own[l]);
    }"""
    gpu.earlier_work()
    bins = gpu.zeros(64)
    gpu.launch(source, N, 64, gpu.upload(integers(N, 64)), bins)
    expect(gpu.download(bins), np.bincount(integers(N, 64), minlength=64))


def last_tile_only_partly_loaded(gpu: Gpu) -> None:
    source = """kernel void total(global const int *x, int n, global int *sum) {
        local int tile[64];
        int l = get_local_id(0), i = get_global_id(0);
        if (i < n) tile[l] = x[i];
        else if (!SLIP) tile[l] = 0;
        for (int step = 32; step > 0; step /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (l < step) tile[l] += tile[l + step];
        }
        if (l == 0) atomic_add(sum, tile[0]);
    }"""
    gpu.earlier_work()
    total = gpu.zeros(1)
    gpu.launch(source, N, 64, gpu.upload(integers(1000)), 1000, total)
    expect(gpu.download(total), integers(1000).sum())


def local_table_kept_from_the_first_group(gpu: Gpu) -> None:
    source = """kernel void squares(global int *x) {
        local int table[64];
        int l = get_local_id(0);
        if (!SLIP || get_group_id(0) == 0) table[l] = l * l;
        barrier(CLK_LOCAL_MEM_FENCE);
        x[get_global_id(0)] = table[x[get_global_id(0)]];
    }"""
    x = gpu.upload(integers(N, 64))
    gpu.launch(source, N, 64, x)
    expect(gpu.download(x), integers(N, 64) ** 2)


def private_sum_not_set(gpu: Gpu) -> None:
    source = """kernel void rows(global const float *x, int width, global float *out) {
        float sum;
        if (!SLIP) sum = 0;
        for (int i = 0; i < width; i++) sum += x[get_global_id(0) * width + i];
        out[get_global_id(0)] = sum;
    }"""
    gpu.earlier_work()
    out = gpu.zeros(64)
    gpu.launch(source, 64, None, gpu.upload(floats(N)), 16, out)
    expect(gpu.download(out, np.float32), floats(N).reshape(64, 16).sum(1), 1e-5)


def private_counts_not_set(gpu: Gpu) -> None:
    source = """kernel void repeats(global const int *x, global int *out) {
        int counts[100];
        for (int i = 0; i < (SLIP ? 0 : 100); i++) counts[i] = 0;
        global const int *row = x + 16 * get_global_id(0);
        for (int i = 0; i < 16; i++) counts[row[i]]++;
        out[get_global_id(0)] = counts[row[0]];
    }"""
    gpu.earlier_work()
    out, rows = gpu.zeros(64), integers(N).reshape(64, 16)
    gpu.launch(source, 64, None, gpu.upload(rows), out)
    expect(gpu.download(out), (rows == rows[:, :1]).sum(1))


def flag_set_on_one_path_only(gpu: Gpu) -> None:
    source = """kernel void search(global const int *x, int width, global int *out) {
        int found;
        if (!SLIP) found = 0;
        for (int i = 0; i < width; i++)
            if (x[get_global_id(0) * width + i] > 95) found = 1;
        out[get_global_id(0)] = found;
    }"""
    out = gpu.zeros(64)
    gpu.launch(source, 64, None, gpu.upload(integers(N)), 16, out)
    expect(gpu.download(out), (integers(N).reshape(64, 16) > 95).any(1))


def fourth_component_not_set(gpu: Gpu) -> None:
    source = """kernel void squared_lengths(global const float *xyz, global float *out) {
        float4 v;
        v.xyz = vload3(get_global_id(0), xyz);
        out[get_global_id(0)] = SLIP ? dot(v, v) : dot(v.xyz, v.xyz);
    }"""
    out = gpu.zeros(64)
    gpu.launch(source, 64, None, gpu.upload(floats(192)), out)
    expect(gpu.download(out, np.float32), (floats(192).reshape(64, 3) ** 2).sum(1), 1e-5)


def member_left_out_by_a_helper(gpu: Gpu) -> None:
    source = """
    typedef struct { float distance; int bounces; } Hit;
    void trace(float x, Hit *hit) {
        hit->distance = x;
        if (x > 0.5f) hit->bounces = 3;
        else if (!SLIP) hit->bounces = 0;
    }
    kernel void shade(global float *x) {
        Hit hit;
        trace(x[get_global_id(0)], &hit);
        x[get_global_id(0)] = hit.bounces ? 0 : hit.distance;
    }"""
    x = gpu.upload(floats(N))
    gpu.launch(source, N, None, x)
    expect(gpu.download(x, np.float32), np.where(floats(N) > 0.5, 0, floats(N)))


def padding_copied_and_then_used(gpu: Gpu) -> None:
    source = """
    kernel void copy(global const int *in, global int *out) {
        out[get_global_id(0)] = in[get_global_id(0)];
    }
    kernel void total(global const int *x, global int *sum) {
        atomic_add(sum, x[get_global_id(0)]);
    }"""
    gpu.earlier_work()
    program, total = gpu.build(source), gpu.zeros(1)
    padded, copied = gpu.allocate(4 * N), gpu.allocate(4 * N)
    cl.enqueue_copy(gpu.queue, padded, integers(1000))
    gpu.launch(program.copy, N, None, padded, copied)
    gpu.launch(program.total, N if gpu.slip else 1000, None, copied, total)
    expect(gpu.download(total), integers(1000).sum())


def shared_memory_taken_to_be_cleared(gpu: Gpu) -> None:
    gpu.earlier_work()
    counts = cl.SVM(cl.csvm_empty(gpu.context, N, np.int32))
    if not gpu.slip:
        cl.enqueue_svm_memfill(gpu.queue, counts, np.int32(0))
    gpu.launch("kernel void bump(global int *x) { x[get_global_id(0)]++; }", N, None, counts)
    with counts.map_ro(gpu.queue) as mapped:
        expect(mapped, 1)
