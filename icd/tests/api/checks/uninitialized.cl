#define LOCAL_BARRIER barrier(CLK_LOCAL_MEM_FENCE)
typedef struct { char tag; int value; } Padded;

kernel void half_of_a_tile(global int *out, local int *tile) {
    if (LID < WRONG(8, 16)) tile[LID] = ID;
    LOCAL_BARRIER;
    out[ID] = tile[15 - LID]; // uninitialized
}

kernel void sum_without_a_start(global int *out) {
    local int sums[16];
    WRONG(0, sums[LID] = 0);
    sums[LID] += ID; // uninitialized
    out[ID] = sums[LID]; // uninitialized
}

kernel void left_by_an_earlier_group(global int *out, local int *tile) {
    if (WRONG(GROUP == 0, 1)) tile[LID] = ID;
    out[ID] = tile[LID]; // uninitialized
}

kernel void bins_without_a_start(global int *out) {
    local int bins[4];
    if (LID < WRONG(3, 4)) bins[LID] = 0;
    LOCAL_BARRIER;
    atomic_inc(&bins[LID % 4]); // uninitialized
    LOCAL_BARRIER;
    out[ID] = bins[0];
}

kernel void fresh_buffer(global int *fresh, global int *out) {
    WRONG(0, fresh[ID] = 0);
    out[ID] = fresh[ID]; // uninitialized
}

kernel void one_component(global int *out) {
    local float3 points[16];
    points[LID].x = ID;
    points[LID].z = ID;
    WRONG(0, points[LID].y = ID);
    LOCAL_BARRIER;
    out[ID] = points[15 - LID].x;
    out[ID] += dot(points[15 - LID], (float3)1); // uninitialized
}

kernel void member_of_a_copy(global int *out) {
    local Padded first[16], second[16];
    first[LID].tag = 1;
    WRONG(0, first[LID].value = ID);
    second[LID] = first[LID]; // uninitialized
    out[ID] = second[LID].tag;
    out[ID] += second[LID].value; // uninitialized
}

kernel void whole_struct(global int *out) {
    local Padded records[16];
    WRONG(0, (records[LID].tag = 1, records[LID].value = ID));
    Padded own = records[LID]; // uninitialized
    out[ID] = own.value; // uninitialized
}

kernel void upper_bytes(global int *out, local int *tile) {
    ((local WRONG(short, int) *)&tile[LID])[0] = ID;
    out[ID] = tile[LID]; // uninitialized
}

kernel void short_async_copy(global const int *in, global int *out, local int *tile) {
    event_t done = async_work_group_strided_copy(tile, in, WRONG(15, 16), 4, 0);
    wait_group_events(1, &done);
    out[ID] = tile[LID]; // uninitialized
}

kernel void padding_of_an_earlier_group(global int *out) {
    local short tile[4][5];
    tile[LID / 4][LID % 4] = ID;
    if (GROUP == 0 && LID < 4) tile[LID][4] = 0;
    LOCAL_BARRIER;
    for (int k = 0; k < WRONG(5, 4); k++) out[ID] += tile[LID % 4][k]; // uninitialized
}

kernel void sums_that_nobody_wants(global int *out) {
    local float first[16], second[16];
    if (LID < 12) first[LID] = ID;
    LOCAL_BARRIER;
    second[LID] = first[LID] + (LID > 0 ? first[LID - 1] : 0); // uninitialized
    LOCAL_BARRIER;
    float sum = sqrt(second[LID]) + second[LID / 2];
    if (LID < WRONG(13, 12)) out[ID] = sum; // uninitialized
}

kernel void buffer_through_a_tile(global int *fresh, global int *out, local int *tile) {
    if (LID < 8) fresh[ID] = LID;
    tile[LID] = fresh[ID]; // uninitialized
    LOCAL_BARRIER;
    if (tile[LID % WRONG(9, 8)] > 3) out[ID] = 1; // uninitialized
}

kernel void buffer_through_an_async_copy(global int *fresh, global const int *in, global int *out, local int *tile) {
    tile[LID] = 0;
    if (LID < 8) fresh[ID] = LID;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    event_t done = async_work_group_copy(tile, fresh + 16 * GROUP, 16, 0); // uninitialized
    wait_group_events(1, &done);
    out[ID] = in[tile[LID % WRONG(9, 8)] & 63]; // uninitialized
}

kernel void bytes_of_a_word(global int *out) {
    local long words[16];
    ((local uchar *)&words[LID])[5] = LID;
    long word = words[LID]; // uninitialized
    out[ID] = word >> 40 & WRONG(0x1ff, 0xff); // uninitialized
}

kernel void through_a_private_array(global int *out, local int *tile) {
    if (LID < 3) tile[LID] = ID;
    LOCAL_BARRIER;
    int own[4];
    for (int k = 0; k < 4; k++) own[k] = tile[k]; // uninitialized
    out[ID] = own[ID % WRONG(4, 3)]; // uninitialized
}

kernel void member_through_a_buffer(global Padded *fresh, global int *out) {
    if (ID >= 32) return;
    Padded own;
    own.tag = 1;
    WRONG(0, own.value = ID);
    fresh[ID] = own;
    Padded back = fresh[ID]; // uninitialized
    out[ID] = back.tag;
    out[ID] += back.value; // uninitialized
}

kernel void picked_from_a_neighbour(global int *out, local int *tile) {
    if (LID % 2 == 0) tile[LID] = ID;
    int own = tile[LID]; // uninitialized
    int2 pair = shuffle((int2)(own, 7), (uint2)(1, 0));
    out[ID] = pair.x + work_group_broadcast(pair.y, WRONG(1, 2)); // uninitialized
}

kernel void read_again_in_a_loop(global int *fresh, global int *out, int n) {
    WRONG(0, fresh[ID] = 1);
    for (int k = 0; k < n; k++) {
        int value = fresh[ID]; // uninitialized
        if (k == n - 1) out[ID] = value + 1; // uninitialized
    }
}
