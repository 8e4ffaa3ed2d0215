// Kernels whose work-items wait for each other. Each gets zeros in `state` and `out`, and must
// leave its own number plus one in every element of `out`, in some order.

#define KERNEL(name) kernel void name(global atomic_uint *state, global uint *out)
#define ID ((uint)get_global_linear_id())
#define LID ((uint)get_local_linear_id())
#define SIZE ((uint)(get_local_size(0) * get_local_size(1)))
#define LOCK state
#define COUNT ((global uint *)state + 1)
#define FLAGS (state + 2)

KERNEL(chain) {
    uint before = 0;
    if (ID > 0)
        while (!(before = atomic_load(FLAGS + ID - 1))) {}
    out[ID] = before + 1;
    atomic_store(FLAGS + ID, before + 1);
}

KERNEL(chain_that_counts_its_attempts) {
    uint before = 0;
    for (uint attempt = 0; ID > 0 && before == 0 && attempt < INT_MAX; attempt++)
        before = ((volatile global uint *)FLAGS)[ID - 1];
    out[ID] = before + 1;
    atomic_store(FLAGS + ID, before + 1);
}

KERNEL(chain_that_works_meanwhile) {
    uint before = 0, noise = ID;
    while (ID > 0 && !(before = atomic_load(FLAGS + ID - 1))) noise = noise * noise + 3;
    out[ID] = before + 1 + (noise == 5 && ID > 5);
    atomic_store(FLAGS + ID, before + 1);
}

KERNEL(chain_from_the_last_of_the_group) {
    uint after = 0;
    if (LID + 1 < SIZE)
        while (!(after = atomic_load(FLAGS + ID + 1))) {}
    out[ID] = ID - LID + after + 1;
    atomic_store(FLAGS + ID, after + 1);
}

// It is too large to be inlined for its size alone.
__attribute__((noinline)) void acquire(global atomic_uint *lock) {
    for (uint attempt = 0, pause = 1; attempt < UINT_MAX; attempt++) {
        if (atomic_load(lock) == 0 && atomic_exchange(lock, 1) == 0) return;
        for (volatile uint idle = 0; idle < pause; idle++) {}
        pause = clamp(pause * 2 + attempt % 3, 1u, 4u);
    }
}

KERNEL(lock_in_a_function_with_private_memory) {
    uint own[5];
    float4 pair = (float4)(ID, 1, 2, 3) * 2.0f;
    bool is_odd = out[ID] + ID & 1;
    for (uint k = 0; k < 5; k++) own[(k + ID) % 5] = ID + k;
    acquire(LOCK);
    uint ticket = ++*COUNT;
    atomic_store(LOCK, 0);
    pair = pair.yxwz + (float)ticket;
    out[ID] = (uint)pair.y - ID - own[ID % 5] + (is_odd != (ID & 1));
}

KERNEL(lock_in_nested_loops) {
    uint sum = 0;
    for (uint outer = 0; outer < 2 + ID % 2; outer++)
        for (uint inner = 0; inner < 3; inner++) {
            if ((inner + ID) % 3 == 0) continue;
            uint expected = 0;
            while (!atomic_compare_exchange_weak(LOCK, &expected, 1)) expected = 0;
            sum += ++*COUNT > 0 ? outer + 1 : 100;
            atomic_store(LOCK, 0);
        }
    out[ID] = ID + 1 + sum - (ID % 2 ? 12 : 6);
}

KERNEL(plain_flag_under_a_lock) {
    for (bool is_done = false; !is_done;) {
        acquire(LOCK);
        is_done = *COUNT == ID;
        if (is_done) out[ID] = ++*COUNT;
        atomic_store(LOCK, 0);
    }
}

KERNEL(two_locks_in_either_order) {
    global atomic_uint *first = FLAGS + ID % 2, *second = FLAGS + 1 - ID % 2;
    for (;;) {
        if (atomic_exchange(first, 1)) continue;
        if (!atomic_exchange(second, 1)) break;
        atomic_store(first, 0);
    }
    uint ticket = ++*COUNT;
    atomic_store(second, 0);
    atomic_store(first, 0);
    out[ID] = sub_group_broadcast(ticket, 0) > 0 ? ticket : 0;
}

KERNEL(tickets_survive_barriers) {
    local atomic_uint lock;
    local uint next;
    uint tickets = 0;
    if (LID == 0) atomic_init(&lock, 0);
    for (uint round = 0; round < 2 + out[ID]; round++) {
        if (LID == 0) next = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        while (atomic_exchange(&lock, 1)) {}
        uint ticket = next;
        next = ticket + 1;
        atomic_store(&lock, 0);
        barrier(CLK_LOCAL_MEM_FENCE);
        tickets = ticket + (next != SIZE);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[ID] = ID - LID + tickets + 1;
}

KERNEL(plain_data_behind_a_volatile_flag) {
    local uint data, flags[2];
    volatile local uint *sent = flags, *taken = flags + 1;
    uint sum = 0, rounds = 20 + out[ID];
    if (LID == 0) data = *sent = *taken = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (LID == 0) {
        for (uint round = 1; round <= rounds; round++) {
            data = round;
            mem_fence(CLK_LOCAL_MEM_FENCE);
            *sent = round;
            while (*taken != round) {}
        }
    } else if (LID == 1) {
        for (uint round = 1; round <= rounds; round++) {
            while (*sent != round) {}
            mem_fence(CLK_LOCAL_MEM_FENCE);
            sum += data - round;
            *taken = round;
        }
    }
    out[ID] = ID + 1 + sum;
}

KERNEL(sub_groups_reconverge_after_a_lock) {
    uint size = get_sub_group_size(), wrong = 0;
    for (uint round = 0; round < 3; round++) {
        wrong += sub_group_reduce_add(round) != round * size;
        if ((LID + round) % 3) {
            acquire(LOCK);
            ++*COUNT;
            atomic_store(LOCK, 0);
        }
        for (uint k = 0; k < 2 + out[ID]; k++) wrong += sub_group_reduce_add(k) != k * size;
    }
    wrong += sub_group_scan_exclusive_add(1u) != get_sub_group_local_id();
    out[ID] = ID + 1 + 1000 * wrong;
}

KERNEL(sub_groups_vote_until_all_are_done) {
    uint before = 0;
    for (bool is_done = false; sub_group_any(!is_done);) {
        if (!is_done && (ID == 0 || (before = atomic_load(FLAGS + ID - 1)))) {
            atomic_store(FLAGS + ID, before + 1);
            is_done = true;
        }
    }
    out[ID] = before + 1 + (sub_group_reduce_add(1u) != get_sub_group_size());
}

KERNEL(sub_groups_wait_for_later_ones) {
    global atomic_uint *flags = FLAGS + ID - LID;
    uint own = get_sub_group_id(), count = get_num_sub_groups(), after = 0;
    if (get_sub_group_local_id() == 0 && own + 1 < count)
        while (!(after = atomic_load(flags + own + 1))) {}
    after = sub_group_broadcast(after, 0);
    if (get_sub_group_local_id() == 0) atomic_store(flags + own, after + 1);
    out[ID] = ID + count - own - after;
}

// Its loop makes more passes than any loop does before it yields.
KERNEL(long_loop_that_can_be_cancelled) {
    uint sum = 0, passes = LID < 2 ? 70000 + ID : 5;
    for (uint k = 0; k < passes && !atomic_load(LOCK); k++) sum += k;
    out[ID] = ID + 1 + sum - (uint)((ulong)passes * (passes - 1) / 2);
}
