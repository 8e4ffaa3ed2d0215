//! Stencils in two and three dimensions.

use super::*;

pub fn jacobi() -> Launch {
    let (width, height) = (side(1900), side(1500));
    let old = floats(width * height, 0.0, 1.0);
    let new = grid(width, height, |x, y| {
        let i = y * width + x;
        if (1..width - 1).contains(&x) && (1..height - 1).contains(&y) {
            0.25 * (old[i - 1] + old[i + 1] + old[i - width] + old[i + width])
        } else {
            old[i]
        }
    });
    launch!([width, height], [16, 16]; input(&old), output(&new), width, height)
}

pub fn diffuse_3d() -> Launch {
    let n = side(120);
    let old = floats(n * n * n, 0.0, 1.0);
    let new = table(n * n * n, |i| {
        let along = |pitch: usize| {
            let index = i / pitch % n;
            let at = |step| old[i - index * pitch + clamped(index, step, n) * pitch];
            at(-1) + at(1)
        };
        0.4 * old[i] + 0.1 * (along(1) + along(n) + along(n * n))
    });
    launch!([n, n, n], [8, 8, 4]; input(&old), output(&new), n)
}

pub fn convolve() -> Launch {
    let (width, height, radius) = (side(800), side(600), 3);
    let (old, weights) = (floats(width * height, 0.0, 1.0), floats(49, 0.0, 0.1));
    let new: Vec<f32> = grid(width, height, |x, y| {
        let at = neighbours(&old, width, x, y);
        window(radius).map(at).zip(&weights).map(|(value, weight)| value * weight).sum()
    });
    launch!([width, height], []; input(&old), input(&weights), output(&new), width, height, radius as usize)
}

pub fn heat_tiled() -> Launch {
    let (width, height) = (side(1600), side(1200));
    let (old, power) = (floats(width * height, 20.0, 80.0), floats(width * height, 0.0, 1.0));
    let new = grid(width, height, |x, y| {
        let at = neighbours(&old, width, x, y);
        let around = at((-1, 0)) + at((1, 0)) + at((0, -1)) + at((0, 1));
        0.2 * (at((0, 0)) + around) + power[y * width + x]
    });
    launch!([width, height], [16, 16]; input(&old), input(&power), output(&new), width, height)
}
