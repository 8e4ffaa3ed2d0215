//! The types of OpenCL C that the kernels use.

use std::fmt::{self, Display, Formatter};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Signed,
    Unsigned,
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Global,
    Constant,
    Local,
    Private,
    Generic,
}

/// A scalar, a vector, or a pointer to a scalar.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub class: Class,
    pub bits: u8,
    pub lanes: u8,
    /// For a pointer, the address space of the scalar that the other fields describe.
    pub pointer: Option<Space>,
}

impl Type {
    pub const INT: Self = Self::scalar(Class::Signed, 32);
    pub const UINT: Self = Self::scalar(Class::Unsigned, 32);
    pub const LONG: Self = Self::scalar(Class::Signed, 64);
    pub const ULONG: Self = Self::scalar(Class::Unsigned, 64);
    pub const HALF: Self = Self::scalar(Class::Float, 16);
    pub const FLOAT: Self = Self::scalar(Class::Float, 32);

    pub const fn scalar(class: Class, bits: u8) -> Self {
        Self { class, bits, lanes: 1, pointer: None }
    }

    pub fn with_lanes(self, lanes: u8) -> Self {
        Self { lanes, ..self }
    }

    pub fn with_class(self, class: Class) -> Self {
        Self { class, ..self }
    }

    pub fn pointer_in(self, space: Space) -> Self {
        Self { pointer: Some(space), ..self }
    }

    pub fn pointee(self) -> Self {
        Self { pointer: None, ..self }
    }

    pub fn is_pointer(self) -> bool {
        self.pointer.is_some()
    }

    pub fn is_float(self) -> bool {
        self.class == Class::Float && !self.is_pointer()
    }

    /// The bytes of one lane.
    pub fn bytes(self) -> usize {
        usize::from(self.bits / 8)
    }

    /// The type of a comparison of two values of this type.
    pub fn truth(self) -> Self {
        if self.lanes == 1 { Self::INT } else { self.with_class(Class::Signed) }
    }

    /// The name of this type with qualifiers, which follow the star of a pointer.
    pub fn qualified(self, qualifiers: impl Display) -> String {
        match self.is_pointer() {
            true => format!("{self}{qualifiers}"),
            false => format!("{qualifiers} {self}"),
        }
    }

    /// Lanes as they lie in memory.
    pub fn encode(self, lanes: &[u64]) -> Vec<u8> {
        lanes.iter().flat_map(|lane| lane.to_le_bytes().into_iter().take(self.bytes())).collect()
    }

    pub fn decode(self, bytes: &[u8]) -> Vec<u64> {
        let lane = |bytes: &[u8]| bytes.iter().rfold(0, |lane, &byte| lane << 8 | u64::from(byte));
        bytes.chunks(self.bytes()).map(lane).collect()
    }
}

impl Display for Space {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(["global", "constant", "local", "private", "generic"][*self as usize])
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        if let Some(space) = self.pointer {
            return write!(f, "{space} {} *", self.pointee());
        }
        let size = self.bytes().ilog2() as usize;
        let integer = ["char", "short", "int", "long"][size];
        match self.class {
            Class::Signed => f.write_str(integer),
            Class::Unsigned => write!(f, "u{integer}"),
            Class::Float => f.write_str(["half", "float", "double"][size - 1]),
        }?;
        if self.lanes == 1 { Ok(()) } else { write!(f, "{}", self.lanes) }
    }
}
