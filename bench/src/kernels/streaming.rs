//! Kernels bound by memory bandwidth, with and without grid-stride loops.

use super::*;

fn axpy(a: f32, x: &[f32], y: &[f32]) -> Vec<f32> {
    table(x.len(), |i| a * x[i] + y[i])
}

pub fn saxpy() -> Launch {
    let n = length(4_000_037);
    let (x, y) = (floats(n, -1.0, 1.0), floats(n, -1.0, 1.0));
    launch!([n], [256]; 2.5f32, input(&x), output(&axpy(2.5, &x, &y)).starting_as(&y), n)
}

pub fn triad_float4() -> Launch {
    let n = length(1 << 22);
    let (b, c) = (floats(n, -1.0, 1.0), floats(n, -1.0, 1.0));
    launch!([n / 4], []; input(&b), input(&c), 0.4f32, output(&axpy(0.4, &c, &b)))
}

pub fn interleave() -> Launch {
    let n = length(1_500_000);
    let planes = floats(3 * n, -1.0, 1.0);
    let points = grid(3, n, |axis, i| planes[axis * n + i]);
    launch!([n], [128]; input(&planes), output(&points), n)
}

pub fn grid_stride_axpy() -> Launch {
    let n = length(2_000_000);
    let (x, y) = (floats(n, -1.0, 1.0), floats(n, -1.0, 1.0));
    launch!([120 * 256], [256]; 2.5f32, input(&x), input(&y), output(&axpy(2.5, &x, &y)), n)
}

pub fn grid_stride_dot() -> Launch {
    let (n, groups) = (length(1_500_000), 64);
    let (x, y) = (doubles(n, -1.0, 1.0), doubles(n, -1.0, 1.0));
    let mut sums = vec![0.0; groups];
    (0..n).for_each(|i| sums[i / 256 % groups] += x[i] * y[i]);
    launch!([groups * 256], [256]; input(&x), input(&y), output(&sums), Argument::Local(256 * 8), n)
}

pub fn scale_volume() -> Launch {
    let range = [side(100), side(120), 160];
    let values = floats(range.iter().product(), -1.0, 1.0);
    launch!(range, []; input(&values), output(&table(values.len(), |i| 2.0 * values[i])), range[1], range[2])
}
