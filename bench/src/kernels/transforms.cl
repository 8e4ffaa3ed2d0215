float2 twiddle(float2 value, int k, int span) {
    float cosine, sine = sincos(-M_PI_F * k / span, &cosine);
    return (float2)(value.x * cosine - value.y * sine, value.x * sine + value.y * cosine);
}

// One radix-2 Stockham pass: joins transforms of length `span`.
kernel void fft_pass(global const float2 *in, global float2 *out, int span) {
    int i = get_global_id(0), k = i & (span - 1);
    float2 even = in[i], odd = twiddle(in[i + get_global_size(0)], k, span);
    int j = 2 * (i - k) + k;
    out[j] = even + odd;
    out[j + span] = even - odd;
}

#define HALF 128

// A whole transform of 256 points in each group.
kernel void fft_local(global const float2 *in, global float2 *out) {
    local float2 points[2 * HALF];
    int me = get_local_id(0), first = get_group_id(0) * 2 * HALF + me;
    float2 even = in[first], odd = in[first + HALF];
    for (int span = 1; span <= HALF; span *= 2) {
        int k = me & (span - 1), j = 2 * (me - k) + k;
        odd = twiddle(odd, k, span);
        points[j] = even + odd;
        points[j + span] = even - odd;
        barrier(CLK_LOCAL_MEM_FENCE);
        even = points[me];
        odd = points[me + HALF];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[first] = even;
    out[first + HALF] = odd;
}
