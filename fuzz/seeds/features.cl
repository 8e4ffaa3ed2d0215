// Small kernels that between them use each part of the IR.

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

typedef struct { char tag; float4 place; long count; } Record;

constant int table[] = {3, 1, 4, 1, 5};
global int total;
global int *global cursor = &total;

static int twice(int x) { return x + x; }

kernel void flow(global int *out, int n) {
    int i = get_global_id(0), x = table[i % 5];
    switch (x) {
    case 1: x = twice(n); break;
    case 4: goto inside;
    default: x /= n;
    }
    while (x < n) {
        x += 3;
    inside:
        x <<= i;
    }
    out[i] = x + *cursor;
}

__attribute__((reqd_work_group_size(16, 1, 1)))
kernel void barriers(global float *out, local float *extra) {
    local float shared[16];
    int me = get_local_id(0);
    float kept[3] = {out[me], 2, 3};
    for (int reach = 8; reach > 0; reach /= 2) {
        shared[me] = kept[reach % 3];
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me < reach) extra[me] += shared[me + reach];
    }
    out[get_group_id(0)] = extra[0];
}

kernel void vectors(global float4 *a, global uchar8 *b, Record record, short3 s, double d) {
    size_t i = get_global_id(0) + get_global_id(1) * get_global_size(0);
    float4 x = a[i].wzyx * record.place + (float)d;
    b[i] = as_uchar8(convert_short4_sat(x) ^ s.xyzx) >> 1;
    a[i] = x > 0 ? x : fabs(x) / record.count;
}

kernel void copies(global Record *records, global half *h) {
    Record own = records[get_global_id(0)], none = {0};
    records[own.count] = own.tag ? own : none;
    h[own.tag] = h[0] * (half)own.place.y;
}

kernel void atomics(global atomic_int *flag, global uint *sum) {
    int expected = 0;
    while (!atomic_compare_exchange_strong(flag, &expected, 1)) expected = 0;
    atomic_add(sum, get_global_id(0));
    atomic_store(flag, 0);
}

kernel void groups(global int *out) {
    int x = get_sub_group_local_id();
    out[get_global_id(0)] = sub_group_broadcast(x, 1) + work_group_any(x > 2);
}

kernel void images(read_only image1d_t in, write_only image1d_t out, sampler_t sampler) {
    write_imageui(out, get_image_width(in), 1);
}

kernel void host(write_only pipe int packets, float x) {
    int i = get_global_id(0);
    if (write_pipe(packets, &i)) printf("%s %v2hlf\n", "full", (float2)x);
}

kernel void parent(global int *out) {
    enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(2), ^{ *out = 1; });
}
