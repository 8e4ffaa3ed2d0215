//! Passes of the fast Fourier transform.

use super::*;

/// A radix-2 Stockham pass over interleaved complex numbers.
fn pass(values: &[f32], span: usize) -> Vec<f32> {
    let (points, half) = (values.as_chunks().0, values.len() / 4);
    let joined = table(2 * half, |j| {
        let i = j / (2 * span) * span + j % span;
        let ([even_re, even_im], [re, im]) = (points[i], points[i + half]);
        let angle = -std::f32::consts::PI * (j % (2 * span)) as f32 / span as f32;
        let (sine, cosine) = angle.sin_cos();
        [even_re + re * cosine - im * sine, even_im + re * sine + im * cosine]
    });
    joined.into_flattened()
}

pub fn fft_pass() -> Launch {
    let (n, span) = (length(1 << 21), 256);
    let values = floats(2 * n, -1.0, 1.0);
    launch!([n / 2], [256]; input(&values), output(&pass(&values, span)), span)
}

pub fn fft_local() -> Launch {
    let n = length(256 * 800);
    let values = floats(2 * n, -1.0, 1.0);
    let transform = |group: &[f32]| (0..8).fold(group.to_vec(), |points, level| pass(&points, 1 << level));
    let spectra: Vec<f32> = values.chunks(2 * 256).flat_map(transform).collect();
    launch!([n / 2], [128]; input(&values), output(&spectra))
}
