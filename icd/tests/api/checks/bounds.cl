typedef struct { int x, y, z; } Triple;
typedef struct { global int *data; int count; } View;
constant int weights[4] = {1, 2, 3, 4};
global int totals[16];

void put(global int *to, int at, int value) {
    to[at] = value; // out-of-bounds of in_a_function
}

int last_of(View view) {
    return view.data[view.count - WRONG(0, 1)]; // out-of-bounds of in_a_struct
}

kernel void write_past_the_end(global int *out) {
    out[ID + WRONG(1, 0)] = 1; // out-of-bounds
}

kernel void read_before_the_start(global const int *in, global int *out) {
    int left = in[WRONG(ID - 1, max(ID - 1, 0))]; // out-of-bounds
    out[ID] = left;
}

kernel void loop_one_too_far(global const int *in, global int *out, int n) {
    int sum = 0;
    for (int k = 0; WRONG(k <= n, k < n); k++)
        sum += in[k]; // out-of-bounds
    out[ID] = sum;
}

kernel void two_places(global const int *in, global int *out) {
    int value = in[WRONG(2 * ID, ID)]; // out-of-bounds
    out[WRONG(ID - 3, ID)] = value; // out-of-bounds
}

kernel void unused_read(global const int *in) {
    int unused = in[WRONG(64, 63)]; // out-of-bounds
}

kernel void into_the_neighbour(global int *out, global int *other) {
    long gap = WRONG(other - out, 0);
    out[gap + ID] = 1; // out-of-bounds
}

kernel void past_a_sub_buffer(global int *part) {
    if (ID < WRONG(33, 32))
        part[ID] = 1; // out-of-bounds
}

kernel void gather(global const int *in, global int *out) {
    out[ID] = in[in[ID] * WRONG(2, 1)]; // out-of-bounds
}

kernel void unsigned_index(global const int *in, global int *out) {
    uint before = (uint)ID - 1;
    out[ID] = WRONG(1, ID > 0) ? in[before] : 0; // out-of-bounds
}

kernel void huge_index(global int *out) {
    out[ID + WRONG(1l << 32, 0)] = 1; // out-of-bounds
}

kernel void chosen_pointer(global const int *in, global const int *part, global int *out) {
    global const int *from = ID < WRONG(33, 32) ? part : in;
    out[ID] = from[ID]; // out-of-bounds
}

kernel void swapped_pointers(global const int *in, global const int *part, global int *out, int n) {
    for (int turn = 0; turn < n + WRONG(1, 0); turn++) {
        global const int *spare = in;
        in = part, part = spare;
    }
    out[ID] = in[ID]; // out-of-bounds
}

kernel void walking_pointer(global const int *in, global int *out, int n) {
    int sum = 0;
    for (global const int *at = in + n; at != in; WRONG(at--, 0))
        sum += *WRONG(at, --at); // out-of-bounds
    out[ID] = sum;
}

kernel void wider_type(global int *out) {
    if (ID < WRONG(64, 32))
        ((global long *)out)[ID] = ID; // out-of-bounds
}

kernel void straddling_the_end(global const int *in, global int *out) {
    out[ID] = ((global const int4 *)(in + WRONG(62, 60)))->x; // out-of-bounds
}

kernel void through_an_integer(global int *out) {
    ulong address = ((ulong)out + 4 * ID + WRONG(5, 3)) & ~3ul;
    *(global int *)address = 1; // out-of-bounds
}

kernel void in_a_function(global int *out) {
    put(out + 1, ID - WRONG(0, 1), 5);
}

kernel void in_a_struct(global int *part, global int *out) {
    View view = {part - 8, 40};
    out[ID] = last_of(view);
}

kernel void in_an_array_of_pointers(global int *part, global int *in, global int *out) {
    global int *rows[2] = {part + 1000, in + 1000};
    out[ID] = rows[ID >= WRONG(40, 32)][ID - 1000]; // out-of-bounds
}

kernel void pointer_in_local_memory(global int *out) {
    global int *local shared;
    if (LID == 0) shared = out;
    barrier(CLK_LOCAL_MEM_FENCE);
    shared[ID + WRONG(1, 0)] = 1; // out-of-bounds
}

kernel void shared_virtual_memory(global int *middle) {
    middle[ID - WRONG(33, 32)] = 1; // out-of-bounds
}

kernel void pointer_in_shared_memory(global ulong *links, global int *out) {
    global int *next = (global int *)links[0];
    out[ID] = next[ID - WRONG(31, 32)]; // out-of-bounds
}

kernel void wild_pointer(global const int *in, global int *out) {
    global int *wild = WRONG((global int *)((long)in[ID] + 4096), out + ID);
    *wild = 1; // out-of-bounds
}

kernel void null_argument(global int *none, global int *out) {
    out[ID] = WRONG(1, none) ? none[ID] : 7; // out-of-bounds
}

kernel void vector_load(global const int *in, global int *out) {
    out[ID] = vload4(0, in + min(ID, WRONG(61, 60))).w; // out-of-bounds
}

kernel void vector_store(global int *out) {
    if (ID < WRONG(22, 21))
        vstore3((int3)ID, ID, out); // out-of-bounds
}

kernel void half_store(global int *out) {
    vstore_half2((float2)ID, ID + WRONG(1, 0), (global half *)out); // out-of-bounds
}

kernel void atomic_bin(global const int *in, global int *out) {
    atomic_inc(&out[in[ID] + WRONG(1, 0)]); // out-of-bounds
}

kernel void result_pointer(global const int *in, global int *out) {
    frexp((float)in[ID], out + ID + WRONG(1, 0)); // out-of-bounds
}

kernel void struct_copy(global const Triple *in, global Triple *out) {
    if (ID < 21)
        out[ID] = in[ID + WRONG(1, 0)]; // out-of-bounds
}

kernel void async_copy(global const int *in, global int *out, local int *tile) {
    event_t done = async_work_group_copy(tile, in + 16 * GROUP + WRONG(1, 0), 16, 0); // out-of-bounds
    wait_group_events(1, &done);
    out[ID] = tile[LID];
}

kernel void constant_table(global int *out) {
    out[ID] = weights[ID % WRONG(5, 4)]; // out-of-bounds
}

kernel void constant_argument(constant int *in, global int *out) {
    out[ID] = in[WRONG(64, 63) - ID]; // out-of-bounds
}

kernel void program_variable(global int *out) {
    if (ID < WRONG(17, 16))
        totals[ID] = ID; // out-of-bounds
}

kernel void local_argument(global int *out, local int *tile) {
    tile[LID + WRONG(1, 0)] = ID; // out-of-bounds
}

kernel void local_neighbour(global int *out) {
    local int first[32], second[32];
    first[LID] = first[LID + 16] = second[LID] = ID;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[ID] = first[LID + WRONG(17, 16)] + second[LID]; // out-of-bounds
}

kernel void private_array(global const int *in, global int *out) {
    int window[4] = {0};
    window[in[ID] % WRONG(5, 4)] = 1; // out-of-bounds
    out[ID] = window[0];
}

kernel void private_constant_index(global int *out) {
    int pair[2] = {ID, ID};
    pair[WRONG(2, 1)] = 3; // out-of-bounds
    out[ID] = pair[0];
}

kernel void private_scalar(global int *out) {
    int one = ID, *at = &one;
    out[ID] = at[WRONG(1, 0)]; // out-of-bounds
}

kernel void image_write(write_only image2d_t image) {
    write_imageui(image, (int2)(ID % 8, ID / 8 + WRONG(1, 0)), (uint4)ID); // out-of-bounds
}

kernel void search_without_an_end(global const int *in, global int *out) {
    long at = 0;
    while (in[at] != WRONG(-1, 63)) // out-of-bounds
        at++;
    out[ID] = at;
}
