//! The kernel suite. Each class is an OpenCL C file, written as for a GPU, beside a Rust file that
//! holds each kernel's data, range and host reference.

use std::cell::Cell;

use crate::job::{Argument, Job, Launch, input, output};

pub struct Case {
    pub class: &'static str,
    pub kernel: &'static str,
    source: &'static str,
    launch: fn() -> Launch,
}

thread_local!(static IS_REDUCED: Cell<bool> = const { Cell::new(false) });

/// The number of elements of a problem in one dimension.
fn length(full: usize) -> usize {
    if IS_REDUCED.get() { (full / 64).next_multiple_of(512) } else { full }
}

/// One side of a problem in more dimensions.
fn side(full: usize) -> usize {
    if IS_REDUCED.get() { (full / 8).next_multiple_of(16) } else { full }
}

impl Case {
    /// Makes the data and computes the reference.
    pub fn job(&self) -> Job {
        self.sized(false)
    }

    /// A job with about a 64th of the work, which an interpreter can finish.
    pub fn reduced_job(&self) -> Job {
        self.sized(true)
    }

    fn sized(&self, is_reduced: bool) -> Job {
        IS_REDUCED.set(is_reduced);
        fastrand::seed(1);
        Job { source: self.source.into(), kernel: self.kernel.into(), launch: (self.launch)() }
    }
}

/// The cases whose name or class contains one of the filters; with no filter, all.
pub fn select(filters: &[String]) -> anyhow::Result<Vec<&'static Case>> {
    let wanted = |case: &&Case| {
        let matches = |filter: &String| case.kernel.contains(filter) || case.class.contains(filter);
        filters.is_empty() || filters.iter().any(matches)
    };
    let cases: Vec<&Case> = CASES.iter().filter(wanted).collect();
    anyhow::ensure!(!cases.is_empty(), "no kernel matches");
    Ok(cases)
}

macro_rules! cases {
    ($($class:ident: $($kernel:ident)*;)*) => {
        $(mod $class;)*
        pub const CASES: &[Case] = &[$($(Case {
            class: stringify!($class),
            kernel: stringify!($kernel),
            source: include_str!(concat!(stringify!($class), ".cl")),
            launch: $class::$kernel,
        },)*)*];
    };
}

/// `launch!(global, local; arguments)`. An empty local size leaves the choice to the device.
macro_rules! launch {
    ($global:expr, $local:expr; $($argument:expr),* $(,)?) => {
        Launch::new(&$global, &$local, vec![$(Argument::from($argument)),*])
    };
}

cases! {
    streaming: saxpy triad_float4 interleave grid_stride_axpy grid_stride_dot scale_volume;
    groups: reduce_tree reduce_interleaved scan_doubling scan_sweeps bitonic_sort path_rows;
    dense: matmul_plain matmul_tiled matmul_in_place matvec_rows matvec_columns rank_update
        transpose_plain transpose_tiled nearest_centre;
    stencils: jacobi diffuse_3d convolve heat_tiled;
    pixels: sobel median luma block_match block_dct look_up;
    images: image_rotate image_blur;
    particles: nbody nbody_tiled lennard_jones bounce trace_spheres;
    divergent: mandelbrot collatz tree_walk insertion_sort;
    math: black_scholes black_scholes_double fourier_sum oscillator_double great_circle tone_map;
    transforms: fft_pass fft_local;
    integers: murmur split_mix sha1_block crc32 table_cipher;
    irregular: sparse_rows sparse_columns frontier binary_search find_text;
    atomics: histogram_local histogram_global count_inside;
}

fn table<T>(count: usize, element: impl FnMut(usize) -> T) -> Vec<T> {
    (0..count).map(element).collect()
}

/// A row-major table of `element(x, y)`.
fn grid<T>(width: usize, height: usize, mut element: impl FnMut(usize, usize) -> T) -> Vec<T> {
    table(width * height, |i| element(i % width, i / width))
}

fn floats(count: usize, low: f32, high: f32) -> Vec<f32> {
    table(count, |_| low + (high - low) * fastrand::f32())
}

fn doubles(count: usize, low: f64, high: f64) -> Vec<f64> {
    table(count, |_| low + (high - low) * fastrand::f64())
}

fn integers(count: usize, limit: usize) -> Vec<u32> {
    table(count, |_| fastrand::u32(..limit as u32))
}

fn bytes(count: usize) -> Vec<u8> {
    let mut bytes = vec![0; count];
    fastrand::fill(&mut bytes);
    bytes
}

/// The index `step` places from `index`, held inside `0..size`.
fn clamped(index: usize, step: isize, size: usize) -> usize {
    index.saturating_add_signed(step).min(size - 1)
}

/// The offsets of a square neighbourhood, row by row.
fn window(radius: isize) -> impl Iterator<Item = (isize, isize)> {
    (-radius..=radius).flat_map(move |dy| (-radius..=radius).map(move |dx| (dx, dy)))
}

/// Reads a row-major table at offsets from `(x, y)`, clamped to its edges.
fn neighbours<T: Copy>(
    values: &[T],
    width: usize,
    x: usize,
    y: usize,
) -> impl Fn((isize, isize)) -> T {
    let height = values.len() / width;
    move |(dx, dy)| values[clamped(y, dy, height) * width + clamped(x, dx, width)]
}
