kernel void histogram_local(global const uchar *values, global uint *bins, int n) {
    local uint counts[256];
    int me = get_local_id(0);
    counts[me] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = get_global_id(0); i < n; i += get_global_size(0))
        atomic_inc(&counts[values[i]]);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&bins[me], counts[me]);
}

kernel void histogram_global(global const uint *values, global uint *bins, int n) {
    int i = get_global_id(0);
    if (i < n)
        atomic_inc(&bins[values[i]]);
}

kernel void count_inside(global const int2 *points, global uint *count, int radius) {
    int2 p = points[get_global_id(0)];
    if (p.x * p.x + p.y * p.y < radius * radius)
        atomic_inc(count);
}
