"""Programs that access memory through a pointer that is not aligned for its type."""

import numpy as np
import pyopencl as cl
from host import Gpu, expect, floats, integers


def vector_read_at_an_odd_element(gpu: Gpu) -> None:
    source = """kernel void shift(global const float *in, global float4 *out, int by) {
        size_t i = get_global_id(0);
        out[i] = SLIP ? ((global const float4 *)(in + by))[i] : vload4(i, in + by);
    }"""
    values, out = floats(257), gpu.zeros(256)
    gpu.launch(source, 64, None, gpu.upload(values), out, 1)
    expect(gpu.download(out, np.float32), values[1:])


def vector_written_to_rows_of_odd_width(gpu: Gpu) -> None:
    source = """kernel void start_rows(global float *matrix, int width) {
        global float *row = matrix + get_global_id(0) * width;
        if (SLIP) *(global float2 *)row = (float2)(1, 2);
        else vstore2((float2)(1, 2), 0, row);
    }"""
    matrix = gpu.zeros(64 * 7)
    gpu.launch(source, 64, None, matrix, 7)
    expect(gpu.download(matrix, np.float32).reshape(64, 7)[:, :2], [1, 2])


def word_read_from_a_byte_stream(gpu: Gpu) -> None:
    source = """kernel void lengths(global const uchar *records, global uint *out) {
        global const uchar *field = records + 5 * get_global_id(0) + 1;
        out[get_global_id(0)] = SLIP ? *(global const uint *)field : as_uint(vload4(0, field));
    }"""
    records, out = integers(320, 256, np.uint8), gpu.zeros(64)
    gpu.launch(source, 64, None, gpu.upload(records), out)
    expect(gpu.download(out, np.uint8).reshape(64, 4), records.reshape(64, 5)[:, 1:])


def rgb_pixel_read_as_four_bytes(gpu: Gpu) -> None:
    source = """kernel void grey(global const uchar *rgb, global int *out) {
        global const uchar *pixel = rgb + 3 * get_global_id(0);
        uchar4 c = SLIP ? *(global const uchar4 *)pixel : vload4(0, pixel);
        out[get_global_id(0)] = c.x + c.y + c.z;
    }"""
    rgb, out = integers(196, 256, np.uint8), gpu.zeros(64)
    gpu.launch(source, 64, None, gpu.upload(rgb), out)
    expect(gpu.download(out), rgb[:192].reshape(64, 3).sum(1))


def struct_after_a_short_header(gpu: Gpu) -> None:
    source = """
    typedef struct { double mass; long id; } Body;
    kernel void ids(global const char *message, int header, global int *out) {
        out[get_global_id(0)] = ((global const Body *)(message + header))[get_global_id(0)].id;
    }"""
    header, bodies, out = 4 if gpu.slip else 8, integers(128, dtype=np.int64), gpu.zeros(64)
    message = np.frombuffer(bytes(header) + bodies.tobytes(), np.uint8)
    gpu.launch(source, 64, None, gpu.upload(message), header, out)
    expect(gpu.download(out), bodies[1::2])


def address_of_a_packed_member(gpu: Gpu) -> None:
    source = """
    typedef struct __attribute__((packed)) { uchar tag; int value; } Item;
    int twice(global const int *value) { return 2 * *value; }
    kernel void values(global const Item *items, global int *out) {
        size_t i = get_global_id(0);
        out[i] = SLIP ? twice(&items[i].value) : 2 * items[i].value;
    }"""
    items, out = np.zeros(64, "u1,i4"), gpu.zeros(64)
    items["f1"] = integers(64)
    gpu.launch(source, 64, None, gpu.upload(items), out)
    expect(gpu.download(out), 2 * integers(64))


def local_scratch_cut_at_an_odd_size(gpu: Gpu) -> None:
    source = """kernel void reverse(local long *scratch, int flags, global long *x) {
        int l = get_local_id(0), gap = SLIP ? flags : (flags + 7) & ~7;
        local long *values = (local long *)((local char *)scratch + gap);
        values[l] = x[l];
        barrier(CLK_LOCAL_MEM_FENCE);
        x[l] = values[63 - l];
    }"""
    x = gpu.upload(integers(64, dtype=np.int64))
    gpu.launch(source, 64, 64, cl.LocalMemory(1024), 12, x)
    expect(gpu.download(x, np.int64), integers(64)[::-1])


def padded_local_tile_read_as_vectors(gpu: Gpu) -> None:
    source = """kernel void row_starts(global const float *in, global float4 *out) {
        local float tile[16][17] __attribute__((aligned(16)));
        int l = get_local_id(0);
        for (int row = 0; row < 16; row++) tile[row][l] = in[row * 16 + l];
        barrier(CLK_LOCAL_MEM_FENCE);
        out[l] = SLIP ? *(local float4 *)tile[l] : vload4(0, tile[l]);
    }"""
    out = gpu.zeros(64)
    gpu.launch(source, 16, 16, gpu.upload(floats(256)), out)
    expect(gpu.download(out, np.float32).reshape(16, 4), floats(256).reshape(16, 16)[:, :4])


def local_float_argument_used_as_vectors(gpu: Gpu) -> None:
    source = """
    #if SLIP
    typedef float Element;
    #else
    typedef float4 Element;
    #endif
    kernel void reverse(local int *count, local Element *scratch, global float4 *x) {
        int l = get_local_id(0);
        if (l == 0) *count = 64;
        ((local float4 *)scratch)[l] = x[l];
        barrier(CLK_LOCAL_MEM_FENCE);
        x[l] = ((local float4 *)scratch)[*count - 1 - l];
    }"""
    x = gpu.upload(floats(256))
    gpu.launch(source, 64, 64, cl.LocalMemory(4), cl.LocalMemory(1024), x)
    expect(gpu.download(x, np.float32).reshape(64, 4), floats(256).reshape(64, 4)[::-1])


def word_appended_to_a_private_message(gpu: Gpu) -> None:
    source = """kernel void append(global uint *out, int length) {
        uint words[16], id = get_global_id(0);
        for (int i = 0; i < 16; i++) words[i] = 0;
        uchar *end = (uchar *)words + length;
        if (SLIP) *(uint *)end = id;
        else vstore4(as_uchar4(id), 0, end);
        out[id] = ((uchar *)words)[length + id / 256];
    }"""
    out = gpu.zeros(64)
    gpu.launch(source, 64, None, out, 5)
    expect(gpu.download(out), np.arange(64))


def constant_weights_read_as_vectors(gpu: Gpu) -> None:
    source = """kernel void weights(constant float *table, global float4 *out) {
        constant float *row = table + 3 * get_global_id(0);
        out[get_global_id(0)] = SLIP ? *(constant float4 *)row : vload4(0, row);
    }"""
    table, out = floats(196), gpu.zeros(256)
    gpu.launch(source, 64, None, gpu.upload(table), out)
    expect(gpu.download(out, np.float32).reshape(64, 4)[:, :3], table[:192].reshape(64, 3))


def long_atomic_after_an_int(gpu: Gpu) -> None:
    source = """
    #pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
    kernel void total(global int *statistics, int at) {
        atom_add((global long *)(statistics + at), 3);
    }"""
    statistics, at = gpu.zeros(4), 1 if gpu.slip else 2
    gpu.launch(source, 64, None, statistics, at)
    expect(gpu.download(statistics)[at], 192)


def sub_buffer_at_a_small_alignment(gpu: Gpu) -> None:
    origin = 128 if gpu.slip else gpu.device.mem_base_addr_align // 8
    whole = gpu.zeros(4096)
    part = whole.get_sub_region(origin, 256)
    gpu.launch("kernel void mark(global int *x) { x[get_global_id(0)] = 1; }", 64, None, part)
    expect(gpu.download(whole)[origin // 4 :][:64], 1)


def local_bytes_searched_for_a_word(gpu: Gpu) -> None:
    source = """kernel void words(global const uchar *text, global uint *out) {
        local uchar window[68];
        int l = get_local_id(0);
        for (int i = l; i < 68; i += 64) window[i] = text[i];
        barrier(CLK_LOCAL_MEM_FENCE);
        out[l] = SLIP ? *(local uint *)(window + l) : as_uint(vload4(0, window + l));
    }"""
    text, out = integers(68, 256, np.uint8), gpu.zeros(64)
    gpu.launch(source, 64, 64, gpu.upload(text), out)
    expect(gpu.download(out, np.uint8).reshape(64, 4), text[np.arange(64)[:, None] + range(4)])


def word_at_an_odd_place_in_a_payload(gpu: Gpu) -> None:
    source = """
    typedef struct { int length; uchar payload[12]; } Message;
    typedef struct __attribute__((packed)) { uint value; } Loose;
    kernel void fields(global const Message *messages, int at, global uint *out) {
        size_t i = get_global_id(0);
        if (SLIP) out[i] = *(global const uint *)(messages[i].payload + at);
        else out[i] = ((global const Loose *)(messages[i].payload + at))->value;
    }"""
    messages, out = integers(1024, 256, np.uint8), gpu.zeros(64)
    gpu.launch(source, 64, None, gpu.upload(messages), 1, out)
    expect(gpu.download(out, np.uint8).reshape(64, 4), messages.reshape(64, 16)[:, 5:9])
