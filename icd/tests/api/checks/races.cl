#define LOCAL_BARRIER barrier(CLK_LOCAL_MEM_FENCE)
typedef struct { int x, y; } Pair;

kernel void read_after_write(global int *out, local int *tile) {
    tile[LID] = ID; // data-race
    WRONG(0, LOCAL_BARRIER);
    out[ID] = tile[15 - LID]; // data-race
}

kernel void write_after_read(global int *out, local int *tile) {
    tile[LID] = ID;
    LOCAL_BARRIER;
    int next = tile[(LID + 1) % 16]; // data-race
    WRONG(0, LOCAL_BARRIER);
    tile[LID] = next; // data-race
    out[ID] = next;
}

kernel void next_pass_of_a_loop(global const int *in, global int *out, local int *tile) {
    int sum = 0;
    for (int start = 0; start < 64; start += 16) {
        tile[LID] = in[start + LID]; // data-race
        LOCAL_BARRIER;
        for (int k = 0; k < 16; k++)
            sum += tile[k]; // data-race
        WRONG(0, LOCAL_BARRIER);
    }
    out[ID] = sum;
}

kernel void warp_in_lock_step(global int *out, volatile local int *tile) {
    tile[LID] = ID;
    LOCAL_BARRIER;
    for (int reach = 8; reach > 0; reach /= 2) {
        if (LID < reach)
            tile[LID] += tile[LID + reach]; // data-race
        WRONG(0, LOCAL_BARRIER);
    }
    if (LID == 0) out[GROUP] = tile[0];
}

kernel void counter_without_atomics(global int *out) {
    WRONG(out[0]++, atomic_inc(out)); // data-race
}

kernel void different_values(global int *out) {
    out[ID / 2] = WRONG(ID, ID / 2) + 1; // data-race
}

kernel void flag_of_one_value(global const int *in, global int *out) {
    if (in[ID] % 3 == 0)
        out[0] = WRONG(GROUP + 1, 1); // data-race
}

kernel void between_groups(global int *out) {
    if (LID == 0)
        out[WRONG(0, GROUP)] += ID; // data-race
}

kernel void barrier_is_not_global(global int *out, global int *other) {
    out[ID] = ID; // data-race
    barrier(CLK_GLOBAL_MEM_FENCE);
    other[ID] = out[WRONG(63 - ID, ID ^ 15)]; // data-race
}

kernel void wrong_fence_flag(global int *out, global int *other) {
    out[ID] = ID; // data-race
    barrier(WRONG(CLK_LOCAL_MEM_FENCE, CLK_GLOBAL_MEM_FENCE));
    other[ID] = out[ID ^ 1]; // data-race
}

kernel void fence_is_no_barrier(global int *out, local int *tile) {
    tile[LID] = ID; // data-race
    WRONG(mem_fence, barrier)(CLK_LOCAL_MEM_FENCE);
    out[ID] = tile[LID ^ 1]; // data-race
}

kernel void one_buffer_twice(global const int *in, global int *again) {
    int value = in[WRONG(ID ^ 1, ID)]; // data-race
    again[ID] = value + 1; // data-race
}

kernel void neighbouring_bytes(global uchar *out) {
    out[ID] = ID; // data-race
    if (ID == 0) ((global ushort *)out)[WRONG(31, 32)] = 0xffff; // data-race
}

kernel void components_of_a_vector(global int *out) {
    local int2 pairs[16];
    if (LID < 8) pairs[LID] = ID;
    LOCAL_BARRIER;
    if (LID < 8) pairs[LID].x += 1; // data-race
    else out[ID] = pairs[LID - 8].WRONG(x, y); // data-race
}

kernel void struct_copies(global const Pair *in, global Pair *out) {
    if (ID < 32)
        out[WRONG(ID / 2, ID)] = in[ID]; // data-race
}

kernel void atomic_before_its_start(global int *out) {
    local int count;
    if (LID == 0) count = 0; // data-race
    WRONG(0, LOCAL_BARRIER);
    atomic_inc(&count); // data-race
    LOCAL_BARRIER;
    out[ID] = count;
}

kernel void read_before_the_atomics_end(global int *out) {
    local int count;
    if (LID == 0) count = 0;
    LOCAL_BARRIER;
    atomic_inc(&count); // data-race
    WRONG(0, LOCAL_BARRIER);
    if (LID == 0) out[GROUP] = count; // data-race
}

kernel void float_sum_by_compare_exchange(volatile global int *out) {
    int seen;
    do seen = *out; // data-race
    while (WRONG((*out = seen + 1, 0), atomic_cmpxchg(out, seen, as_int(as_float(seen) + 1)) != seen)); // data-race
}

kernel void last_block(global int *other, global int *counter, global int *out) {
    local int is_last;
    if (LID == 0) {
        other[GROUP] = ID; // data-race
        WRONG(0, mem_fence(CLK_GLOBAL_MEM_FENCE));
        is_last = atomic_inc(counter) == 3;
    }
    LOCAL_BARRIER;
    if (is_last && LID < 4) out[LID] = other[LID]; // data-race
    if (is_last && LID == 0) *counter = 0;
}

kernel void spin_lock(global atomic_int *counter, global int *out) {
    while (atomic_exchange_explicit(counter, 1, memory_order_acquire, memory_scope_device)) {}
    out[0] += ID; // data-race
    atomic_store_explicit(counter, 0, WRONG(memory_order_relaxed, memory_order_release), memory_scope_device);
}

kernel void lock_of_opencl_1(global int *counter, global int *out) {
    while (atomic_cmpxchg(counter, 0, 1) != 0) {}
    WRONG(atomic_xchg(counter, 0), 0);
    out[0] += ID; // data-race
    WRONG(0, atomic_xchg(counter, 0));
}

kernel void across_sub_groups(global int *out, local int *tile) {
    tile[LID] = ID; // data-race
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    out[ID] = tile[LID ^ WRONG(8, 1)]; // data-race
}

kernel void async_copy_without_a_wait(global const int *in, global int *out, local int *tile) {
    event_t done = async_work_group_copy(tile, in + 16 * GROUP, 16, 0); // data-race
    WRONG(LOCAL_BARRIER, wait_group_events(1, &done));
    out[ID] = tile[LID]; // data-race
}

kernel void async_copy_too_early(global int *out, local int *tile) {
    tile[LID] = ID; // data-race
    WRONG(0, LOCAL_BARRIER);
    event_t done = async_work_group_copy(out + 16 * GROUP, tile, 16, 0); // data-race
    wait_group_events(1, &done);
}

kernel void tiles_without_the_second_barrier(global const int *in, global int *out, local int *tile) {
    int sum = 0;
    for (int step = 0; step < 4; step++) {
        tile[LID] = in[16 * step + LID]; // data-race
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < 16; k++) sum += tile[k]; // data-race
        barrier(WRONG(CLK_GLOBAL_MEM_FENCE, CLK_LOCAL_MEM_FENCE));
    }
    out[ID] = sum;
}

kernel void on_two_sides_of_a_branch(global int *out, local int *tile) {
    tile[LID] = ID;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (LID < 8)
        out[ID] = tile[LID + WRONG(8, 0)]; // data-race
    else
        tile[LID] = -ID; // data-race
}

kernel void sum_in_memory_in_a_loop(global const int *in, global int *out, int n) {
    for (int row = 0; row < 2; row++)
        for (int k = 0; k < n; k++)
            out[ID ^ WRONG(row, 0)] += k * in[k]; // data-race
}

kernel void same_value_in_the_first_pass_only(global int *out, int n) {
    for (int k = 0; k < n; k++)
        out[WRONG(GROUP, ID)] = k * LID; // data-race
}
