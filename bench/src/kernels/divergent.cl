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
