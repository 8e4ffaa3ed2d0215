void meet(void) {
    barrier(CLK_LOCAL_MEM_FENCE); // barrier-divergence of one_function_in_two_branches
}

kernel void under_a_condition(global int *out) {
    if (WRONG(LID < 8, GROUP < 2))
        barrier(CLK_LOCAL_MEM_FENCE); // barrier-divergence
    out[ID] = 1;
}

kernel void after_a_return(global int *out, int n) {
    if (ID >= n - WRONG(3, 16))
        return;
    barrier(CLK_LOCAL_MEM_FENCE); // barrier-divergence
    out[ID] = 1;
}

kernel void one_in_each_branch(global const int *in, global int *out) {
    if (in[ID] / WRONG(8, 16) % 2) {
        barrier(CLK_LOCAL_MEM_FENCE); // barrier-divergence
        out[ID] = 1;
    } else {
        barrier(CLK_LOCAL_MEM_FENCE); // barrier-divergence
        out[ID] = 2;
    }
}

kernel void one_function_in_two_branches(global int *out) {
    if (WRONG(LID, GROUP) % 2)
        meet();
    else
        meet();
    out[ID] = 1;
}

kernel void uneven_loop(global int *out) {
    for (int at = LID; at < WRONG(40, 48); at += 16)
        barrier(CLK_GLOBAL_MEM_FENCE); // barrier-divergence
    out[ID] = 1;
}

kernel void inside_a_reduction(global const int *in, global int *out, local int *tile) {
    tile[LID] = in[ID];
    for (int reach = 8; reach > 0; reach /= 2) {
        if (WRONG(LID < 2 * reach, 1))
            barrier(CLK_LOCAL_MEM_FENCE); // barrier-divergence
        if (LID < reach)
            tile[LID] += tile[LID + reach];
    }
    if (LID == 0) out[GROUP] = tile[0];
}

kernel void collective(global int *out) {
    if (WRONG(LID, GROUP) > 0)
        out[ID] = work_group_reduce_add(LID); // barrier-divergence
}

kernel void part_of_a_sub_group(global int *out) {
    if (WRONG(get_sub_group_local_id(), get_sub_group_id()) == 0)
        sub_group_barrier(CLK_LOCAL_MEM_FENCE); // barrier-divergence
    out[ID] = 1;
}
