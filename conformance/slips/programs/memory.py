"""Programs that take the host's memory and the device's to be the same."""

import numpy as np
import pyopencl as cl
from host import Gpu, expect, integers
from pyopencl import map_flags

N = 4096
DOUBLE = "kernel void twice(global int *x) { x[get_global_id(0)] *= 2; }"
COPY = """kernel void copy(global const int *in, global int *out) {
    out[get_global_id(0)] = in[get_global_id(0)];
}"""


def host_array_read_without_a_map(gpu: Gpu) -> None:
    values = integers(N)
    buffer = gpu.wrap(values)
    gpu.launch(DOUBLE, N, None, buffer).wait()
    expect(values if gpu.slip else gpu.map(buffer, map_flags.READ), 2 * integers(N))


def host_array_changed_between_launches(gpu: Gpu) -> None:
    values = np.zeros(N, np.int32)
    source, out, copy = gpu.wrap(values), gpu.zeros(N), gpu.kernel(COPY)
    for frame in range(1, 4):
        if gpu.slip:
            values[:] = frame
        else:
            mapped = gpu.map(source, map_flags.WRITE)
            mapped[:] = frame
            gpu.unmap(mapped)
        gpu.launch(copy, N, None, source, out)
        expect(gpu.download(out), frame)


def two_buffers_on_one_host_array(gpu: Gpu) -> None:
    values, out = integers(N), gpu.zeros(N)
    produced = gpu.wrap(values)
    consumed = gpu.wrap(values) if gpu.slip else produced
    gpu.launch(DOUBLE, N, None, produced)
    gpu.launch(COPY, N, None, consumed, out)
    expect(gpu.download(out), 2 * integers(N))


def launch_before_the_unmap(gpu: Gpu) -> None:
    source, out = gpu.zeros(N), gpu.zeros(N)
    mapped = gpu.map(source, map_flags.WRITE)
    mapped[:] = integers(N)
    if not gpu.slip:
        gpu.unmap(mapped)
    gpu.launch(COPY, N, None, source, out)
    expect(gpu.download(out), integers(N))


def pinned_buffer_left_mapped_for_results(gpu: Gpu) -> None:
    source, out = gpu.upload(integers(N)), gpu.allocate(4 * N, cl.mem_flags.ALLOC_HOST_PTR)
    if gpu.slip:
        mapped = gpu.map(out, map_flags.READ)
    gpu.launch(COPY, N, None, source, out).wait()
    if not gpu.slip:
        mapped = gpu.map(out, map_flags.READ)
    expect(mapped, integers(N))


def write_through_a_map_for_reading(gpu: Gpu) -> None:
    buffer = gpu.upload(integers(N))
    mapped = gpu.map(buffer, map_flags.READ if gpu.slip else map_flags.READ | map_flags.WRITE)
    mapped += 1
    gpu.unmap(mapped)
    gpu.launch(DOUBLE, N, None, buffer)
    expect(gpu.download(buffer), 2 * (integers(N) + 1))


def part_written_through_an_invalidating_map(gpu: Gpu) -> None:
    buffer = gpu.upload(integers(N))
    gpu.launch(DOUBLE, N, None, buffer)
    mapped = gpu.map(buffer, map_flags.WRITE_INVALIDATE_REGION if gpu.slip else map_flags.WRITE)
    mapped[:16] = 2 * integers(N)[:16]
    gpu.unmap(mapped)
    expect(gpu.download(buffer), 2 * integers(N))


def write_after_the_unmap(gpu: Gpu) -> None:
    source, out = gpu.allocate(4 * N, cl.mem_flags.ALLOC_HOST_PTR), gpu.zeros(N)
    mapped = gpu.map(source, map_flags.WRITE)
    mapped[:] = 1
    if gpu.slip:
        gpu.unmap(mapped)
    mapped[0] = 7
    if not gpu.slip:
        gpu.unmap(mapped)
    gpu.launch(COPY, N, None, source, out)
    expect(gpu.download(out)[:2], [7, 1])


def old_pointer_read_after_the_next_launch(gpu: Gpu) -> None:
    buffer = gpu.upload(integers(N), cl.mem_flags.ALLOC_HOST_PTR)
    mapped = gpu.map(buffer, map_flags.READ)
    gpu.unmap(mapped)
    gpu.launch(DOUBLE, N, None, buffer).wait()
    expect(mapped if gpu.slip else gpu.map(buffer, map_flags.READ), 2 * integers(N))


def write_beyond_the_mapped_region(gpu: Gpu) -> None:
    values, out = np.zeros(N, np.int32), gpu.zeros(N)
    source, copy = gpu.wrap(values), gpu.kernel(COPY)
    gpu.launch(copy, N, None, source, out)
    size = N if gpu.slip else 4 * N
    mapped, _ = cl.enqueue_map_buffer(gpu.queue, source, map_flags.WRITE, 0, (size,), np.uint8)
    values[:] = 5
    gpu.unmap(mapped)
    gpu.launch(copy, N, None, source, out)
    expect(gpu.download(out), 5)


def host_address_in_a_struct(gpu: Gpu) -> None:
    source = """
    typedef struct { ulong address, offset; } Row;
    kernel void first(global const Row *rows, global const int *data, global int *out) {
        Row row = rows[get_global_id(0)];
        out[get_global_id(0)] = SLIP ? *(global const int *)row.address : data[row.offset];
    }"""
    values, offsets, out = integers(N), np.arange(0, N, 64), gpu.zeros(64)
    rows = gpu.upload(np.stack([values.ctypes.data + 4 * offsets, offsets], axis=1))
    gpu.launch(source, 64, None, rows, gpu.upload(values), out)
    expect(gpu.download(out), values[::64])


def shared_memory_written_without_a_map(gpu: Gpu) -> None:
    shared, out = cl.SVM(cl.csvm_empty(gpu.context, N, np.int32)), gpu.zeros(N)
    if gpu.slip:
        shared.mem[:] = integers(N)
    else:
        with shared.map_rw(gpu.queue) as mapped:
            mapped[:] = integers(N)
    gpu.launch(COPY, N, None, shared, out)
    expect(gpu.download(out), integers(N))


def shared_memory_read_without_a_map(gpu: Gpu) -> None:
    source, shared = gpu.upload(integers(N)), cl.SVM(cl.csvm_empty(gpu.context, N, np.int32))
    gpu.launch(COPY, N, None, source, shared).wait()
    if gpu.slip:
        expect(shared.mem, integers(N))
    else:
        with shared.map_ro(gpu.queue) as mapped:
            expect(mapped, integers(N))


def shared_memory_still_mapped_at_the_launch(gpu: Gpu) -> None:
    shared, out = cl.SVM(cl.csvm_empty(gpu.context, N, np.int32)), gpu.zeros(N)
    mapping = shared.map_rw(gpu.queue)
    shared.mem[:] = integers(N)
    if not gpu.slip:
        mapping.release()
    gpu.launch(COPY, N, None, shared, out)
    expect(gpu.download(out), integers(N))


def host_image_read_without_a_map(gpu: Gpu) -> None:
    source = """kernel void paint(write_only image2d_t out) {
        write_imagef(out, (int2)(get_global_id(0), get_global_id(1)), 0.5f);
    }"""
    pixels = np.zeros((64, 64), np.float32)
    form = cl.ImageFormat(cl.channel_order.R, cl.channel_type.FLOAT)
    image = cl.create_image(gpu.context, cl.mem_flags.USE_HOST_PTR, form, (64, 64), hostbuf=pixels)
    gpu.launch(source, (64, 64), None, image).wait()
    expect(pixels if gpu.slip else gpu.pixels(image), 0.5)


def host_array_not_written_to_its_buffer(gpu: Gpu) -> None:
    values = integers(N)
    buffer, double = gpu.wrap(values), gpu.kernel(DOUBLE)
    gpu.launch(double, N, None, buffer)
    cl.enqueue_copy(gpu.queue, values, buffer)
    values += 1
    if not gpu.slip:
        cl.enqueue_copy(gpu.queue, buffer, values)
    gpu.launch(double, N, None, buffer)
    expect(gpu.download(buffer), 4 * integers(N) + 2)


def list_linked_with_host_pointers(gpu: Gpu) -> None:
    source = """
    typedef struct Node { global struct Node *next; long value; } Node;
    kernel void total(global Node *node, global int *sum) {
        for (; node; node = node->next) *sum += node->value;
    }"""
    total, shared = gpu.zeros(1), cl.SVM(cl.csvm_empty(gpu.context, (8, 2), np.int64))
    nodes = np.ones((8, 2), np.int64)
    start = (nodes if gpu.slip else shared.mem).ctypes.data
    nodes[:, 0] = [*range(start + 16, start + 128, 16), 0]
    with shared.map_rw(gpu.queue) as mapped:
        mapped[:] = nodes
    gpu.launch(source, 1, None, gpu.upload(nodes) if gpu.slip else shared, total)
    expect(gpu.download(total), 8)
