//! Transcendental functions in float and double.

use std::f64::consts::FRAC_1_SQRT_2;

use super::*;

const RATE: f64 = 0.02;
const SIGMA: f64 = 0.3;

/// Prices, strikes, years, and the values of the calls.
fn options(n: usize) -> [Vec<f64>; 4] {
    let (price, strike, years) = (doubles(n, 5.0, 30.0), doubles(n, 5.0, 40.0), doubles(n, 0.25, 10.0));
    let normal = |x: f64| 0.5 * libm::erfc(-x * FRAC_1_SQRT_2);
    let call = table(n, |i| {
        let (s, k, t) = (price[i], strike[i], years[i]);
        let spread = SIGMA * t.sqrt();
        let d = ((s / k).ln() + (RATE + 0.5 * SIGMA * SIGMA) * t) / spread;
        s * normal(d) - k * (-RATE * t).exp() * normal(d - spread)
    });
    [price, strike, years, call]
}

pub fn black_scholes() -> Launch {
    let n = length(1_024_000);
    let [price, strike, years, call] = options(n).map(|values| table(n, |i| values[i] as f32));
    launch!([n], [256]; input(&price), input(&strike), input(&years), output(&call), RATE as f32, SIGMA as f32)
}

pub fn black_scholes_double() -> Launch {
    let n = length(256_000);
    let [price, strike, years, call] = options(n);
    launch!([n], [256]; input(&price), input(&strike), input(&years), output(&call), RATE, SIGMA)
}

pub fn fourier_sum() -> Launch {
    let (n, count) = (length(16_384), 200);
    let places = floats(n, -1.0, 1.0);
    let waves = table(count, |_| [8.0 * fastrand::f32(), fastrand::f32()]);
    let sums = table(n, |i| {
        waves.iter().fold([0.0; 2], |[re, im], [frequency, amplitude]| {
            let (sine, cosine) = (std::f32::consts::TAU * frequency * places[i]).sin_cos();
            [re + amplitude * cosine, im + amplitude * sine]
        })
    });
    launch!([n], [256]; input(&places), input(&waves), count, output(sums.as_flattened()))
}

pub fn oscillator_double() -> Launch {
    let (n, decay) = (length(300_000), 0.7f64);
    let times = doubles(n, 0.0, 50.0);
    let height = |t: f64| (1.0 + t).powf(-decay) * (3.0 * t).sin() + t.cos() * t.atan();
    launch!([n], []; input(&times), output(&table(n, |i| height(times[i]))), decay)
}

pub fn great_circle() -> Launch {
    let (n, latitude, longitude) = (length(960_000), 0.7f32, 0.2f32);
    let places = floats(2 * n, -1.2, 1.2);
    let angles = table(n, |i| {
        let (north, east) = (places[2 * i], places[2 * i + 1]);
        let haversine = |angle: f32| (0.5 * angle).sin().powi(2);
        let a = haversine(north - latitude) + latitude.cos() * north.cos() * haversine(east - longitude);
        2.0 * a.sqrt().asin()
    });
    launch!([n], [64]; input(&places), output(&angles), latitude, longitude)
}

pub fn tone_map() -> Launch {
    let (n, exposure, gamma) = (length(1_200_000), 0.8f32, 2.2f32);
    let light = floats(n, 0.0, 4.0);
    let tones = table(n, |i| (exposure * light[i]).tanh().powf(gamma.recip()));
    launch!([n], [256]; input(&light), output(&tones), exposure, gamma, n)
}
