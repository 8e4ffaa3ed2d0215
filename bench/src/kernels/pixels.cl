int pixel(global const uchar *image, int x, int y, int width, int height) {
    return image[clamp(y, 0, height - 1) * width + clamp(x, 0, width - 1)];
}

kernel void sobel(global const uchar *in, global uchar *out, int width, int height) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height)
        return;
    int across = 0, down = 0;
    for (int dy = -1; dy <= 1; dy++) {
        for (int dx = -1; dx <= 1; dx++) {
            int value = pixel(in, x + dx, y + dy, width, height);
            across += dx * (dy == 0 ? 2 : 1) * value;
            down += dy * (dx == 0 ? 2 : 1) * value;
        }
    }
    out[y * width + x] = convert_uchar_sat((abs(across) + abs(down)) / 4);
}

kernel void median(global const uchar *in, global uchar *out, int width, int height) {
    int x = get_global_id(0), y = get_global_id(1);
    uchar values[9];
    for (int i = 0; i < 9; i++)
        values[i] = pixel(in, x + i % 3 - 1, y + i / 3 - 1, width, height);
    for (int i = 0; i < 5; i++) {
        for (int j = i + 1; j < 9; j++) {
            if (values[j] < values[i]) {
                uchar smaller = values[j];
                values[j] = values[i];
                values[i] = smaller;
            }
        }
    }
    out[y * width + x] = values[4];
}

kernel void luma(global const uchar4 *in, global uchar4 *out) {
    size_t i = get_global_id(0);
    float4 colour = convert_float4(in[i]);
    float grey = dot(colour.xyz, (float3)(0.25f, 0.625f, 0.125f));
    out[i] = convert_uchar4_sat_rte((float4)(grey * 1.25f, grey, grey * 0.75f, colour.w));
}

// The sum of absolute differences between a patch and each place in a frame.
kernel void block_match(global const uchar *frame, constant uchar *patch, global uint *scores,
                        int pitch, int size) {
    int x = get_global_id(0), y = get_global_id(1);
    uint score = 0;
    for (int v = 0; v < size; v++)
        for (int u = 0; u < size; u++)
            score += abs_diff(frame[(y + v) * pitch + x + u], patch[v * size + u]);
    scores[y * get_global_size(0) + x] = score;
}

kernel void block_dct(global const uchar *in, constant float *basis, global float *out, int width) {
    int corner = get_global_id(1) * 8 * width + get_global_id(0) * 8;
    float rows[8][8];
    for (int y = 0; y < 8; y++) {
        for (int u = 0; u < 8; u++) {
            float sum = 0.0f;
            for (int x = 0; x < 8; x++)
                sum += basis[u * 8 + x] * in[corner + y * width + x];
            rows[y][u] = sum;
        }
    }
    for (int v = 0; v < 8; v++) {
        for (int u = 0; u < 8; u++) {
            float sum = 0.0f;
            for (int y = 0; y < 8; y++)
                sum += basis[v * 8 + y] * rows[y][u];
            out[corner + v * width + u] = sum;
        }
    }
}

kernel void look_up(global const uchar *in, constant uchar *levels, global uchar *out) {
    int i = get_global_id(0);
    out[i] = levels[in[i]];
}
