kernel void sparse_rows(global const int *starts, global const int *columns,
                        global const float *values, global const float *x, global float *y, int n) {
    int row = get_global_id(0);
    if (row < n) {
        float sum = 0.0f;
        for (int k = starts[row]; k < starts[row + 1]; k++)
            sum += values[k] * x[columns[k]];
        y[row] = sum;
    }
}

// The ELLPACK layout: entry k of every row is stored together.
kernel void sparse_columns(global const int *lengths, global const int *columns,
                           global const float *values, global const float *x, global float *y,
                           int n) {
    int row = get_global_id(0);
    if (row < n) {
        float sum = 0.0f;
        for (int k = 0; k < lengths[row]; k++)
            sum += values[k * n + row] * x[columns[k * n + row]];
        y[row] = sum;
    }
}

// One level of a breadth-first search.
kernel void frontier(global const int *starts, global const int *edges, global const int *levels,
                     global uchar *reached, int level, int n) {
    int node = get_global_id(0);
    if (node < n && levels[node] == level) {
        for (int e = starts[node]; e < starts[node + 1]; e++) {
            int next = edges[e];
            if (levels[next] > level)
                reached[next] = 1;
        }
    }
}

kernel void binary_search(global const uint *sorted, int n, global const uint *keys,
                          global int *places) {
    uint key = keys[get_global_id(0)];
    int low = 0, high = n;
    while (low < high) {
        int middle = (low + high) / 2;
        if (sorted[middle] < key)
            low = middle + 1;
        else
            high = middle;
    }
    places[get_global_id(0)] = low;
}

kernel void find_text(global const char *text, constant char *word, int length,
                      global uchar *matched) {
    size_t start = get_global_id(0);
    int i;
    for (i = 0; i < length; i++)
        if (text[start + i] != word[i])
            break;
    matched[start] = i;
}
