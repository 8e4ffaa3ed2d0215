typedef struct { int tag; float weight; char spare; } Item;

kernel void sum_without_a_start(global const int *in, global int *out) {
    int sum WRONG(, = 0);
    for (int k = 0; k < 4; k++) sum += in[k];
    out[ID] = sum; // uninitialized
}

kernel void set_on_one_path(global const int *in, global int *out) {
    float best;
    if (in[ID] > 3) best = 1;
    if (WRONG(1, in[ID] > 3))
        if (sqrt(best) > 0) // uninitialized
            out[ID] = 1;
}

kernel void as_an_index(global const int *in, global int *out) {
    int found;
    for (int k = 0; k < WRONG(63, 64); k++)
        if (in[k] == ID) found = k;
    out[ID] = in[found & 63]; // uninitialized
}

kernel void end_of_an_array(global const int *in, global int *out) {
    int window[8];
    for (int *at = window; at < window + WRONG(7, 8); at++) *at = in[ID];
    out[ID] = window[ID % 8]; // uninitialized
}

Item make(int tag) {
    Item item;
    item.tag = tag;
    WRONG(0, item.weight = 2);
    return item;
}
kernel void member_through_copies(global int *out) {
    Item first = make(ID), second = first;
    out[ID] = second.tag;
    out[ID] += second.weight > 1; // uninitialized
}

void halve(int number, int *half_of_it) {
    if (WRONG(number % 2 == 0, 1)) *half_of_it = number / 2;
}
kernel void result_parameter(global int *out) {
    int result;
    halve(ID, &result);
    atomic_add(&out[ID], result); // uninitialized
}

kernel void one_component(global float4 *other, global int *out) {
    float3 point;
    point.xy = (float2)(ID, 1);
    out[ID] = point.x + point.y;
    WRONG(0, point.z = 0);
    if (ID < 16) ((global float3 *)other)[ID] = point * 2; // uninitialized
}

kernel void bits_that_are_masked(global int *out) {
    uint flags;
    flags = (flags & ~0xFFu) | LID;
    out[ID] = flags & WRONG(0x1FF, 0xFF); // uninitialized
}

kernel void through_local_memory(global const int *in, global int *out, local int *tile) {
    int own;
    if (LID < 12) own = in[ID];
    tile[LID] = own; // uninitialized
    barrier(CLK_LOCAL_MEM_FENCE);
    out[ID] = tile[LID % WRONG(13, 12)]; // uninitialized
}

kernel void chosen_or_broadcast(global const int *in, global int *out) {
    int first, spare;
    if (LID == 0) first = in[ID];
    int2 either = select((int2)spare, (int2)5, (int2)-1);
    out[ID] = WRONG(first, work_group_broadcast(first, 0)) + either.y; // uninitialized
}

kernel void set_through_a_kept_pointer(global int *out) {
    int a, b, c;
    int *targets[2] = {&a, &b};
    *targets[ID & 1] = 1;
    *targets[~ID & 1] = 2;
    WRONG(0, c = 3);
    out[ID] = a + b;
    switch (c) { case 3: out[ID]++; } // uninitialized
}
