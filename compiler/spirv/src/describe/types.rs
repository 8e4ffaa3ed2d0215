//! The types of the source that variables refer to.

use ferrocl_ir::debug::{Form, Member, SourceType, TypeIndex};
use rustc_hash::FxHashMap;

use super::entries::{Entries, Entry, Kind};
use crate::binary::Id;

/// Flags of types and members.
const DECLARED_ONLY: u32 = 1 << 4;
const STATIC: u32 = 1 << 9;
const REFERENCE: u32 = 0b11 << 11;
const BIT_FIELD: u32 = 1 << 19;

/// The tag of a composite type that is a union.
const UNION: u32 = 2;

/// Gives each type an index when it is first mentioned.
pub struct Types<'a> {
    entries: &'a Entries<'a>,
    indices: FxHashMap<Id, u32>,
    mentioned: Vec<Entry<'a>>,
}

impl<'a> Types<'a> {
    pub fn new(entries: &'a Entries<'a>) -> Self {
        Self { entries, indices: FxHashMap::default(), mentioned: Vec::new() }
    }

    pub fn index(&mut self, id: Id) -> TypeIndex {
        let entry = self.entries.get(id)?;
        Some(*self.indices.entry(id).or_insert_with(|| {
            self.mentioned.push(entry);
            self.mentioned.len() as u32 - 1
        }))
    }

    pub fn finish(mut self) -> Vec<SourceType> {
        let mut types = Vec::new();
        // Describing a type may mention others.
        while let Some(&entry) = self.mentioned.get(types.len()) {
            types.push(self.describe(entry));
        }
        types
    }

    fn describe(&mut self, entry: Entry) -> SourceType {
        let entries = self.entries;
        let has = |flags: u32, flag: u32| entries.literal(flags) & flag != 0;
        // No instruction has the id 0, which so stands for an operand that is absent.
        let (name, size, base, form) = match entry {
            (Kind::Basic, &[name, size, encoding, ..]) => {
                let form = match entries.literal(encoding) {
                    2 => Form::Bool,
                    3 => Form::Float,
                    4 | 5 => Form::Signed,
                    _ => Form::Unsigned,
                };
                (name, size, 0, form)
            }
            (Kind::Pointer, &[base, _, flags, ..]) => {
                (0, 0, base, if has(flags, REFERENCE) { Form::Reference } else { Form::Pointer })
            }
            (Kind::Qualifier, &[base, qualifier, ..]) => match entries.literal(qualifier) {
                0 => (0, 0, base, Form::Const),
                1 => (0, 0, base, Form::Volatile),
                _ => (0, 0, base, Form::Typedef),
            },
            (Kind::Array, &[base, ref lengths @ ..]) => {
                (0, 0, base, Form::Array(self.lengths(lengths)))
            }
            (Kind::Vector, &[base, lanes, ..]) => {
                (0, 0, base, Form::Vector(entries.literal(lanes).into()))
            }
            (Kind::Typedef, &[name, base, ..]) => (name, 0, base, Form::Typedef),
            (Kind::Template, &[base, ..]) => (0, 0, base, Form::Typedef),
            (Kind::Enum, &[name, base, _, _, _, _, size, _, ref values @ ..]) => {
                let value = |&[value, name]: &[u32; 2]| {
                    (entries.string(name), entries.constant(value) as i64)
                };
                (name, size, base, Form::Enum(values.as_chunks().0.iter().map(value).collect()))
            }
            (Kind::Composite, &[name, tag, _, _, _, _, _, size, flags, ref members @ ..]) => {
                let members =
                    members.iter().filter_map(|&id| self.member(entries.get(id)?)).collect();
                match entries.literal(tag) {
                    _ if has(flags, DECLARED_ONLY) => (name, 0, 0, Form::Opaque),
                    UNION => (name, size, 0, Form::Union(members)),
                    _ => (name, size, 0, Form::Struct(members)),
                }
            }
            _ => (0, 0, 0, Form::Opaque),
        };
        let bytes = entries.constant(size) / 8;
        SourceType { name: entries.string(name), bytes, base: self.index(base), form }
    }

    /// The LLVM translator follows the lengths with their lower bounds, which are zero.
    fn lengths(&self, operands: &[u32]) -> Vec<u64> {
        let length = |&id: &Id| match self.entries.get(id) {
            Some((Kind::Subrange, &[_, _, count, ..])) => self.entries.constant(count),
            _ => self.entries.constant(id),
        };
        let lengths = operands.iter().map(length).enumerate();
        lengths.filter(|&(position, length)| position == 0 || length != 0).map(|it| it.1).collect()
    }

    fn member(&mut self, entry: Entry) -> Option<Member> {
        let (entries, owner) = (self.entries, usize::from(!self.entries.is_non_semantic));
        let (name, ty, rest) = match entry {
            (Kind::Member, operands @ &[name, ty, ..]) => (name, ty, operands.get(5 + owner..)?),
            (Kind::Inheritance, operands) => (0, *operands.get(owner)?, &operands[owner + 1..]),
            _ => return None,
        };
        let &[offset, size, flags] = rest.first_chunk()?;
        let (offset_bits, bits, flags) =
            (entries.constant(offset), entries.constant(size), entries.literal(flags));
        (flags & STATIC == 0).then(|| Member {
            name: entries.string(name),
            ty: self.index(ty),
            offset_bits,
            bits: (flags & BIT_FIELD != 0 || !(offset_bits | bits).is_multiple_of(8))
                .then_some(bits),
            is_base_class: entry.0 == Kind::Inheritance,
        })
    }
}
