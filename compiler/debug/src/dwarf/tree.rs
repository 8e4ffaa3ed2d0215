//! The tree of DWARF's entries, and the entries for types.

use ferrocl_ir::debug::{Form, Member, SourceType, TypeIndex};
use gimli::write::{AttributeValue, Unit, UnitEntryId};
use gimli::{DwAt, DwTag, constants as dw};
use rustc_hash::FxHashMap;

/// A compilation unit that has only the types that something refers to.
pub struct Tree<'a> {
    pub unit: &'a mut Unit,
    types: &'a [SourceType],
    entries: FxHashMap<u32, UnitEntryId>,
    /// The types whose entries are still empty.
    pending: Vec<(&'a SourceType, UnitEntryId)>,
}

/// DWARF's strings end at a NUL.
pub fn text(text: &str) -> Vec<u8> {
    text.replace('\0', "").into_bytes()
}

fn tag(form: &Form) -> DwTag {
    match form {
        Form::Bool | Form::Signed | Form::Unsigned | Form::Float => dw::DW_TAG_base_type,
        Form::Pointer => dw::DW_TAG_pointer_type,
        Form::Reference => dw::DW_TAG_reference_type,
        Form::Const => dw::DW_TAG_const_type,
        Form::Volatile => dw::DW_TAG_volatile_type,
        Form::Typedef => dw::DW_TAG_typedef,
        Form::Array(_) | Form::Vector(_) => dw::DW_TAG_array_type,
        Form::Struct(_) | Form::Opaque => dw::DW_TAG_structure_type,
        Form::Union(_) => dw::DW_TAG_union_type,
        Form::Enum(_) => dw::DW_TAG_enumeration_type,
    }
}

impl<'a> Tree<'a> {
    pub fn new(unit: &'a mut Unit, types: &'a [SourceType]) -> Self {
        Self { unit, types, entries: FxHashMap::default(), pending: Vec::new() }
    }

    /// Adds an entry, which has a name unless that is empty.
    pub fn add(&mut self, parent: UnitEntryId, tag: DwTag, name: &str) -> UnitEntryId {
        let entry = self.unit.add(parent, tag);
        if !name.is_empty() {
            self.set(entry, dw::DW_AT_name, AttributeValue::String(text(name)));
        }
        entry
    }

    pub fn set(&mut self, entry: UnitEntryId, attribute: DwAt, value: AttributeValue) {
        self.unit.get_mut(entry).set(attribute, value);
    }

    pub fn set_number(&mut self, entry: UnitEntryId, attribute: DwAt, number: u64) {
        self.set(entry, attribute, AttributeValue::Udata(number));
    }

    pub fn set_flag(&mut self, entry: UnitEntryId, attribute: DwAt) {
        self.set(entry, attribute, AttributeValue::Flag(true));
    }

    pub fn set_type(&mut self, entry: UnitEntryId, ty: TypeIndex) {
        let found = |index: TypeIndex| Some((index?, self.types.get(index? as usize)?));
        let is_alias = |ty: &SourceType| ty.form == Form::Typedef && ty.name.is_empty();
        let chain = std::iter::successors(found(ty), |(_, ty)| found(ty.base));
        // A damaged table may have a cycle.
        let Some((index, ty)) = chain.take(self.types.len()).find(|(_, ty)| !is_alias(ty)) else {
            return;
        };
        let target = self.entries.get(&index).copied().unwrap_or_else(|| {
            let target = self.add(self.unit.root(), tag(&ty.form), &ty.name);
            self.entries.insert(index, target);
            self.pending.push((ty, target));
            target
        });
        self.set(entry, dw::DW_AT_type, AttributeValue::UnitRef(target));
    }

    /// Fills in the types that have been referred to.
    pub fn finish(mut self) {
        while let Some((ty, entry)) = self.pending.pop() {
            self.set_type(entry, ty.base);
            self.describe(entry, ty.bytes, &ty.form);
        }
    }

    /// Gives the entry of a type all but its base.
    pub fn describe(&mut self, entry: UnitEntryId, bytes: u64, form: &Form) {
        let encoding = match form {
            Form::Bool => Some(dw::DW_ATE_boolean),
            Form::Signed if bytes == 1 => Some(dw::DW_ATE_signed_char),
            Form::Unsigned if bytes == 1 => Some(dw::DW_ATE_unsigned_char),
            Form::Signed => Some(dw::DW_ATE_signed),
            Form::Unsigned => Some(dw::DW_ATE_unsigned),
            Form::Float => Some(dw::DW_ATE_float),
            _ => None,
        };
        if let Some(encoding) = encoding {
            self.set(entry, dw::DW_AT_encoding, AttributeValue::Encoding(encoding));
        }
        match form {
            Form::Pointer | Form::Reference | Form::Const | Form::Volatile | Form::Typedef => {
                return;
            }
            Form::Opaque => return self.set_flag(entry, dw::DW_AT_declaration),
            Form::Array(lengths) => {
                return lengths.iter().for_each(|&it| self.dimension(entry, it));
            }
            Form::Vector(lanes) => {
                self.set_flag(entry, dw::DW_AT_GNU_vector);
                self.dimension(entry, *lanes);
                if bytes == 0 {
                    return;
                }
            }
            Form::Struct(members) | Form::Union(members) => {
                members.iter().for_each(|member| self.member(entry, member));
            }
            Form::Enum(values) => {
                for (name, value) in values {
                    let own = self.add(entry, dw::DW_TAG_enumerator, name);
                    self.set(own, dw::DW_AT_const_value, AttributeValue::Sdata(*value));
                }
            }
            Form::Bool | Form::Signed | Form::Unsigned | Form::Float => {}
        }
        self.set_number(entry, dw::DW_AT_byte_size, bytes);
    }

    fn dimension(&mut self, array: UnitEntryId, length: u64) {
        let range = self.add(array, dw::DW_TAG_subrange_type, "");
        self.set_number(range, dw::DW_AT_count, length);
    }

    fn member(&mut self, parent: UnitEntryId, member: &Member) {
        let tag = if member.is_base_class { dw::DW_TAG_inheritance } else { dw::DW_TAG_member };
        let entry = self.add(parent, tag, &member.name);
        self.set_type(entry, member.ty);
        match member.bits {
            Some(bits) => {
                self.set_number(entry, dw::DW_AT_bit_size, bits);
                self.set_number(entry, dw::DW_AT_data_bit_offset, member.offset_bits);
            }
            None => self.set_number(entry, dw::DW_AT_data_member_location, member.offset_bits / 8),
        }
    }
}
