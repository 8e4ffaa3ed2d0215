//! Particles and rays, on `float3`, `float4` and structs.

use super::*;

type Point = [f32; 4];

/// `a + scale * b` in the first three components.
fn along(a: Point, scale: f32, b: Point) -> Point {
    [a[0] + scale * b[0], a[1] + scale * b[1], a[2] + scale * b[2], 0.0]
}

fn dot(a: Point, b: Point) -> f32 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

fn unit(a: Point) -> Point {
    along([0.0; 4], dot(a, a).sqrt().recip(), a)
}

pub fn nbody() -> Launch {
    let (n, softening) = (side(2048), 0.01f32);
    let bodies = table(n, |_| [fastrand::f32(), fastrand::f32(), fastrand::f32(), 0.01]);
    let forces = table(n, |i| {
        bodies.iter().fold([0.0; 4], |force, &other| {
            let gap = along(other, -1.0, bodies[i]);
            let squared = dot(gap, gap) + softening;
            along(force, other[3] / (squared * squared.sqrt()), gap)
        })
    });
    launch!([n], [256]; input(&bodies), output(forces.as_flattened()), n, softening)
}

pub fn nbody_tiled() -> Launch {
    let mut launch = nbody();
    launch.arguments.push(Argument::Local(256 * 16));
    launch
}

pub fn lennard_jones() -> Launch {
    let (n, count, cutoff) = (length(12_288), 96, 9.0f32);
    // Sixteenths keep the distances exact, so that the cut-off falls the same way everywhere.
    let atoms: Vec<Point> = table(n, |_| [(); 4].map(|()| f32::from(fastrand::u8(..64)) / 16.0));
    let near = grid(n, count, |i, _| ((i + fastrand::usize(1..500)) % n) as u32);
    let forces = table(n, |i| {
        let gaps = (0..count).map(|k| along(atoms[i], -1.0, atoms[near[k * n + i] as usize]));
        gaps.filter(|&gap| dot(gap, gap) < cutoff).fold([0.0; 4], |force, gap| {
            let inverse = (dot(gap, gap) + 1.0).recip();
            along(force, inverse.powi(4) * (2.0 * inverse.powi(3) - 1.0), gap)
        })
    });
    launch!([n], [128]; input(&atoms), input(&near), output(forces.as_flattened()), n, count, cutoff)
}

pub fn bounce() -> Launch {
    let (n, dt) = (length(600_000), 0.01f32);
    let before = floats(7 * n, -1.0, 3.0);
    let step = |&[x, y, z, vx, vy, vz, age]: &[f32; 7]| {
        let vy = if y < 0.0 { -0.8 * vy } else { vy } - 9.8 * dt;
        [x + vx * dt, y.abs() + vy * dt, z + vz * dt, vx, vy, vz, age + dt]
    };
    let after: Vec<f32> = before.as_chunks().0.iter().flat_map(step).collect();
    launch!([n], [256]; output(&after).starting_as(&before), dt, n)
}

pub fn trace_spheres() -> Launch {
    let (width, height, count) = (side(400), side(304), 32);
    let spread = |size: f32| size * (fastrand::f32() - 0.5);
    let spheres = table(count, |_| [spread(9.0), spread(7.0), 10.0 + spread(4.0), 0.6 + spread(0.5)]);
    let shades = grid(width, height, |x, y| {
        let ray = unit([x as f32 - (width / 2) as f32, y as f32 - (height / 2) as f32, width as f32, 0.0]);
        let hits = spheres.iter().filter_map(|&sphere| {
            let reach = dot(sphere, ray);
            let inside = reach * reach - dot(sphere, sphere) + sphere[3] * sphere[3];
            (inside >= 0.0).then(|| (reach - inside.sqrt(), sphere))
        });
        hits.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(0.0, |(distance, sphere)| {
            0.1 + dot(unit(along(sphere, -distance, ray)), [0.0, -0.6, 0.8, 0.0]).max(0.0)
        })
    });
    // Rounding decides whether a grazing ray hits.
    let result = output(&shades).within(2e-3).but_for(3e-4);
    launch!([width, height], [8, 8]; input(&spheres), count, result)
}
