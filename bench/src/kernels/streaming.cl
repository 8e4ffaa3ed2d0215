kernel void saxpy(float a, global const float *x, global float *y, int n) {
    int i = get_global_id(0);
    if (i < n)
        y[i] = a * x[i] + y[i];
}

kernel void triad_float4(global const float4 *b, global const float4 *c, float scale,
                         global float4 *a) {
    size_t i = get_global_id(0);
    a[i] = b[i] + scale * c[i];
}

kernel void interleave(global const float *planes, global float *points, uint n) {
    uint i = get_global_id(0);
    if (i >= n)
        return;
    points[3 * i] = planes[i];
    points[3 * i + 1] = planes[n + i];
    points[3 * i + 2] = planes[2 * n + i];
}

kernel void grid_stride_axpy(float a, global const float *x, global const float *y,
                             global float *out, int n) {
    for (int i = get_global_id(0); i < n; i += get_global_size(0))
        out[i] = a * x[i] + y[i];
}

kernel void grid_stride_dot(global const double *x, global const double *y, global double *sums,
                            local double *partial, int n) {
    int me = get_local_id(0);
    double sum = 0.0;
    for (int i = get_global_id(0); i < n; i += get_global_size(0))
        sum += x[i] * y[i];
    partial[me] = sum;
    for (int reach = get_local_size(0) / 2; reach > 0; reach /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me < reach)
            partial[me] += partial[me + reach];
    }
    if (me == 0)
        sums[get_group_id(0)] = partial[0];
}

// The last dimension of the range is the contiguous one, as in a loop nest of C.
kernel void scale_volume(global const float *in, global float *out, int height, int depth) {
    int at = (get_global_id(0) * height + get_global_id(1)) * depth + get_global_id(2);
    out[at] = 2.0f * in[at];
}
