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
