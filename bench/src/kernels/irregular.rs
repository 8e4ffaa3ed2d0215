//! Sparse matrices, graphs and searches.

use std::ops::Range;

use super::*;

/// Compressed rows of a banded pattern: where each row starts, and its entries' columns.
fn pattern(n: usize, lengths: Range<usize>) -> (Vec<u32>, Vec<u32>) {
    let (mut starts, mut columns) = (vec![0], Vec::new());
    for row in 0..n {
        columns.extend((0..fastrand::usize(lengths.clone())).map(|_| near(row, n)));
        starts.push(columns.len() as u32);
    }
    (starts, columns)
}

fn near(row: usize, n: usize) -> u32 {
    ((row + fastrand::usize(..4000)) % n) as u32
}

fn entries(starts: &[u32], row: usize) -> Range<usize> {
    starts[row] as usize..starts[row + 1] as usize
}

pub fn sparse_rows() -> Launch {
    let n = length(100_000);
    let (starts, columns) = pattern(n, 4..40);
    let (values, x) = (floats(columns.len(), -1.0, 1.0), floats(n, -1.0, 1.0));
    let y: Vec<f32> = table(n, |row| entries(&starts, row).map(|k| values[k] * x[columns[k] as usize]).sum());
    launch!([n], [128]; input(&starts), input(&columns), input(&values), input(&x), output(&y), n)
}

pub fn sparse_columns() -> Launch {
    let (n, longest) = (length(100_000), 20);
    let lengths = table(n, |_| fastrand::u32(12..=longest as u32));
    let columns = grid(n, longest, |row, _| near(row, n));
    let (values, x) = (floats(n * longest, -1.0, 1.0), floats(n, -1.0, 1.0));
    let y: Vec<f32> = table(n, |row| {
        (row..).step_by(n).take(lengths[row] as usize).map(|k| values[k] * x[columns[k] as usize]).sum()
    });
    launch!([n], [128]; input(&lengths), input(&columns), input(&values), input(&x), output(&y), n)
}

pub fn frontier() -> Launch {
    let (n, level) = (length(500_000), 2);
    let ((starts, edges), levels) = (pattern(n, 1..12), integers(n, 5));
    let mut reached = vec![0u8; n];
    for node in (0..n).filter(|&node| levels[node] == level) {
        for &next in &edges[entries(&starts, node)] {
            reached[next as usize] |= u8::from(levels[next as usize] > level);
        }
    }
    let result = output(&reached).starting_as(&vec![0u8; n]);
    launch!([n], [256]; input(&starts), input(&edges), input(&levels), result, level as usize, n)
}

pub fn binary_search() -> Launch {
    let (n, count) = (length(100_000), length(192_000));
    let (mut sorted, keys) = (integers(n, 1 << 30), integers(count, 1 << 30));
    sorted.sort_unstable();
    let places = table(count, |i| sorted.partition_point(|&entry| entry < keys[i]) as u32);
    launch!([count], [256]; input(&sorted), n, input(&keys), output(&places))
}

pub fn find_text() -> Launch {
    let (n, word) = (length(2_000_000), b"GATTACAGATTC");
    let text = table(n + word.len(), |_| b"ACGT"[fastrand::usize(..4)]);
    let matched = table(n, |start| text[start..].iter().zip(word).take_while(|(a, b)| a == b).count() as u8);
    launch!([n], []; input(&text), input(word), word.len(), output(&matched))
}
