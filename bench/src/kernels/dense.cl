#define TILE 16

kernel void matmul_plain(global const float *a, global const float *b, global float *c, int n) {
    int column = get_global_id(0), row = get_global_id(1);
    if (row >= n || column >= n)
        return;
    float sum = 0.0f;
    for (int k = 0; k < n; k++)
        sum += a[row * n + k] * b[k * n + column];
    c[row * n + column] = sum;
}

kernel void matmul_tiled(global const float *a, global const float *b, global float *c, int n) {
    local float left[TILE][TILE], right[TILE][TILE];
    int x = get_local_id(0), y = get_local_id(1);
    int column = get_group_id(0) * TILE + x, row = get_group_id(1) * TILE + y;
    float sum = 0.0f;
    for (int start = 0; start < n; start += TILE) {
        left[y][x] = a[row * n + start + x];
        right[y][x] = b[(start + y) * n + column];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < TILE; k++)
            sum += left[y][k] * right[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    c[row * n + column] = sum;
}

kernel void matmul_in_place(global float *a, global float *b, global float *c, float alpha,
                            float beta, int n) {
    int j = get_global_id(0), i = get_global_id(1);
    if (i < n && j < n) {
        c[i * n + j] *= beta;
        for (int k = 0; k < n; k++)
            c[i * n + j] += alpha * a[i * n + k] * b[k * n + j];
    }
}

kernel void matvec_rows(global const float *a, global const float *x, global float *y, int n) {
    int row = get_global_id(0);
    if (row < n) {
        float sum = 0.0f;
        for (int k = 0; k < n; k++)
            sum += a[row * n + k] * x[k];
        y[row] = sum;
    }
}

kernel void matvec_columns(global float *a, global float *x, global float *y, int n) {
    int column = get_global_id(0);
    if (column < n) {
        y[column] = 0.0f;
        for (int k = 0; k < n; k++)
            y[column] += a[k * n + column] * x[k];
    }
}

// C = A times its own transpose.
kernel void rank_update(global const double *a, global double *c, int n, int depth) {
    int j = get_global_id(0), i = get_global_id(1);
    if (i < n && j < n) {
        double sum = 0.0;
        for (int k = 0; k < depth; k++)
            sum += a[i * depth + k] * a[j * depth + k];
        c[i * n + j] = sum;
    }
}

kernel void transpose_plain(global const float *in, global float *out, int width, int height) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x < width && y < height)
        out[x * height + y] = in[y * width + x];
}

kernel void transpose_tiled(global const float *in, global float *out, int width, int height) {
    local float tile[TILE][TILE + 1];
    int x = get_local_id(0), y = get_local_id(1);
    int left = get_group_id(0) * TILE, top = get_group_id(1) * TILE;
    if (left + x < width && top + y < height)
        tile[y][x] = in[(top + y) * width + left + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (top + x < height && left + y < width)
        out[(left + y) * height + top + x] = tile[x][y];
}

kernel void nearest_centre(global const float *features, global const float *centres,
                           global int *nearest, int points, int clusters, int dimensions) {
    int point = get_global_id(0);
    if (point >= points)
        return;
    float shortest = FLT_MAX;
    int choice = 0;
    for (int cluster = 0; cluster < clusters; cluster++) {
        float sum = 0.0f;
        for (int d = 0; d < dimensions; d++) {
            float gap = features[d * points + point] - centres[cluster * dimensions + d];
            sum += gap * gap;
        }
        if (sum < shortest) {
            shortest = sum;
            choice = cluster;
        }
    }
    nearest[point] = choice;
}
