// Each kernel runs in groups of 128, and gives 1 in every work-item that finds what lock-step promises.
#define ID ((int)get_global_id(0))
#define LID ((int)get_local_id(0))
#define LANE (LID % WARP)
#define FIRST (LID - LANE)
#define LOCAL_BARRIER barrier(CLK_LOCAL_MEM_FENCE)

void add(volatile local int *to, int distance) { *to += to[distance]; }
kernel void tail_of_a_sum(global int *out, global int *words, local int *tile) {
    tile[LID] = LID;
    LOCAL_BARRIER;
    if (LID < WARP)
        for (int distance = WARP; distance > 0; distance /= 2)
            if (LID < distance) add(tile + LID, distance);
    LOCAL_BARRIER;
    out[ID] = tile[0] == WARP * (2 * WARP - 1);
}

kernel void scan_in_a_branch(global int *out, global int *words, volatile local int *tile) {
    tile[LID] = 1;
    if (LANE % 2 == 0)
        for (int distance = 2; distance < WARP; distance *= 2)
            if (LANE >= distance) tile[LID] += tile[LID - distance];
    out[ID] = tile[LID & ~1] == LANE / 2 + 1 && get_max_sub_group_size() == WARP;
}

kernel void loop_that_lanes_leave(global int *out, global int *words, volatile local int *tile) {
    tile[LID] = 1;
    for (int pass = 0; pass < (LID & 7); pass++) tile[LID] += tile[LID ^ 8];
    out[ID] = tile[LID ^ 7] == 1 << (7 - (LID & 7));
}

kernel void one_condition_twice(global int *out, global int *words, volatile local int *tile) {
    bool is_odd = (LID + words[0]) & 1;
    int seen = LID ^ 1;
    if (is_odd) out[ID] = 0;
    tile[LID] = LID;
    if (is_odd) seen = tile[LID ^ 1];
    out[ID] = seen == (LID ^ 1);
}

kernel void loop_that_memory_steers(global int *out, global int *words, volatile local int *tile) {
    volatile local int *turn = tile + FIRST;
    *turn = 0;
    for (int seen; (seen = *turn) <= LANE;)
        if (seen == LANE) *turn = LANE + 1;
    out[ID] = *turn == WARP;
}

kernel void global_memory(global int *out, volatile global int *words, local int *tile) {
    words[ID] = ID;
    out[ID] = words[ID ^ (WARP - 1)] == (ID ^ (WARP - 1));
}

kernel void fences(global int *out, global int *words, local int *tile) {
    tile[LID] = LID;
    words[ID] = ID;
    mem_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    out[ID] = tile[LID ^ 1] == (LID ^ 1) && words[ID ^ 2] == (ID ^ 2);
}

kernel void one_lane_waits_for_a_later_warp(global int *out, global int *words, volatile local int *tile) {
    volatile local atomic_int *flag = (volatile local atomic_int *)(tile + 1);
    if (LID == 0) atomic_store(flag, 0);
    tile[LID & ~1] = 0;
    LOCAL_BARRIER;
    if (LID == 0) {
        while (atomic_load(flag) == 0) {}
        tile[0] = 7;
    }
    out[ID] = LID >= WARP || tile[0] == 7;
    if (LID == 127) atomic_store(flag, 1);
}

kernel void after_a_float_sum(global int *out, volatile global int *words, volatile local int *tile) {
    tile[LID] = 0;
    union { int bits; float sum; } seen, next;
    do {
        seen.bits = *words;
        next.sum = seen.sum + 1;
    } while (atomic_cmpxchg(words, seen.bits, next.bits) != seen.bits);
    tile[LID] = 1;
    out[ID] = tile[LID ^ 1];
}

kernel void lock_for_each_lane(global int *out, global int *words, local int *tile) {
    if (LID < 2) tile[LID] = 0;
    LOCAL_BARRIER;
    for (int pass = 0; pass < 2; pass++) {
        while (atomic_cmpxchg(tile, 0, 1) != 0) {}
        tile[1]++;
        atomic_xchg(tile, 0);
    }
    LOCAL_BARRIER;
    out[ID] = tile[1] == 256;
}

kernel void lane_waits_for_its_own_warp(global int *out, global int *words, local int *tile) {
    volatile local atomic_int *flag = (volatile local atomic_int *)tile;
    if (LID == 0) atomic_store(flag, 0);
    LOCAL_BARRIER;
    if (LID == 0)
        while (atomic_load(flag) == 0) {}
    if (LID == 1) atomic_store(flag, 1);
    out[ID] = 1;
}
