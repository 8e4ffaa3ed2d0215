//! One launch with its data and its expected results, in the form that a device's process gets.

use anyhow::{Result, bail};
use bytemuck::{Pod, cast_slice};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

#[derive(Serialize, Deserialize)]
pub struct Job {
    pub source: String,
    pub kernel: String,
    pub launch: Launch,
}

#[derive(Serialize, Deserialize)]
pub struct Launch {
    pub global: Vec<usize>,
    /// Empty when the device chooses.
    pub local: Vec<usize>,
    pub arguments: Vec<Argument>,
}

impl Launch {
    /// Rounds the range up to whole groups.
    pub fn new(items: &[usize], local: &[usize], arguments: Vec<Argument>) -> Self {
        let whole =
            |(axis, size): (usize, &usize)| size.next_multiple_of(*local.get(axis).unwrap_or(&1));
        Self {
            global: items.iter().enumerate().map(whole).collect(),
            local: local.to_vec(),
            arguments,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub enum Argument {
    Scalar(Vec<u8>),
    /// Local memory of this many bytes.
    Local(usize),
    Memory(Memory),
}

/// A size or a count becomes an `int` or a `uint`.
impl From<usize> for Argument {
    fn from(value: usize) -> Self {
        Self::Scalar(i32::try_from(value).expect("a size fits an int").to_ne_bytes().into())
    }
}

impl From<f32> for Argument {
    fn from(value: f32) -> Self {
        Self::Scalar(value.to_ne_bytes().into())
    }
}

impl From<f64> for Argument {
    fn from(value: f64) -> Self {
        Self::Scalar(value.to_ne_bytes().into())
    }
}

impl From<Memory> for Argument {
    fn from(memory: Memory) -> Self {
        Self::Memory(memory)
    }
}

/// A buffer, or an image of four normalised bytes for each pixel.
#[derive(Default, Serialize, Deserialize)]
pub struct Memory {
    /// What the kernel reads. With none, it must write all of the memory.
    pub initial: Option<ByteBuf>,
    pub image_width: Option<usize>,
    expected: Option<ByteBuf>,
    format: Format,
    /// Relative to the expected value, or absolute where that is below one.
    tolerance: f64,
    /// The share of elements that may differ.
    outliers: f64,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub enum Format {
    #[default]
    U8,
    U32,
    U64,
    F32,
    F64,
}

pub trait Element: Pod {
    const FORMAT: Format;
    const TOLERANCE: f64;
}

macro_rules! elements {
    ($($type:ty: $format:ident, $tolerance:expr;)*) => {$(
        impl Element for $type {
            const FORMAT: Format = Format::$format;
            const TOLERANCE: f64 = $tolerance;
        }
    )*};
}

elements! {
    u8: U8, 0.0;
    u32: U32, 0.0;
    u64: U64, 0.0;
    f32: F32, 1e-4;
    f64: F64, 1e-12;
}

pub fn input<T: Pod>(values: &[T]) -> Memory {
    Memory::default().starting_as(values)
}

pub fn output<T: Element>(expected: &[T]) -> Memory {
    let expected = Some(ByteBuf::from(cast_slice(expected)));
    Memory { expected, format: T::FORMAT, tolerance: T::TOLERANCE, ..Memory::default() }
}

impl Memory {
    pub fn starting_as<T: Pod>(self, values: &[T]) -> Self {
        Self { initial: Some(ByteBuf::from(cast_slice(values))), ..self }
    }

    pub fn image(self, width: usize) -> Self {
        Self { image_width: Some(width), ..self }
    }

    pub fn within(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    pub fn but_for(self, outliers: f64) -> Self {
        Self { outliers, ..self }
    }

    pub fn is_output(&self) -> bool {
        self.expected.is_some()
    }

    pub fn size(&self) -> usize {
        self.initial.as_ref().or(self.expected.as_ref()).map_or(0, |bytes| bytes.len())
    }

    /// Compares what a launch left with what is expected.
    pub fn check(&self, found: &[u8]) -> Result<()> {
        let close = |found: f64, expected: f64| {
            (found - expected).abs() <= self.tolerance * expected.abs().max(1.0)
        };
        match self.format {
            Format::U8 => self.compare(found, |a: u8, b| a == b),
            Format::U32 => self.compare(found, |a: u32, b| a == b),
            Format::U64 => self.compare(found, |a: u64, b| a == b),
            Format::F32 => self.compare(found, |a: f32, b| close(a.into(), b.into())),
            Format::F64 => self.compare(found, close),
        }
    }

    fn compare<T: Pod + std::fmt::Display>(
        &self,
        found: &[u8],
        agree: impl Fn(T, T) -> bool,
    ) -> Result<()> {
        let Some(expected) = &self.expected else { return Ok(()) };
        let values =
            |bytes| <[u8]>::chunks(bytes, size_of::<T>()).map(bytemuck::pod_read_unaligned::<T>);
        let total = expected.len() / size_of::<T>();
        let mut wrong =
            values(found).zip(values(expected)).enumerate().filter(|&(_, (a, b))| !agree(a, b));
        let Some((index, (found, expected))) = wrong.next() else { return Ok(()) };
        let count = 1 + wrong.count();
        if count as f64 > self.outliers * total as f64 {
            bail!(
                "{count} of {total} elements are wrong; element {index} is {found}, not {expected}"
            );
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_check_takes_rounding_errors_but_no_wrong_value_and_no_nan() {
        let check = |found: [f32; 2]| output(&[0.0f32, 1000.0]).check(cast_slice(&found));
        assert!(check([1e-5, 1000.01]).is_ok());
        assert!(check([f32::NAN, 1000.0]).is_err());
        let message = check([0.0, 1001.0]).unwrap_err().to_string();
        assert_eq!(message, "1 of 2 elements are wrong; element 1 is 1001, not 1000");
    }

    #[test]
    fn outliers_pass_only_up_to_their_share() {
        let memory = output(&[0u8; 4]).but_for(0.25);
        assert!(memory.check(&[0, 1, 0, 0]).is_ok());
        assert!(memory.check(&[0, 1, 1, 0]).is_err());
    }
}
