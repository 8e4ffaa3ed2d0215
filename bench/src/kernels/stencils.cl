kernel void jacobi(global const float *in, global float *out, int width, int height) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height)
        return;
    int i = y * width + x;
    if (x > 0 && x < width - 1 && y > 0 && y < height - 1)
        out[i] = 0.25f * (in[i - 1] + in[i + 1] + in[i - width] + in[i + width]);
    else
        out[i] = in[i];
}

#define CELL(x, y, z) (((z) * n + (y)) * n + (x))

kernel void diffuse_3d(global const float *in, global float *out, int n) {
    int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    float around = in[CELL(max(x - 1, 0), y, z)] + in[CELL(min(x + 1, n - 1), y, z)] +
                   in[CELL(x, max(y - 1, 0), z)] + in[CELL(x, min(y + 1, n - 1), z)] +
                   in[CELL(x, y, max(z - 1, 0))] + in[CELL(x, y, min(z + 1, n - 1))];
    out[CELL(x, y, z)] = 0.4f * in[CELL(x, y, z)] + 0.1f * around;
}

kernel void convolve(global const float *in, constant float *weights, global float *out,
                     int width, int height, int radius) {
    int x = get_global_id(0), y = get_global_id(1);
    float sum = 0.0f;
    int tap = 0;
    for (int dy = -radius; dy <= radius; dy++) {
        int row = clamp(y + dy, 0, height - 1);
        for (int dx = -radius; dx <= radius; dx++)
            sum += weights[tap++] * in[row * width + clamp(x + dx, 0, width - 1)];
    }
    out[y * width + x] = sum;
}

#define TILE 16

kernel void heat_tiled(global const float *in, global const float *power, global float *out,
                       int width, int height) {
    local float tile[TILE + 2][TILE + 2];
    int x = get_global_id(0), y = get_global_id(1);
    int u = get_local_id(0) + 1, v = get_local_id(1) + 1;
    int i = y * width + x;
    tile[v][u] = in[i];
    if (u == 1)
        tile[v][0] = in[x > 0 ? i - 1 : i];
    if (u == TILE)
        tile[v][TILE + 1] = in[x < width - 1 ? i + 1 : i];
    if (v == 1)
        tile[0][u] = in[y > 0 ? i - width : i];
    if (v == TILE)
        tile[TILE + 1][u] = in[y < height - 1 ? i + width : i];
    barrier(CLK_LOCAL_MEM_FENCE);
    float around = tile[v][u - 1] + tile[v][u + 1] + tile[v - 1][u] + tile[v + 1][u];
    out[i] = tile[v][u] + 0.2f * (around - 4.0f * tile[v][u]) + power[i];
}
