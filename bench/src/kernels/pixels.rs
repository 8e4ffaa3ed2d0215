//! Byte images in buffers, and private arrays.

use super::*;

pub fn sobel() -> Launch {
    let (width, height) = (side(1400), side(1050));
    let image = bytes(width * height);
    let edges = grid(width, height, |x, y| {
        let at = |dx, dy| i32::from(neighbours(&image, width, x, y)((dx, dy)));
        let column = |dx| at(dx, -1) + 2 * at(dx, 0) + at(dx, 1);
        let row = |dy| at(-1, dy) + 2 * at(0, dy) + at(1, dy);
        (((column(1) - column(-1)).abs() + (row(1) - row(-1)).abs()) / 4).min(255) as u8
    });
    launch!([width, height], [16, 16]; input(&image), output(&edges), width, height)
}

pub fn median() -> Launch {
    let (width, height) = (side(800), side(600));
    let image = bytes(width * height);
    let medians = grid(width, height, |x, y| {
        let mut values: Vec<u8> = window(1).map(neighbours(&image, width, x, y)).collect();
        *values.select_nth_unstable(4).1
    });
    launch!([width, height], [8, 8]; input(&image), output(&medians), width, height)
}

pub fn luma() -> Launch {
    let n = length(1920 * 1080);
    let image = bytes(4 * n);
    let tint = |pixel: &[u8; 4]| {
        let [red, green, blue, alpha] = pixel.map(f32::from);
        let grey = 0.25 * red + 0.625 * green + 0.125 * blue;
        [grey * 1.25, grey, grey * 0.75, alpha].map(|value| value.round_ties_even() as u8)
    };
    let tinted: Vec<u8> = image.as_chunks().0.iter().flat_map(tint).collect();
    launch!([n], []; input(&image), output(&tinted))
}

pub fn block_match() -> Launch {
    let (width, height, size) = (side(640), side(352), 12);
    let pitch = width + size;
    let (frame, patch) = (bytes(pitch * (height + size)), bytes(size * size));
    let scores: Vec<u32> = grid(width, height, |x, y| {
        let rows = frame[y * pitch + x..].chunks(pitch).zip(patch.chunks(size));
        rows.flat_map(|(a, b)| a.iter().zip(b)).map(|(a, b)| u32::from(a.abs_diff(*b))).sum()
    });
    launch!([width, height], [16, 16]; input(&frame), input(&patch), output(&scores), pitch, size)
}

pub fn block_dct() -> Launch {
    let (width, height) = (side(1280).next_multiple_of(64), side(768).next_multiple_of(64));
    let image = bytes(width * height);
    let basis = grid(8, 8, |x, u| (((2 * x + 1) * u) as f32 * std::f32::consts::PI / 16.0).cos() / 32.0);
    let rows: Vec<f32> = table(width * height, |i| {
        (0..8).map(|x| basis[i % 8 * 8 + x] * f32::from(image[i / 8 * 8 + x])).sum()
    });
    let blocks: Vec<f32> = grid(width, height, |u, v| {
        (0..8).map(|y| basis[v % 8 * 8 + y] * rows[(v / 8 * 8 + y) * width + u]).sum()
    });
    launch!([width / 8, height / 8], [8, 8]; input(&image), input(&basis), output(&blocks), width)
}

pub fn look_up() -> Launch {
    let (pixels, levels) = (bytes(length(2560 * 1440)), bytes(256));
    let mapped = table(pixels.len(), |i| levels[usize::from(pixels[i])]);
    launch!([pixels.len()], []; input(&pixels), input(&levels), output(&mapped))
}
