//! Sampled RGBA images.

use super::*;

pub fn image_rotate() -> Launch {
    let (width, height) = (side(640), side(480));
    let image = bytes(4 * width * height);
    let (sine, cosine) = 0.3f32.sin_cos();
    let (centre_x, centre_y) = (width as f32 / 2.0, height as f32 / 2.0);
    let at = neighbours(image.as_chunks::<4>().0, width, 0, 0);
    let turned = grid(width, height, |x, y| {
        let (x, y) = (x as f32 - centre_x, y as f32 - centre_y);
        let u = x * cosine - y * sine + centre_x - 0.5;
        let v = x * sine + y * cosine + centre_y - 0.5;
        [0, 1, 2, 3].map(|channel| {
            let tap = |(left, top): (f32, f32)| {
                let (column, row) = (u.floor() + left, v.floor() + top);
                let weight = (1.0 - (u - column).abs()) * (1.0 - (v - row).abs());
                weight * f32::from(at((column as isize, row as isize))[channel]) / 255.0
            };
            [(0.0, 0.0), (1.0, 0.0), (0.0, 1.0), (1.0, 1.0)].map(tap).iter().sum::<f32>()
        })
    });
    let result = output(turned.as_flattened()).within(1e-3);
    launch!([width, height], [16, 16]; input(&image).image(width), result, cosine, sine)
}

pub fn image_blur() -> Launch {
    let (width, height) = (side(640), side(480));
    let image = bytes(4 * width * height);
    let blurred = grid(width, height, |x, y| {
        let at = neighbours(image.as_chunks::<4>().0, width, x, y);
        [0, 1, 2, 3].map(|channel| {
            let sum: u32 = window(1).map(|offset| u32::from(at(offset)[channel])).sum();
            ((sum + 4) / 9) as u8
        })
    });
    launch!([width, height], [8, 8]; input(&image).image(width), output(blurred.as_flattened()).image(width))
}
