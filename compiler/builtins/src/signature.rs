//! The keys by which built-ins are found.
//!
//! A key is a function's name and the types of its parameters, each followed by a dot:
//! `fract.float4.ptr_float4.`. It leaves out address spaces, qualifiers and image access, so one
//! definition serves every overload that differs in those alone. A pointer to an opaque type
//! counts as that type, which lets the library take an `image2d_t` as a `struct ocl_image2d *`.
//! A function that is not overloaded is its own key. The build script shares this file.

use std::fmt;

use ferrocl_ir::{Scalar, Type};

/// The scalar types: name, Itanium code, and type in the IR.
const SCALARS: [(&str, &str, Scalar); 12] = [
    ("bool", "b", Scalar::Bool),
    ("char", "c", Scalar::I8),
    ("uchar", "h", Scalar::I8),
    ("short", "s", Scalar::I16),
    ("ushort", "t", Scalar::I16),
    ("int", "i", Scalar::I32),
    ("uint", "j", Scalar::I32),
    ("long", "l", Scalar::I64),
    ("ulong", "m", Scalar::I64),
    ("half", "Dh", Scalar::F16),
    ("float", "f", Scalar::F32),
    ("double", "d", Scalar::F64),
];

/// The one function whose meaning depends on which of its pointers is to local memory.
const STRIDED_COPY: &str = "async_work_group_strided_copy";

/// The deepest nesting of pointers and qualifiers that a built-in's parameter could have.
const MAX_DEPTH: u32 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    Value,
    Pointer,
    LocalPointer,
}

const PREFIXES: [(Passing, &str); 3] =
    [(Passing::Pointer, "ptr_"), (Passing::LocalPointer, "local_"), (Passing::Value, "")];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parameter<'a> {
    pub passing: Passing,
    /// A scalar type, or an opaque one such as `image2d`.
    pub base: &'a str,
    pub lanes: u16,
}

impl<'a> Parameter<'a> {
    pub fn value(base: &'a str, lanes: u16) -> Self {
        Self { passing: Passing::Value, base, lanes }
    }

    fn parse(text: &'a str) -> Option<Self> {
        let (passing, text) = PREFIXES
            .iter()
            .find_map(|&(passing, prefix)| Some((passing, text.strip_prefix(prefix)?)))?;
        let (base, lanes) = split_lanes(text)?;
        Some(Self { passing, base, lanes })
    }

    /// The type of the value, or of what the pointer points to, unless it is opaque.
    pub fn data(self) -> Option<Type> {
        let &(.., scalar) = SCALARS.iter().find(|(name, ..)| *name == self.base)?;
        Some(Type::new(scalar, self.lanes))
    }
}

/// Splits the number of lanes, if there is one, off the end of a name such as `float4`.
pub fn split_lanes(text: &str) -> Option<(&str, u16)> {
    let base = text.trim_end_matches(|c: char| c.is_ascii_digit());
    match &text[base.len()..] {
        "" => Some((base, 1)),
        lanes @ ("2" | "3" | "4" | "8" | "16") => Some((base, lanes.parse().ok()?)),
        _ => None,
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature<'a> {
    pub name: &'a str,
    pub parameters: Vec<Parameter<'a>>,
}

impl<'a> Signature<'a> {
    /// Reads the key of an overloaded function.
    pub fn parse(key: &'a str) -> Option<Self> {
        let mut parts = key.strip_suffix('.')?.split('.');
        let name = parts.next()?;
        Some(Self { name, parameters: parts.map(Parameter::parse).collect::<Option<_>>()? })
    }

    /// Reads an Itanium name, as far as OpenCL C's built-ins use the scheme.
    pub fn demangle(symbol: &'a str) -> Option<Self> {
        let mut reader = Demangler { rest: symbol.strip_prefix("_Z")?, seen: Vec::new() };
        let name = reader.name()?;
        let mut parameters = Vec::new();
        while !matches!(reader.rest, "" | "v") {
            let mut parameter = reader.parameter(0)?;
            if parameter.passing == Passing::LocalPointer && name != STRIDED_COPY {
                parameter.passing = Passing::Pointer;
            }
            parameters.push(parameter);
        }
        Some(Self { name, parameters })
    }
}

impl fmt::Display for Signature<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.", self.name)?;
        for &Parameter { passing, base, lanes } in &self.parameters {
            let prefix = PREFIXES.iter().find(|row| row.0 == passing).map_or("", |row| row.1);
            match lanes {
                1 => write!(f, "{prefix}{base}.")?,
                _ => write!(f, "{prefix}{base}{lanes}.")?,
            }
        }
        Ok(())
    }
}

/// The key of a symbol.
pub fn key(symbol: &str) -> String {
    Signature::demangle(symbol).map_or_else(|| symbol.to_owned(), |signature| signature.to_string())
}

struct Demangler<'a> {
    rest: &'a str,
    /// The types that a substitution can refer to.
    seen: Vec<Parameter<'a>>,
}

impl<'a> Demangler<'a> {
    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn has_qualifiers(&self) -> bool {
        self.rest.starts_with(['U', 'r', 'V', 'K'])
    }

    fn number(&mut self) -> Option<usize> {
        let (digits, rest) = self.rest.split_at(self.rest.find(|c: char| !c.is_ascii_digit())?);
        self.rest = rest;
        digits.parse().ok()
    }

    fn name(&mut self) -> Option<&'a str> {
        let length = self.number()?;
        let (name, rest) = self.rest.split_at_checked(length)?;
        self.rest = rest;
        Some(name)
    }

    /// Reads a type. A type in local memory is marked as a local pointer before its `P` is seen.
    fn parameter(&mut self, depth: u32) -> Option<Parameter<'a>> {
        if depth > MAX_DEPTH {
            return None;
        }
        if let Some(&(name, ..)) = SCALARS.iter().find(|(_, code, _)| self.eat(code)) {
            return Some(Parameter::value(name, 1));
        }
        if self.eat("v") {
            return Some(Parameter::value("void", 1));
        }
        if self.eat("S") {
            let (digits, rest) = self.rest.split_once('_')?;
            self.rest = rest;
            let index = match digits {
                "" => 0,
                _ => usize::from(u8::from_str_radix(digits, 36).ok()?) + 1,
            };
            return self.seen.get(index).copied();
        }
        let parameter = if self.eat("Dv") {
            let lanes = self.number()?.try_into().ok()?;
            self.eat("_").then_some(())?;
            Parameter { lanes, ..self.parameter(depth + 1)? }
        } else if self.eat("P") {
            let is_private = !self.has_qualifiers();
            let target = self.parameter(depth + 1)?;
            // The private address space is a qualifier too, though no letters stand for it.
            self.seen.extend(is_private.then_some(target));
            match target {
                opaque if opaque.data().is_none() => Parameter::value(opaque.base, 1),
                local @ Parameter { passing: Passing::LocalPointer, .. } => local,
                target => Parameter { passing: Passing::Pointer, ..target },
            }
        } else if self.eat("U7_Atomic") {
            self.parameter(depth + 1)?
        } else if self.has_qualifiers() {
            let is_local = self.eat("U") && matches!(self.name()?, "AS3" | "CLlocal");
            self.rest = self.rest.trim_start_matches(['r', 'V', 'K']);
            let target = self.parameter(depth + 1)?;
            if is_local { Parameter { passing: Passing::LocalPointer, ..target } } else { target }
        } else {
            let name = self.name()?;
            let name = name.strip_prefix("ocl_").unwrap_or(name);
            let plain = ["_ro", "_wo", "_rw"].iter().find_map(|access| name.strip_suffix(access));
            Parameter::value(plain.unwrap_or(name), 1)
        };
        self.seen.push(parameter);
        Some(parameter)
    }
}
