//! Dense algebra by rows and by columns, and transposes.

use super::*;

/// `a` times `b`, whose rows are `width` long.
fn product(a: &[f32], b: &[f32], width: usize) -> Vec<f32> {
    let row = |factors: &[f32]| {
        let mut sums = vec![0.0; width];
        for (factor, terms) in factors.iter().zip(b.chunks(width)) {
            sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += factor * term);
        }
        sums
    };
    a.chunks(b.len() / width).flat_map(row).collect()
}

fn matrix(n: usize) -> Vec<f32> {
    floats(n * n, 0.0, 1.0)
}

fn matmul(n: usize) -> Launch {
    let (a, b) = (matrix(n), matrix(n));
    launch!([n, n], [16, 16]; input(&a), input(&b), output(&product(&a, &b, n)), n)
}

pub fn matmul_plain() -> Launch {
    matmul(side(300))
}

pub fn matmul_tiled() -> Launch {
    matmul(side(320))
}

pub fn matmul_in_place() -> Launch {
    let n = side(250);
    let (a, b, c) = (matrix(n), matrix(n), matrix(n));
    let ab = product(&a, &b, n);
    let result = output(&table(n * n, |i| 1.5 * ab[i] + 0.5 * c[i])).starting_as(&c);
    launch!([n, n], [32, 8]; input(&a), input(&b), result, 1.5f32, 0.5f32, n)
}

pub fn matvec_rows() -> Launch {
    let n = side(2500);
    let (a, x) = (matrix(n), floats(n, 0.0, 1.0));
    launch!([n], [64]; input(&a), input(&x), output(&product(&a, &x, 1)), n)
}

pub fn matvec_columns() -> Launch {
    let n = side(2000);
    let (a, x) = (matrix(n), floats(n, 0.0, 1.0));
    launch!([n], [256]; input(&a), input(&x), output(&product(&x, &a, n)), n)
}

pub fn rank_update() -> Launch {
    let (n, depth) = (side(300), side(200));
    let a = doubles(n * depth, 0.0, 1.0);
    let c: Vec<f64> = grid(n, n, |j, i| (0..depth).map(|k| a[i * depth + k] * a[j * depth + k]).sum());
    launch!([n, n], [8, 8]; input(&a), output(&c), n, depth)
}

fn transpose(width: usize, height: usize) -> Launch {
    let values = floats(width * height, -1.0, 1.0);
    let turned = grid(height, width, |y, x| values[y * width + x]);
    launch!([width, height], [16, 16]; input(&values), output(&turned), width, height)
}

pub fn transpose_plain() -> Launch {
    transpose(side(2000), side(1500))
}

pub fn transpose_tiled() -> Launch {
    transpose(side(2048), side(1400))
}

pub fn nearest_centre() -> Launch {
    let (points, clusters, dimensions) = (length(50_000), 16, 20);
    // Whole numbers keep the distances exact, so that ties fall the same way everywhere.
    let whole = |count| table(count, |_| f32::from(fastrand::u8(..)));
    let (features, centres) = (whole(points * dimensions), whole(clusters * dimensions));
    let nearest = table(points, |point| {
        let distance = |cluster: &usize| {
            let gap = |d| features[d * points + point] - centres[cluster * dimensions + d];
            (0..dimensions).map(|d| gap(d) * gap(d)).sum::<f32>() as u32
        };
        (0..clusters).min_by_key(distance).unwrap_or_default() as u32
    });
    launch!([points], [256]; input(&features), input(&centres), output(&nearest), points, clusters, dimensions)
}
