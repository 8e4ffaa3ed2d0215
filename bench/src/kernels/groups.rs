//! Reductions, scans and sorts in local memory.

use super::*;

/// The inclusive scan of each run of `span` values.
fn scanned(values: &[u32], span: usize) -> Vec<u32> {
    let mut sum = 0;
    table(values.len(), |i| {
        sum = values[i] + if i % span == 0 { 0 } else { sum };
        sum
    })
}

pub fn reduce_tree() -> Launch {
    let n = length(1_000_000);
    let values = floats(n, 0.0, 1.0);
    let sums: Vec<f32> = values.chunks(256).map(|group| group.iter().sum()).collect();
    launch!([n], [256]; input(&values), output(&sums), Argument::Local(256 * 4), n)
}

pub fn reduce_interleaved() -> Launch {
    let n = length(1 << 20);
    let values = integers(n, 1 << 30);
    let largest: Vec<u32> = values.chunks(128).flat_map(|group| group.iter().max()).copied().collect();
    launch!([n], [128]; input(&values), output(&largest))
}

pub fn scan_doubling() -> Launch {
    let n = length(1 << 19);
    let values = integers(n, 1000);
    launch!([n], [256]; input(&values), output(&scanned(&values, 256)), Argument::Local(256 * 4))
}

pub fn scan_sweeps() -> Launch {
    let n = length(1 << 19);
    let values = integers(n, 1000);
    let inclusive = scanned(&values, 512);
    launch!([n / 2], [256]; input(&values), output(&table(n, |i| inclusive[i] - values[i])))
}

pub fn bitonic_sort() -> Launch {
    let n = length(1 << 17);
    let keys = integers(n, 1 << 30);
    let mut sorted = keys.clone();
    sorted.chunks_mut(256).for_each(<[u32]>::sort_unstable);
    launch!([n], [256]; input(&keys), output(&sorted), Argument::Local(256 * 4))
}

pub fn path_rows() -> Launch {
    let (strip, strips, rows) = (192, side(130), side(100));
    let cost = integers(strip * strips * rows, 10);
    let totals = cost.chunks(strip * strips).fold(vec![0; strip * strips], |above, row| {
        grid(strip, strips, |x, group| {
            let at = |step| above[group * strip + clamped(x, step, strip)];
            at(-1).min(at(0)).min(at(1)) + row[group * strip + x]
        })
    });
    launch!([strip * strips], [strip]; input(&cost), output(&totals), Argument::Local(strip * 4), rows)
}
