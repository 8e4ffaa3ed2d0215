//! Images: their formats and samplers, and which pixel a coordinate selects.
//!
//! An image is an array of channels, pixel after pixel. The array's type is that of a channel.

use crate::arithmetic::{convert, from_integer, from_real, real};
use crate::types::{Class, Type};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Order {
    R,
    Rg,
    Rgba,
    Bgra,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Addressing {
    None,
    ClampToEdge,
    Clamp,
    Repeat,
    MirroredRepeat,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sampler {
    pub addressing: Addressing,
    pub is_normalised: bool,
    /// The linear filter's last bits are the device's choice.
    pub is_linear: bool,
    /// Whether the host passes it. Otherwise it is a constant in the source.
    pub is_argument: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Usage {
    ReadOnly(Option<Sampler>),
    WriteOnly,
    ReadWrite,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Image {
    pub dimensions: usize,
    pub size: [usize; 3],
    pub order: Order,
    /// Whether unsigned channels stand for floats from 0 to 1. The specification allows an error
    /// in such a float, so a kernel scales what it reads back to a whole number.
    pub is_normalised: bool,
    pub usage: Usage,
}

impl Image {
    /// For each channel in memory, its lane in a colour.
    pub fn lanes(&self) -> &'static [usize] {
        match self.order {
            Order::R => &[0],
            Order::Rg => &[0, 1],
            Order::Rgba => &[0, 1, 2, 3],
            Order::Bgra => &[2, 1, 0, 3],
        }
    }

    pub fn sampler(&self) -> Option<Sampler> {
        if let Usage::ReadOnly(sampler) = self.usage { sampler } else { None }
    }

    /// The type that kernels read and write.
    pub fn colour(&self, channel: Type) -> Type {
        let class = if self.is_normalised { Class::Float } else { channel.class };
        Type::scalar(class, 32).with_lanes(4)
    }

    /// The number that stands for 1.0 in a normalised channel, and otherwise 1.
    pub fn scale(&self, channel: Type) -> u32 {
        if self.is_normalised { (1 << channel.bits) - 1 } else { 1 }
    }

    /// The index of a pixel's first channel, or `Some(None)` for the border colour.
    pub fn locate(&self, ty: Type, coordinates: &[u64]) -> Option<Option<usize>> {
        let addressing = self.sampler().map_or(Addressing::None, |sampler| sampler.addressing);
        let is_normalised = self.sampler().is_some_and(|sampler| sampler.is_normalised);
        let mut pixel = Some(0);
        for (&bits, &size) in coordinates.iter().zip(&self.size).rev() {
            let position = real(Type::FLOAT, convert(ty, Type::FLOAT, false, bits)?) as f32;
            if position.is_nan() || position.abs() > 1e4 {
                return None;
            }
            let position = match addressing {
                Addressing::Repeat => position - position.floor(),
                Addressing::MirroredRepeat => {
                    (position - 2.0 * (0.5 * position).round_ties_even()).abs()
                }
                _ => position,
            };
            let index = (position * if is_normalised { size as f32 } else { 1.0 }).floor() as i64;
            let nearest = index.clamp(0, size as i64 - 1);
            pixel = match addressing {
                Addressing::None if index != nearest => return None,
                Addressing::Clamp if index != nearest => None,
                Addressing::Repeat => pixel.map(|outer| outer * size + index as usize % size),
                _ => pixel.map(|outer| outer * size + nearest as usize),
            };
        }
        Some(pixel.map(|pixel| pixel * self.lanes().len()))
    }

    /// The colour of a pixel's channels.
    pub fn read(&self, channel: Type, channels: &[u64]) -> Option<[u64; 4]> {
        let colour = self.colour(channel);
        let mut lanes = [0, 0, 0, from_integer(colour, self.scale(channel).into())];
        for (&lane, &bits) in self.lanes().iter().zip(channels) {
            lanes[lane] = convert(channel, colour, false, bits)?;
        }
        Some(lanes)
    }

    /// What one lane of a colour is stored as.
    pub fn write(&self, channel: Type, mut bits: u64) -> Option<u64> {
        let colour = self.colour(channel);
        if self.is_normalised {
            let scaled = real(colour, bits) as f32 * self.scale(channel) as f32;
            bits = from_real(colour, scaled.round_ties_even().into());
        }
        convert(colour, channel, true, bits)
    }
}
