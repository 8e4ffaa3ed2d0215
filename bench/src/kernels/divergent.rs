//! Loops whose length differs between neighbouring work-items.

use std::iter::successors;

use super::*;

pub fn mandelbrot() -> Launch {
    let (width, height, limit) = (side(768), side(576), 200);
    let (left, top, step) = (-2.0f32, -1.125f32, 1.0f32 / 256.0);
    let counts = grid(width, height, |column, row| {
        let (re, im) = (left + column as f32 * step, top + row as f32 * step);
        let orbit = successors(Some((0.0, 0.0)), |(x, y)| Some((x * x - y * y + re, 2.0 * x * y + im)));
        orbit.take(limit).take_while(|(x, y)| x * x + y * y <= 4.0).count() as u32
    });
    // Orbits near the set's edge are chaotic, and a device may fuse products into sums.
    launch!([width, height], [16, 16]; output(&counts).but_for(3e-3), left, top, step, limit)
}

pub fn collatz() -> Launch {
    let n = length(100_000);
    let next = |&value: &usize| (value != 1).then(|| if value % 2 == 1 { 3 * value + 1 } else { value / 2 });
    launch!([n], []; output(&table(n, |i| successors(Some(i + 1), next).count() as u32 - 1)))
}

pub fn tree_walk() -> Launch {
    fn leaves(splits: &[f32], node: usize, x: f32) -> u32 {
        let Some(split) = splits.get(node) else { return 1 };
        let sides = [x - split < 0.0625, x - split > -0.0625].into_iter().enumerate();
        sides.filter(|side| side.1).map(|(side, _)| leaves(splits, 2 * node + side, x)).sum()
    }
    let (n, first_leaf) = (length(60_000), 16_384);
    let (splits, points) = (floats(first_leaf, 0.0, 1.0), floats(n, 0.0, 1.0));
    let counts = table(n, |i| leaves(&splits, 1, points[i]));
    launch!([n], [32]; input(&splits), input(&points), output(&counts), first_leaf)
}

pub fn insertion_sort() -> Launch {
    let values = floats(32 * length(25_600), 0.0, 1.0);
    let mut sorted = values.clone();
    sorted.chunks_mut(32).for_each(|run| run.sort_by(f32::total_cmp));
    launch!([length(25_600)], [64]; input(&values), output(&sorted).within(0.0))
}
