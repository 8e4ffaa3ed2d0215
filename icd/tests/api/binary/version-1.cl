// The source of version-1.bin, which was built with no options.

typedef struct { int gain, bias; } Line;

constant int extras[] = {1, 2, 3, 5};

static int on_line(Line line, int x) { return line.gain * x + line.bias; }

kernel void sum_roots(global const float *squares, global int *sums, global uint *groups,
                      local int *roots, Line line) {
    roots[get_local_id(0)] = convert_int_rte(sqrt(squares[get_global_id(0)]));
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) {
        int4 sum = 0;
        for (uint i = 0; i < get_local_size(0) / 4; i++)
            sum += vload4(i, roots);
        sums[get_group_id(0)] = on_line(line, sum.x + sum.y + sum.z + sum.w) + extras[get_group_id(0)];
        atomic_inc(groups);
    }
}
