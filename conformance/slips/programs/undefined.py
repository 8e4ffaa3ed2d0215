"""Programs that rely on the result of an operation that the specification leaves open."""

import numpy as np
import pyopencl as cl
from host import Gpu, expect, floats, integers


def mean_of_an_empty_bin(gpu: Gpu) -> None:
    counts = integers(256, 4)
    found = gpu.apply("SLIP || y ? x / y : 0", 5 * counts, counts, to=np.int32)
    expect(found, np.where(counts, 5, 0))


def remainder_by_a_period_of_zero(gpu: Gpu) -> None:
    periods = integers(256, 4, np.uint32)
    found = gpu.apply("x % (SLIP ? y : max(y, 1u))", 3 * periods, periods, to=np.uint32)
    expect(found, 0)


def bright_pixel_cast_to_a_byte(gpu: Gpu) -> None:
    light = floats(256, 0, 400)
    found = gpu.apply("SLIP ? (uchar)x : convert_uchar_sat(x)", light, to=np.uint8)
    expect(found, np.minimum(light, 255).astype(int))


def negative_float_cast_to_unsigned(gpu: Gpu) -> None:
    positions = floats(256, -50, 50)
    found = gpu.apply("(SLIP ? (uint)x : (uint)(int)x) & 15", positions, to=np.int32)
    expect(found, positions.astype(int) & 15)


def phase_wrapped_by_a_cast(gpu: Gpu) -> None:
    turns = floats(256, 0, 3)
    scaled = "SLIP ? (uint)(x * 0x1p32f) : (uint)(ulong)(x * 0x1p32f)"
    expect(gpu.apply(scaled, turns, to=np.uint32), (turns * 2**32).astype(np.int64) % 2**32)


def nan_cast_to_a_bin(gpu: Gpu) -> None:
    samples = np.where(integers(256, 8), floats(256, 0, 9), np.nan).astype(np.float32)
    found = gpu.apply("!SLIP && isnan(x) ? -1 : max((int)x, -1)", samples, to=np.int32)
    expect(found, np.nan_to_num(samples, nan=-1).astype(int))


def hash_with_mul24(gpu: Gpu) -> None:
    keys = integers(256, 1 << 30, np.uint32)
    expect(gpu.apply("SLIP ? mul24(x, 31u) : x * 31", keys, to=np.uint32), keys * np.uint32(31))


def large_offset_with_mad24(gpu: Gpu) -> None:
    planes, strides = integers(256, 50), np.full(256, 4096 * 4096, np.int32)
    found = gpu.apply("SLIP ? mad24(x, y, 5) : x * y + 5", planes, strides, to=np.int32)
    expect(found, planes * strides + 5)


def overflow_found_after_the_sum(gpu: Gpu) -> None:
    sizes = np.array([5, 2**31 - 50] * 32, np.int32)
    found = gpu.apply("SLIP ? x + 100 < x : x > INT_MAX - 100", sizes, to=np.int32)
    expect(found, sizes > 5)


def signed_hash_taken_to_wrap(gpu: Gpu) -> None:
    keys = integers(256, 1 << 20)
    product = "(SLIP ? (x & 0xfffff) * 40503 : (int)(x * 40503u))"
    found = gpu.apply(f"{product} < 0", keys, to=np.int32)
    expect(found, keys * np.int32(40503) < 0)


def native_power_of_a_negative_number(gpu: Gpu) -> None:
    values, powers = floats(256, -2, 2), np.full(256, 2, np.float32)
    found = gpu.apply("native_powr(SLIP ? x : fabs(x), y)", values, powers)
    expect(found, values**2, absolute=0.05)


def restrict_arguments_given_one_buffer(gpu: Gpu) -> None:
    source = """kernel void sums(global const int *restrict in, global int *restrict out) {
        int at = 8 * get_global_id(0);
        for (int i = 1; i < 8; i++) out[at + i] = in[at + i - 1] + in[at + i];
    }"""
    x = gpu.upload(integers(512))
    gpu.launch(source if gpu.slip else source.replace("restrict", ""), 64, None, x, x)
    expect(gpu.download(x).reshape(64, 8), integers(512).reshape(64, 8).cumsum(1))


def constant_argument_written_through_another(gpu: Gpu) -> None:
    source = """kernel void sums(SPACE const int *in, global int *out) {
        for (int i = 1; i < 8; i++) out[i] = in[i - 1] + in[i];
    }"""
    x = gpu.upload(integers(8))
    gpu.launch(source.replace("SPACE", "constant" if gpu.slip else "global"), 1, None, x, x)
    expect(gpu.download(x), integers(8).cumsum())


def write_to_a_read_only_buffer(gpu: Gpu) -> None:
    x = gpu.upload(integers(256), cl.mem_flags.READ_ONLY if gpu.slip else cl.mem_flags.READ_WRITE)
    gpu.launch("kernel void bump(global int *x) { x[get_global_id(0)]++; }", 256, None, x)
    expect(gpu.download(x), integers(256) + 1)


def function_without_its_last_return(gpu: Gpu) -> None:
    source = """
    int penalty(int x) {
        if (x > 50) return x - 50;
    #if !SLIP
        return 0;
    #endif
    }
    kernel void penalties(global int *x) { x[get_global_id(0)] = penalty(x[get_global_id(0)]); }"""
    x = gpu.upload(integers(256))
    gpu.launch(source, 256, None, x)
    expect(gpu.download(x), np.maximum(integers(256) - 50, 0))


def pointer_to_a_variable_that_is_gone(gpu: Gpu) -> None:
    source = """
    int *multiples(int x, int *room) {
        int own[4], *result = SLIP ? own : room;
        for (int i = 0; i < 4; i++) result[i] = i * x;
        return result;
    }
    kernel void third(global int *x, int which) {
        int room[4];
        x[get_global_id(0)] = multiples(x[get_global_id(0)], room)[which];
    }"""
    x = gpu.upload(integers(256))
    gpu.launch(source, 256, None, x, 3)
    expect(gpu.download(x), 3 * integers(256))
