"""Programs that ask for more than the GPU has, or for a feature that it lacks."""

import numpy as np
import pyopencl as cl
from host import Gpu, expect, floats, integers

MARK = """kernel void mark(global int *x) {
    x[get_global_id(2) * get_global_size(0) + get_global_id(0)] = 1;
}"""


def _mark(gpu: Gpu, size: tuple[int, ...], group: tuple[int, ...] | None) -> None:
    x = gpu.zeros(int(np.prod(size)))
    gpu.launch(MARK, size, group, x)
    expect(gpu.download(x), 1)


def group_too_large(gpu: Gpu) -> None:
    _mark(gpu, (4096,), (2048 if gpu.slip else 256,))


def group_too_deep(gpu: Gpu) -> None:
    _mark(gpu, (1, 1, 128), (1, 1, 128 if gpu.slip else 64))


def group_that_does_not_divide_the_range(gpu: Gpu) -> None:
    _mark(gpu, (1000,), (64,) if gpu.slip else None)


def range_taken_to_be_one_group(gpu: Gpu) -> None:
    source = """kernel void total(global const int *x, global int *sum) {
        local int own;
        if (get_local_id(0) == 0) own = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        atomic_add(&own, x[get_global_id(0)]);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (get_local_id(0) == 0 && SLIP) *sum = own;
        if (get_local_id(0) == 0 && !SLIP) atomic_add(sum, own);
    }"""
    total = gpu.zeros(1)
    gpu.launch(source, 512, None, gpu.upload(integers(512)), total)
    expect(gpu.download(total), integers(512).sum())


def chosen_group_taken_to_fit_the_tile(gpu: Gpu) -> None:
    source = """kernel void swap_pairs(global int *x) {
        local int tile[64];
        int l = get_local_id(0);
        tile[l] = x[get_global_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        x[get_global_id(0)] = tile[l ^ 1];
    }"""
    x = gpu.upload(integers(256))
    gpu.launch(source, 256, None if gpu.slip else 64, x)
    expect(gpu.download(x).reshape(-1, 2), integers(256).reshape(-1, 2)[:, ::-1])


def largest_group_for_a_kernel_of_many_registers(gpu: Gpu) -> None:
    each = range(80)
    kernel = gpu.kernel(f"""kernel void mix_state(global uint *x, int rounds) {{
        global uint *own = x + get_global_id(0) * 80;
        {"".join(f"uint s{i} = own[{i}];" for i in each)}
        while (rounds--) {{ {"".join(f"s{i} = s{i} * s{(i + 1) % 80} + 1;" for i in each)} }}
        {"".join(f"own[{i}] = s{i};" for i in each)}
    }}""")
    fitting = kernel.get_work_group_info(cl.kernel_work_group_info.WORK_GROUP_SIZE, gpu.device)
    group = gpu.device.max_work_group_size if gpu.slip else fitting
    x = gpu.zeros(80 * group)
    gpu.launch(kernel, group, group, x, 1)
    expect(gpu.download(x), 1)


def private_array_too_large(gpu: Gpu) -> None:
    source = """kernel void pick(global int *x, int n) {
        int table[SLIP ? 150000 : 100];
        for (int i = 0; i < n; i++) table[i] = i * i;
        x[get_global_id(0)] = table[x[get_global_id(0)]];
    }"""
    x = gpu.upload(integers(4))
    gpu.launch(source, 4, 1, x, 100)
    expect(gpu.download(x), integers(4) ** 2)


def local_array_too_large(gpu: Gpu) -> None:
    source = """kernel void reverse(global int *x, int stride) {
        local int tile[SLIP ? 16384 : 8192];
        int l = get_local_id(0);
        tile[l * stride] = x[l];
        barrier(CLK_LOCAL_MEM_FENCE);
        x[l] = tile[(63 - l) * stride];
    }"""
    x = gpu.upload(integers(64))
    gpu.launch(source, 64, 64, x, 128)
    expect(gpu.download(x), integers(64)[::-1])


def all_local_memory_beside_a_local_variable(gpu: Gpu) -> None:
    source = """kernel void reverse(global int *x, local int *tile) {
        local int places[64];
        int l = get_local_id(0);
        places[l] = l, tile[l] = x[l];
        barrier(CLK_LOCAL_MEM_FENCE);
        x[l] = tile[places[63 - l]];
    }"""
    x, size = gpu.upload(integers(64)), gpu.device.local_mem_size - (0 if gpu.slip else 1024)
    gpu.launch(source, 64, 64, x, cl.LocalMemory(size))
    expect(gpu.download(x), integers(64)[::-1])


def constant_table_too_large(gpu: Gpu) -> None:
    space = "constant" if gpu.slip else "global"
    source = f"""kernel void look_up({space} int *table, global int *x) {{
        x[get_global_id(0)] = table[x[get_global_id(0)]];
    }}"""
    table, x = integers(32768), gpu.upload(integers(256, 32768))
    gpu.launch(source, 256, None, gpu.upload(table, cl.mem_flags.READ_ONLY), x)
    expect(gpu.download(x), table[integers(256, 32768)])


def constant_arrays_too_large_together(gpu: Gpu) -> None:
    source = """
    #define SIZE (SLIP ? 12000 : 6000)
    constant int first[SIZE] = {1, 2, 3}, second[SIZE] = {4, 5, 6};
    kernel void look_up(global int *x) {
        size_t i = get_global_id(0);
        x[i] = first[x[i]] + second[x[i]];
    }"""
    x = gpu.upload(integers(64, 3))
    gpu.launch(source, 64, None, x)
    expect(gpu.download(x), 5 + 2 * integers(64, 3))


def too_many_constant_arguments(gpu: Gpu) -> None:
    space = "constant" if gpu.slip else "global"
    parameters = ", ".join(f"{space} int *t{i}" for i in range(12))
    source = f"""kernel void sum(global int *out, {parameters}) {{
        *out = {" + ".join(f"*t{i}" for i in range(12))};
    }}"""
    out, tables = gpu.zeros(1), [gpu.upload(np.full(4, i, np.int32)) for i in range(12)]
    gpu.launch(source, 1, None, out, *tables)
    expect(gpu.download(out), 66)


def image_too_wide(gpu: Gpu) -> None:
    pixels = floats(40000).reshape(1 if gpu.slip else 10, -1)
    expect(gpu.pixels(gpu.image(pixels)), pixels)


def half_arithmetic(gpu: Gpu) -> None:
    source = """
    #if SLIP
    #pragma OPENCL EXTENSION cl_khr_fp16 : enable
    kernel void roots(global half *x) { x[get_global_id(0)] = sqrt(x[get_global_id(0)]); }
    #else
    kernel void roots(global half *x) {
        vstore_half(sqrt(vload_half(get_global_id(0), x)), get_global_id(0), x);
    }
    #endif"""
    x = gpu.upload(integers(64, dtype=np.float16))
    gpu.launch(source, 64, None, x)
    expect(gpu.download(x, np.float16), np.sqrt(integers(64)), 2e-3)


def _total(gpu: Gpu, newer: str, declarations: str = "") -> None:
    """Checks a statement that adds `x` to `*sum` with a feature that is optional in OpenCL C 3."""
    source = f"""{declarations if gpu.slip else ""}
    kernel void total(global const int *xs, global int *sum) {{
        int x = xs[get_global_id(0)];
        {newer if gpu.slip else "atomic_add(sum, x);"}
    }}"""
    total = gpu.zeros(1)
    gpu.launch(gpu.kernel(source, "-cl-std=CL3.0"), 64, 64, gpu.upload(integers(64)), total)
    expect(gpu.download(total), integers(64).sum())


def sub_group_function(gpu: Gpu) -> None:
    _total(gpu, "x = sub_group_reduce_add(x); if (!get_sub_group_local_id()) atomic_add(sum, x);")


def work_group_function(gpu: Gpu) -> None:
    _total(gpu, "x = work_group_reduce_add(x); if (!get_local_id(0)) *sum = x;")


def generic_pointer(gpu: Gpu) -> None:
    _total(gpu, "atomic_add(sum, at(xs));", "int at(const int *p) { return p[get_global_id(0)]; }")


def sequentially_consistent_atomic(gpu: Gpu) -> None:
    _total(gpu, "atomic_fetch_add((global atomic_int *)sum, x);")


def recursion(gpu: Gpu) -> None:
    source = """
    int fibonacci(int n) {
    #if SLIP
        return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
    #else
        int2 pair = (int2)(0, 1);
        while (n--) pair = (int2)(pair.y, pair.x + pair.y);
        return pair.x;
    #endif
    }
    kernel void numbers(global int *x) { x[get_global_id(0)] = fibonacci(x[get_global_id(0)]); }"""
    x = gpu.upload(np.full(64, 20, np.int32))
    gpu.launch(source, 64, None, x)
    expect(gpu.download(x), 6765)


def fine_grain_shared_memory(gpu: Gpu) -> None:
    allocate = cl.fsvm_empty if gpu.slip else cl.csvm_empty
    shared = cl.SVM(allocate(gpu.context, 64, np.int32))
    gpu.launch(MARK, 64, None, shared)
    with shared.map_ro(gpu.queue) as mapped:
        expect(mapped, 1)
