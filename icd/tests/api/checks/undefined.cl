kernel void by_zero(global const int *in, global int *out) {
    out[ID] = WRONG(1, in[ID]) ? 100 / in[ID] : 0; // undefined
}

kernel void remainder_of_one_lane(global const uint *in, global int *out) {
    uint4 rest = (uint4)50 % (uint4)(3, in[ID] + WRONG(0, 1), 0, 0); // undefined
    out[ID] = rest.y;
}

kernel void least_by_minus_one(global const int *in, global int *out) {
    out[ID] = (INT_MIN + in[ID] + WRONG(0, 1)) / (in[1] - 2); // undefined
}

kernel void float_too_large(global const int *in, global int *out) {
    out[ID] = WRONG((int), convert_int_sat)(in[ID] * 1e8f); // undefined
}

kernel void negative_to_unsigned(global const int *in, global int *out) {
    out[ID] = (uint)(in[ID] - WRONG(1.0, 0.99)); // undefined
}

kernel void not_a_number(global const int *in, global int *out) {
    out[ID] = (long)sqrt(in[ID] - WRONG(1.0f, 0.0f)); // undefined
}

kernel void rounded_over_the_top(global const int *in, global int *out) {
    uchar4 colour = WRONG(convert_uchar4_rte, convert_uchar4)((float4)(0, 1, 2, in[ID] + 192.75f)); // undefined
    out[ID] = colour.w;
}

kernel void wide_factor(global const int *in, global int *out) {
    out[ID] = mul24(WRONG(1, -1) * (in[ID] << 17) - WRONG(-1, 1) * (1 << 17), 3); // undefined
}

kernel void wide_unsigned_factor(global const uint *in, global int *out) {
    out[ID] = mad24((uint2)2, (uint2)(1, (in[ID] << 18) + WRONG(262144, 5)), (uint2)UINT_MAX).y; // undefined
}

kernel void past_the_edge(read_only image2d_t image, global int *out) {
    const sampler_t sampler = CLK_FILTER_NEAREST | WRONG(CLK_ADDRESS_NONE, CLK_ADDRESS_CLAMP);
    out[ID] = read_imageui(image, sampler, (int2)(ID % 8 - 1, ID / 8)).x; // undefined
}

kernel void without_a_sampler(read_only image2d_t image, global int *out) {
    out[ID] = read_imageui(image, (int2)(ID % 8, ID / 8 + WRONG(1, 0))).x; // undefined
}

kernel void normalized_past_the_edge(read_only image2d_t image, global int *out) {
    const sampler_t sampler = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;
    out[ID] = read_imageui(image, sampler, (float2)(ID / WRONG(63.0f, 64.0f), 0.5f)).x; // undefined
}

kernel void restrict_in_place(global int *restrict in, global int *restrict again, global int *out) {
    if (ID < 32) again[ID + WRONG(0, 32)] = in[ID] + 1; // undefined
    out[ID] = 1;
}

kernel void into_a_read_only_buffer(global int *table, global int *out) {
    global int *target = ID == WRONG(9, 64) ? table : out;
    target[ID] = table[ID] + 1; // undefined
}

kernel void constant_in_place(constant int *in, global int *again, global int *out) {
    if (ID < 32) again[ID + WRONG(0, 32)] = in[ID] + 1; // undefined
    out[ID] = 1;
}

kernel void integers_read_as_floats(read_only image2d_t image, global int *out) {
    out[ID] = WRONG(read_imagef, read_imageui)(image, (int2)(ID % 8, ID / 8)).x > 0; // undefined
}

kernel void unsigned_written_as_signed(write_only image2d_t image, global int *out) {
    WRONG(write_imagei, write_imageui)(image, (int2)(ID % 8, ID / 8), 1); // undefined
}

kernel void repeat_in_pixels(read_only image2d_t image, global int *out) {
    const sampler_t sampler = CLK_FILTER_NEAREST | CLK_ADDRESS_MIRRORED_REPEAT |
        WRONG(CLK_NORMALIZED_COORDS_FALSE, CLK_NORMALIZED_COORDS_TRUE);
    out[ID] = read_imageui(image, sampler, (float2)(ID, 0.5f)).x; // undefined
}

kernel void normalized_integers(read_only image2d_t image, global int *out) {
    const sampler_t sampler = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
    out[ID] = read_imageui(image, sampler, WRONG((int2), (float2))(ID, 0)).x; // undefined
}

kernel void integers_filtered(read_only image2d_t image, global int *out) {
    const sampler_t sampler = CLK_ADDRESS_CLAMP | WRONG(CLK_FILTER_LINEAR, CLK_FILTER_NEAREST);
    out[ID] = read_imageui(image, sampler, (float2)(ID, 0.5f)).x; // undefined
}
