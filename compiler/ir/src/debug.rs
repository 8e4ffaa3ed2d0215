//! What a debugger is told about a program's source: its functions, variables and types.
//!
//! It is a side table, so function bodies are the same with and without it. It describes them as
//! the front end made them, and the first pass of a kernel takes it away. Program binaries hold it
//! as JSON, so the names and meanings here never change. Nothing verifies it: an index that leads
//! nowhere stands for something unknown.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::{Function, Location, Name, Op, Value};

/// An index into [`DebugInfo::types`]. `None` is `void`.
pub type TypeIndex = Option<u32>;

/// An empty table is valid, and leaves a debugger with symbols and source locations.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DebugInfo {
    pub types: Vec<SourceType>,
    /// By the names of the module's functions.
    pub functions: BTreeMap<Name, SourceFunction>,
    /// Those at program scope.
    pub variables: Vec<SourceVariable>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SourceType {
    /// A typedef with no name stands for its base.
    pub name: String,
    /// It may be 0 where it follows from the form and the base.
    pub bytes: u64,
    /// The type that this one points to, qualifies, renames or has as its elements.
    pub base: TypeIndex,
    pub form: Form,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    Bool,
    Signed,
    Unsigned,
    Float,
    Pointer,
    Reference,
    Const,
    Volatile,
    Typedef,
    /// The length of each dimension, outermost first.
    Array(Vec<u64>),
    Vector(u64),
    Struct(Vec<Member>),
    Union(Vec<Member>),
    Enum(Vec<(String, i64)>),
    /// A type whose contents are not known, such as an image.
    Opaque,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Member {
    pub name: String,
    pub ty: TypeIndex,
    pub offset_bits: u64,
    /// The width, if it is a bit-field.
    pub bits: Option<u64>,
    pub is_base_class: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SourceFunction {
    pub name: String,
    pub location: Location,
    pub result: TypeIndex,
    /// The arguments come first, in their order.
    pub variables: Vec<SourceVariable>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SourceVariable {
    pub name: String,
    pub ty: TypeIndex,
    pub is_argument: bool,
    /// The first and the last location of the block that declares it, unless that is the function.
    pub scope: Option<[Location; 2]>,
    pub home: Home,
}

/// The memory that holds a variable.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Home {
    /// The function's slot with this index.
    Slot(u32),
    /// What the pointer in that slot points to. Clang returns and passes some structs so.
    Indirect(u32),
    /// What the function's parameter at this position points to.
    Parameter(u32),
    /// A variable of the module.
    Variable(Name),
}

impl Home {
    /// What each parameter of a function, and each address of a slot, points to.
    pub fn of_values(function: &Function) -> FxHashMap<Value, Self> {
        let slots = function.insts().filter_map(|inst| match inst.op {
            Op::SlotAddress(slot) => Some((inst.result(), Self::Slot(slot.as_u32()))),
            _ => None,
        });
        slots.chain(function.params().iter().copied().zip((0..).map(Self::Parameter))).collect()
    }

    /// What a pointer that is kept here points to, if that can be said.
    pub fn pointee(&self) -> Option<Self> {
        if let Self::Slot(index) = *self { Some(Self::Indirect(index)) } else { None }
    }
}

impl DebugInfo {
    fn all_variables(&mut self) -> impl Iterator<Item = &mut SourceVariable> {
        let own = self.functions.values_mut().flat_map(|function| &mut function.variables);
        own.chain(&mut self.variables)
    }

    /// Follows a linker that gives symbols other names, and files other indices.
    pub fn rewrite(&mut self, rename: impl Fn(&mut Name), relocate: impl Fn(&mut Location)) {
        for (mut name, mut function) in std::mem::take(&mut self.functions) {
            rename(&mut name);
            relocate(&mut function.location);
            self.functions.insert(name, function);
        }
        for variable in self.all_variables() {
            variable.scope.iter_mut().flatten().for_each(&relocate);
            if let Home::Variable(name) = &mut variable.home {
                rename(name);
            }
        }
    }

    /// Adds the table of another module.
    pub fn append(&mut self, mut other: Self) {
        let first = self.types.len() as u32;
        let shift = |ty: &mut TypeIndex| *ty = ty.and_then(|index| index.checked_add(first));
        for ty in &mut other.types {
            shift(&mut ty.base);
            if let Form::Struct(members) | Form::Union(members) = &mut ty.form {
                members.iter_mut().for_each(|member| shift(&mut member.ty));
            }
        }
        other.functions.values_mut().for_each(|function| shift(&mut function.result));
        other.all_variables().for_each(|variable| shift(&mut variable.ty));
        self.types.append(&mut other.types);
        self.functions.append(&mut other.functions);
        self.variables.append(&mut other.variables);
    }
}
