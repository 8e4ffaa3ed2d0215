kernel void mandelbrot(global int *counts, float left, float top, float step, int limit) {
    int column = get_global_id(0), row = get_global_id(1);
    float re = left + column * step, im = top + row * step;
    float x = 0.0f, y = 0.0f;
    int count = 0;
    while (count < limit && x * x + y * y <= 4.0f) {
        float next = x * x - y * y + re;
        y = 2.0f * x * y + im;
        x = next;
        count++;
    }
    counts[row * get_global_size(0) + column] = count;
}

kernel void collatz(global uint *lengths) {
    ulong value = get_global_id(0) + 1;
    uint length = 0;
    for (; value != 1; length++) {
        if (value & 1)
            value = 3 * value + 1;
        else
            value /= 2;
    }
    lengths[get_global_id(0)] = length;
}

// Counts the leaves of a binary tree whose intervals lie near a point.
kernel void tree_walk(global const float *splits, global const float *points, global uint *counts,
                      int first_leaf) {
    float x = points[get_global_id(0)];
    int stack[24], top = 0;
    uint count = 0;
    stack[top++] = 1;
    while (top > 0) {
        int node = stack[--top];
        if (node >= first_leaf) {
            count++;
            continue;
        }
        float distance = x - splits[node];
        if (distance < 0.0625f)
            stack[top++] = 2 * node;
        if (distance > -0.0625f)
            stack[top++] = 2 * node + 1;
    }
    counts[get_global_id(0)] = count;
}

kernel void insertion_sort(global const float *in, global float *out) {
    int start = get_global_id(0) * 32;
    float run[32];
    for (int i = 0; i < 32; i++) {
        float value = in[start + i];
        int at = i;
        for (; at > 0 && run[at - 1] > value; at--)
            run[at] = run[at - 1];
        run[at] = value;
    }
    for (int i = 0; i < 32; i++)
        out[start + i] = run[i];
}
