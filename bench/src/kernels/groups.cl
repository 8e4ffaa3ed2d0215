kernel void reduce_tree(global const float *in, global float *sums, local float *partial, uint n) {
    uint me = get_local_id(0);
    uint i = get_global_id(0);
    partial[me] = i < n ? in[i] : 0.0f;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint reach = get_local_size(0) / 2; reach > 0; reach >>= 1) {
        if (me < reach)
            partial[me] += partial[me + reach];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (me == 0)
        sums[get_group_id(0)] = partial[0];
}

kernel void reduce_interleaved(global const uint *in, global uint *largest) {
    local uint partial[128];
    int me = get_local_id(0);
    partial[me] = in[get_global_id(0)];
    for (int step = 1; step < get_local_size(0); step *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me % (2 * step) == 0)
            partial[me] = max(partial[me], partial[me + step]);
    }
    if (me == 0)
        largest[get_group_id(0)] = partial[0];
}

kernel void scan_doubling(global const uint *in, global uint *out, local uint *sums) {
    int me = get_local_id(0);
    sums[me] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int reach = 1; reach < get_local_size(0); reach <<= 1) {
        uint before = me >= reach ? sums[me - reach] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        sums[me] += before;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[get_global_id(0)] = sums[me];
}

#define SPAN 512

// An exclusive scan of two elements for each work-item: up the tree, then down.
kernel void scan_sweeps(global const uint *in, global uint *out) {
    local uint tree[SPAN];
    int me = get_local_id(0), i = get_global_id(0);
    tree[2 * me] = in[2 * i];
    tree[2 * me + 1] = in[2 * i + 1];
    int gap = 1;
    for (int active = SPAN / 2; active > 0; active >>= 1, gap <<= 1) {
        barrier(CLK_LOCAL_MEM_FENCE);
        int right = gap * (2 * me + 2) - 1;
        if (me < active)
            tree[right] += tree[right - gap];
    }
    if (me == 0)
        tree[SPAN - 1] = 0;
    for (int active = 1; active < SPAN; active <<= 1) {
        gap >>= 1;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me < active) {
            int right = gap * (2 * me + 2) - 1;
            uint left = tree[right - gap];
            tree[right - gap] = tree[right];
            tree[right] += left;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    out[2 * i] = tree[2 * me];
    out[2 * i + 1] = tree[2 * me + 1];
}

kernel void bitonic_sort(global const uint *in, global uint *out, local uint *keys) {
    uint me = get_local_id(0);
    keys[me] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint run = 2; run <= get_local_size(0); run <<= 1) {
        for (uint gap = run >> 1; gap > 0; gap >>= 1) {
            uint other = me ^ gap;
            if (other > me) {
                uint a = keys[me], b = keys[other];
                if ((a > b) == ((me & run) == 0)) {
                    keys[me] = b;
                    keys[other] = a;
                }
            }
            barrier(CLK_LOCAL_MEM_FENCE);
        }
    }
    out[get_global_id(0)] = keys[me];
}

// The cheapest way down each group's strip of a cost table.
kernel void path_rows(global const uint *cost, global uint *out, local uint *above, int rows) {
    int me = get_local_id(0), last = get_local_size(0) - 1;
    int column = get_global_id(0), columns = get_global_size(0);
    uint total = 0;
    for (int row = 0; row < rows; row++) {
        above[me] = total;
        barrier(CLK_LOCAL_MEM_FENCE);
        uint best = min(above[max(me - 1, 0)], above[min(me + 1, last)]);
        total = min(best, total) + cost[row * columns + column];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[column] = total;
}
