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
    out[ID] = sums[LID];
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
    second[LID] = first[LID];
    out[ID] = second[LID].tag;
    out[ID] += second[LID].value; // uninitialized
}

kernel void whole_struct(global int *out) {
    local Padded records[16];
    WRONG(0, (records[LID].tag = 1, records[LID].value = ID));
    Padded own = records[LID]; // uninitialized
    out[ID] = own.value;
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
