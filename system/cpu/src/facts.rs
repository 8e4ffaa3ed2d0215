//! The forms in which each architecture states its facts.

use crate::level::Level;

pub(crate) struct Feature {
    /// The name in Rust.
    pub name: &'static str,
    pub is_present: fn() -> bool,
    /// The lowest level that uses it.
    pub level: Level,
    /// Whether a CPU reaches that level without it.
    pub optional: bool,
    pub cranelift: Option<&'static str>,
}

/// A table of features, which Rust's macro of this name detects.
macro_rules! features {
    ($detect:ident: $($name:tt $level:ident $optional:literal $cranelift:expr;)*) => {
        &[$(Feature {
            name: $name,
            is_present: || std::arch::$detect!($name),
            level: Level::$level,
            optional: $optional,
            cranelift: $cranelift,
        }),*]
    };
}
pub(crate) use features;

/// For each kind of masked access that has instructions, the bits in the narrowest lane they take.
#[derive(Clone, Copy, Debug, Default)]
pub struct MaskedAccesses {
    pub contiguous: Option<u32>,
    pub gather: Option<u32>,
    pub scatter: Option<u32>,
}

/// An instruction that takes a register of 32-bit sums and two of bytes, and adds to each sum the
/// products of the four bytes in its place.
#[derive(Clone, Copy, Debug)]
pub struct DotProduct {
    /// The feature that brings it.
    pub(crate) feature: &'static str,
    /// The name of LLVM's intrinsic.
    pub intrinsic: &'static str,
    /// How many types that name is overloaded on, of the sums' and the bytes'.
    pub overloads: usize,
    /// Whether it takes the bytes of each operand as signed.
    pub signs: [bool; 2],
}

/// What the system says about the processor.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Identity {
    pub name: Option<String>,
    pub megahertz: Option<u32>,
    pub cache_bytes: Option<u64>,
}

/// How a relocation reaches its symbol.
#[derive(Clone, Copy)]
pub enum Reference {
    /// Eight bytes hold the address.
    Absolute,
    /// By a distance, within the same code.
    Direct(Patch),
    /// By a jump, which goes by way of another if the symbol is not in the same code.
    Jump(Patch),
    /// By the distance to eight bytes that hold the address.
    Indirect(Patch),
}

/// From four bytes of code, their offset and that of their target, gives the bytes that reach it, if
/// any do. The code starts at a multiple of 4096.
pub type Patch = fn(word: u32, place: i64, target: i64) -> Option<u32>;

/// The [`Patch`] of four bytes that are nothing but a distance.
pub fn distance(_: u32, place: i64, target: i64) -> Option<u32> {
    Some(i32::try_from(target.checked_sub(place)?).ok()? as u32)
}

/// The start of a file of the system, or nothing.
pub(crate) fn read_start(path: &str) -> String {
    use std::io::Read;
    let mut text = String::new();
    _ = std::fs::File::open(path).and_then(|file| file.take(1024).read_to_string(&mut text));
    text
}

/// The first value of a name, in lines such as those of `/proc/cpuinfo`.
pub(crate) fn field<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let mut fields = text.lines().filter_map(|line| line.split_once(':'));
    fields.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim())
}

/// The positive whole number that a text starts with.
pub(crate) fn leading_number(text: &str) -> Option<u32> {
    text.split(|it: char| !it.is_ascii_digit()).next()?.parse().ok().filter(|&number| number > 0)
}

/// An instruction that picks each lane from a pair of registers.
#[derive(Clone, Copy, Debug)]
pub struct Permutation {
    pub(crate) feature: &'static str,
    pub(crate) lane_bits: u32,
    /// LLVM's name for it. It takes the first register, the indices and the second register.
    pub intrinsic: &'static str,
}
