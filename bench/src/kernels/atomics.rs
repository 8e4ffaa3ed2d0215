//! Local and global atomics.

use super::*;

fn histogram<T: Copy + Into<u32>>(values: &[T], size: usize) -> Argument {
    let mut bins = vec![0u32; size];
    values.iter().for_each(|&value| bins[value.into() as usize] += 1);
    output(&bins).starting_as(&vec![0u32; size]).into()
}

pub fn histogram_local() -> Launch {
    let n = length(1_500_000);
    let values = bytes(n);
    launch!([96 * 256], [256]; input(&values), histogram(&values, 256), n)
}

pub fn histogram_global() -> Launch {
    let (n, size) = (length(400_000), 20_000);
    let values = integers(n, size);
    launch!([n], [256]; input(&values), histogram(&values, size), n)
}

pub fn count_inside() -> Launch {
    let (n, radius) = (length(512_000), 10_000);
    let points = integers(2 * n, radius);
    let inside = points.chunks(2).filter(|p| ((p[0] * p[0] + p[1] * p[1]) as usize) < radius * radius);
    launch!([n], [256]; input(&points), output(&[inside.count() as u32]).starting_as(&[0u32]), radius)
}
