typedef struct { long key; int value; } Entry;
typedef struct __attribute__((packed)) { char tag; int value; } Packed;

kernel void vector_in_the_middle(global const int *in, global int *out) {
    int4 four = WRONG(*(global const int4 *)(in + LID), vload4(0, in + LID)); // alignment
    out[ID] = four.x + four.w;
}

kernel void word_from_bytes(global const uchar *in, global int *out) {
    out[ID] = *(global const int *)(in + LID * WRONG(3, 4)); // alignment
}

kernel void after_a_header(global const char *in, global int *out) {
    out[ID] = WRONG(*(global const int *)(in + 5), ((global const Packed *)(in + 4))->value); // alignment
}

kernel void carved_from_local_memory(global int *out, local char *tile) {
    local short *shorts = (local short *)(tile + WRONG(17, 18));
    shorts[LID] = ID; // alignment
    out[ID] = 1;
}

kernel void in_a_private_array(global int *out) {
    float numbers[12] __attribute__((aligned(16))) = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
    out[ID] = (*(float4 *)&numbers[(ID & 1) * WRONG(2, 4)]).y; // alignment
}

constant uchar bytes[16] __attribute__((aligned(8))) = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
kernel void in_a_table(global int *out) {
    constant ushort *pair = (constant ushort *)&bytes[ID % 8 * WRONG(1, 2)];
    out[ID] = *pair; // alignment
}

kernel void copy_of_a_struct(global const int *in, global int *out) {
    Entry entry = *(global const Entry *)(in + WRONG(1, 2)); // alignment
    out[ID] = entry.value;
}

kernel void argument_off_the_grid(global const int *odd, global int *out) {
    if (WRONG(1, (size_t)odd % 8 == 0))
        out[ID] = ((global const int2 *)odd)[ID % 4].x; // alignment
    else
        out[ID] = odd[ID % 4];
}

kernel void aligned_by_hand(global int *out) {
    local char first[3], pool[96];
    if (LID == 0) first[GROUP % 3] = 1;
    local int *words = (local int *)(((size_t)pool + 15) / 16 * 16 + WRONG(2, 0));
    words[LID] = ID; // alignment
    out[ID] = 2;
}

kernel void row_of_a_padded_tile(global int *out) {
    local int tile[16][WRONG(5, 8)];
    *(local int4 *)tile[LID] = ID; // alignment
    out[ID] = vload2(0, tile[LID] + 1).y;
}

kernel void word_in_an_array_of_bytes(global int *out) {
    local uchar bytes[68] __attribute__((aligned(4)));
    for (int i = LID; i < 68; i += 16) bytes[i] = i;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[ID] = ((local int *)(bytes + WRONG(1, 4)))[LID]; // alignment
}

typedef struct { int length; uchar payload[12]; } Message;
typedef struct __attribute__((packed)) { int value; } Loose;

kernel void word_in_a_member(global Message *in, global int *out) {
    global Message *message = in + ID % 16;
    out[ID] = ((global Loose *)(message->payload + 1))->value;
    out[ID] += *(global int *)(message->payload + WRONG(2, 4)); // alignment
}

typedef long __attribute__((aligned(1))) AnyLong;

kernel void through_a_loose_typedef(global Message *in, global int *out) {
    global Message *message = in + ID % 16;
    out[ID] = *(global AnyLong *)(message->payload + 1);
    out[ID] += *(global short *)(message->payload + WRONG(1, 2)); // alignment
}
