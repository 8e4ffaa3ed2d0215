"""Programs that rely on the order in which work-items or work-groups run."""

import numpy as np
from host import Gpu, expect, floats, integers

N = 16384


def _sum_of_groups(gpu: Gpu, steps: str) -> None:
    """Checks steps that leave the sum of the 256 values of `tile` in the first."""
    source = f"""kernel void sums(global const int *x, global int *out) {{
        local int tile[256];
        int l = get_local_id(0);
        tile[l] = x[get_global_id(0)];
        {steps}
        if (l == 0) out[get_group_id(0)] = tile[0];
    }}"""
    out = gpu.zeros(N // 256)
    gpu.launch(source, N, 256, gpu.upload(integers(N)), out)
    expect(gpu.download(out), integers(N).reshape(-1, 256).sum(1))


def reduction_without_barriers(gpu: Gpu) -> None:
    steps = """barrier(CLK_LOCAL_MEM_FENCE);
    for (int step = 128; step > 0; step /= 2) {
        if (l < step) tile[l] += tile[l + step];
        if (!SLIP) barrier(CLK_LOCAL_MEM_FENCE);
    }"""
    _sum_of_groups(gpu, steps)


def fence_in_place_of_a_barrier(gpu: Gpu) -> None:
    steps = """for (int step = 128; step > 0; step /= 2) {
        if (SLIP) mem_fence(CLK_LOCAL_MEM_FENCE);
        else barrier(CLK_LOCAL_MEM_FENCE);
        if (l < step) tile[l] += tile[l + step];
    }"""
    _sum_of_groups(gpu, steps)


def last_warp_without_volatile(gpu: Gpu) -> None:
    steps = """local int *shared = tile;
    for (int step = 128; step > 0; step /= 2) {
        if (step >= 32) barrier(CLK_LOCAL_MEM_FENCE);
        if (l < step) shared[l] += shared[l + step];
    }"""
    _sum_of_groups(gpu, steps if gpu.slip else f"volatile {steps}")


def wavefront_taken_to_be_wider(gpu: Gpu) -> None:
    steps = """volatile local int *shared = tile;
    for (int step = 128; step > 0; step /= 2) {
        if (step >= (SLIP ? 64 : 32)) barrier(CLK_LOCAL_MEM_FENCE);
        if (l < step) shared[l] += shared[l + step];
    }"""
    _sum_of_groups(gpu, steps)


def barrier_inside_the_condition(gpu: Gpu) -> None:
    steps = """barrier(CLK_LOCAL_MEM_FENCE);
    for (int step = 128; step > 0; step /= 2) {
        if (l < step) {
            tile[l] += tile[l + step];
            if (SLIP) barrier(CLK_LOCAL_MEM_FENCE);
        }
        if (!SLIP) barrier(CLK_LOCAL_MEM_FENCE);
    }"""
    _sum_of_groups(gpu, steps)


def barrier_with_the_wrong_flag(gpu: Gpu) -> None:
    steps = """for (int step = 128; step > 0; step /= 2) {
        barrier(SLIP ? CLK_GLOBAL_MEM_FENCE : CLK_LOCAL_MEM_FENCE);
        if (l < step) tile[l] += tile[l + step];
    }"""
    _sum_of_groups(gpu, steps)


def return_before_a_barrier(gpu: Gpu) -> None:
    source = """kernel void scale(global int *x, int n) {
        local int factors[64];
        int l = get_local_id(0), i = get_global_id(0);
        if (SLIP && i >= n) return;
        factors[l] = l;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (i < n) x[i] *= factors[63 - l];
    }"""
    x = gpu.upload(integers(1000))
    gpu.launch(source, 1024, 64, x, 1000)
    expect(gpu.download(x), integers(1000) * (63 - np.arange(1000) % 64))


def tile_reloaded_while_it_is_read(gpu: Gpu) -> None:
    source = """kernel void ranks(global const int *x, int n, global int *out) {
        local int tile[256];
        int l = get_local_id(0), own = x[get_global_id(0)], rank = 0;
        for (int start = 0; start < n; start += 256) {
            tile[l] = x[start + l];
            barrier(CLK_LOCAL_MEM_FENCE);
            for (int i = 0; i <= l; i++) rank += tile[i] < own;
            if (!SLIP) barrier(CLK_LOCAL_MEM_FENCE);
        }
        out[get_global_id(0)] = rank;
    }"""
    x, out, place = integers(512), gpu.zeros(512), np.arange(512) % 256
    gpu.launch(source, 512, 256, gpu.upload(x), 512, out)
    expect(gpu.download(out), ((x < x[:, None]) & (place <= place[:, None])).sum(1))


def scan_in_place(gpu: Gpu) -> None:
    source = """kernel void scan(global int *x) {
        local int tile[256];
        int l = get_local_id(0);
        tile[l] = x[get_global_id(0)];
        for (int step = 1; step < 256; step *= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            int before = l >= step ? tile[l - step] : 0;
            if (!SLIP) barrier(CLK_LOCAL_MEM_FENCE);
            tile[l] += before;
        }
        x[get_global_id(0)] = tile[l];
    }"""
    x = gpu.upload(integers(N))
    gpu.launch(source, N, 256, x)
    expect(gpu.download(x).reshape(-1, 256), integers(N).reshape(-1, 256).cumsum(1))


def value_shared_by_the_first_work_item(gpu: Gpu) -> None:
    source = """kernel void subtract_first(global const int *x, global int *out) {
        local int first;
        if (get_local_id(0) == 0) first = x[get_global_id(0)];
        if (!SLIP) barrier(CLK_LOCAL_MEM_FENCE);
        int base = first;
        out[get_global_id(0)] = x[get_global_id(0)] - base;
    }"""
    rows, out = integers(N).reshape(-1, 256), gpu.zeros(N)
    gpu.launch(source, N, 256, gpu.upload(rows), out)
    expect(gpu.download(out).reshape(-1, 256), rows - rows[:, :1])


def async_copy_not_waited_for(gpu: Gpu) -> None:
    source = """kernel void reverse(global const int *x, global int *out) {
        local int tile[256];
        event_t copy = async_work_group_copy(tile, x + 256 * get_group_id(0), 256, 0);
        if (!SLIP) wait_group_events(1, &copy);
        out[get_global_id(0)] = tile[255 - get_local_id(0)];
        if (SLIP) wait_group_events(1, &copy);
    }"""
    rows, out = integers(N).reshape(-1, 256), gpu.zeros(N)
    gpu.launch(source, N, 256, gpu.upload(rows), out)
    expect(gpu.download(out).reshape(-1, 256), rows[:, ::-1])


def sum_without_an_atomic(gpu: Gpu) -> None:
    source = """kernel void total(global const int *x, global int *sum) {
        if (SLIP) *sum += x[get_global_id(0)];
        else atomic_add(sum, x[get_global_id(0)]);
    }"""
    total = gpu.zeros(1)
    gpu.launch(source, 256, 256, gpu.upload(integers(256)), total)
    expect(gpu.download(total), integers(256).sum())


def maximum_by_test_and_store(gpu: Gpu) -> None:
    source = """kernel void largest(global const int *x, global int *best) {
        int own = x[get_global_id(0)];
        if (own <= *best) return;
        if (SLIP) *best = own;
        else atomic_max(best, own);
    }"""
    best = gpu.zeros(1)
    gpu.launch(source, N, None, gpu.upload(integers(N, 10**6)), best)
    expect(gpu.download(best), integers(N, 10**6).max())


def bits_of_one_word_set_by_many(gpu: Gpu) -> None:
    source = """kernel void pack(global const int *x, global uint *bits) {
        uint i = get_global_id(0), bit = (uint)x[i] << i % 32;
        if (SLIP) bits[i / 32] |= bit;
        else atomic_or(&bits[i / 32], bit);
    }"""
    bits = gpu.zeros(32)
    gpu.launch(source, 1024, None, gpu.upload(integers(1024, 2)), bits)
    expect(gpu.download(bits, np.uint8), np.packbits(integers(1024, 2), bitorder="little"))


def counter_read_again_after_the_atomic(gpu: Gpu) -> None:
    source = """kernel void append(global int *count, global int *list) {
        int slot = atomic_inc(count);
        list[SLIP ? *count - 1 : slot] = get_global_id(0);
    }"""
    entries = gpu.zeros(1024)
    gpu.launch(source, 1024, None, gpu.zeros(1), entries)
    expect(np.sort(gpu.download(entries)), np.arange(1024))


def counter_cleared_by_the_first_work_item(gpu: Gpu) -> None:
    source = """kernel void count(global const int *x, global int *total) {
        if (SLIP && get_global_id(0) == 0) *total = x[x[x[0]]] / 100;
        barrier(CLK_GLOBAL_MEM_FENCE);
        atomic_inc(total);
    }"""
    total = gpu.zeros(1)
    gpu.launch(source, N, 64, gpu.upload(integers(N)), total)
    expect(gpu.download(total), N)


def stencil_in_place(gpu: Gpu) -> None:
    source = """kernel void differences(global const int *x, global int *out) {
        size_t i = get_global_id(0);
        out[i] = x[i + 1] - x[i];
    }"""
    x = gpu.upload(integers(N + 1))
    out = x if gpu.slip else gpu.zeros(N)
    gpu.launch(source, N, 32, x, out)
    expect(gpu.download(out)[:N], np.diff(integers(N + 1)))


def barrier_taken_to_join_groups(gpu: Gpu) -> None:
    source = """kernel void spread(global int *x, global int *out, int phases) {
        size_t i = get_global_id(0);
        if (phases & 1) x[i] = i + 1;
        barrier(CLK_GLOBAL_MEM_FENCE);
        if (phases & 2) out[i] = x[i / 2];
    }"""
    x, out, spread = gpu.zeros(N), gpu.zeros(N), gpu.kernel(source)
    for phases in [3] if gpu.slip else [1, 2]:
        gpu.launch(spread, N, 64, x, out, phases)
    expect(gpu.download(out), np.arange(N) // 2 + 1)


def last_group_taken_to_finish_last(gpu: Gpu) -> None:
    source = """kernel void total(global const int *x, volatile global int *sums) {
        int group = get_group_id(0), last = get_num_groups(0) - 1, own = 0;
        for (int i = 0; i < 256; i++) own += x[group * 256 + i];
        atomic_add(&sums[0], own);
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        if ((SLIP ? group : atomic_inc(&sums[1])) == last) sums[2] = atomic_add(&sums[0], 0);
    }"""
    sums = gpu.zeros(3)
    gpu.launch(source, N // 256, 1, gpu.upload(integers(N)), sums)
    expect(gpu.download(sums)[2], integers(N).sum())


def last_writer_taken_to_be_the_highest(gpu: Gpu) -> None:
    source = """kernel void last_seen(global const int *keys, global int *places) {
        int i = get_global_id(0);
        if (SLIP) atomic_xchg(&places[keys[i]], i);
        else atomic_max(&places[keys[i]], i);
    }"""
    places, wanted = gpu.zeros(100), np.zeros(100, int)
    gpu.launch(source, N, None, gpu.upload(integers(N)), places)
    np.maximum.at(wanted, integers(N), np.arange(N))
    expect(gpu.download(places), wanted)


def _append_odd(gpu: Gpu, size: int, group: int) -> None:
    source = """kernel void odd(global const int *x, global int *count, global int *list) {
        if (x[get_global_id(0)] & 1) list[atomic_inc(count)] = get_global_id(0);
    }"""
    (wanted,) = np.nonzero(integers(size) & 1)
    entries = gpu.zeros(wanted.size)
    gpu.launch(source, size, group, gpu.upload(integers(size)), gpu.zeros(1), entries)
    found = gpu.download(entries)
    expect(found if gpu.slip else np.sort(found), wanted)


def appended_list_taken_to_be_sorted(gpu: Gpu) -> None:
    _append_odd(gpu, 1024, 32)


def list_of_one_group_taken_to_be_sorted(gpu: Gpu) -> None:
    _append_odd(gpu, 256, 256)


def float_sum_taken_to_be_repeatable(gpu: Gpu) -> None:
    source = """kernel void total(global const float *x, volatile global int *sum) {
        int seen = *sum, old;
        do {
            old = seen;
            seen = atomic_cmpxchg(sum, old, as_int(as_float(old) + x[get_global_id(0)]));
        } while (seen != old);
    }"""
    x, total, sums = gpu.upload(floats(512, -1, 1)), gpu.kernel(source), []
    for _ in range(4):
        sums.append(gpu.zeros(1))
        gpu.launch(total, 512, 32, x, sums[-1])
    found = [gpu.download(it, np.float32) for it in sums]
    expect(found, found[0], absolute=0 if gpu.slip else 1e-3)
