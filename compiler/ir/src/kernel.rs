//! What the host API knows about a kernel and its arguments.

use serde::{Deserialize, Serialize};

use crate::{Name, Space};

/// A kernel. The function of the same name has one parameter for each argument, and no result.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Kernel {
    pub name: Name,
    pub arguments: Vec<Argument>,
    pub required_group_size: Option<[u32; 3]>,
    pub required_sub_group_size: Option<u32>,
    /// How many sub-groups a work-group must have.
    pub required_sub_groups: Option<u32>,
    /// Whether the local size must divide the global size.
    pub uniform_groups: bool,
    /// The answer to `CL_KERNEL_ATTRIBUTES`.
    pub attributes: String,
}

impl Kernel {
    /// The local size of a launch that gives none, if the kernel has requirements on it.
    pub fn default_group_size(&self, sub_group_size: u32) -> Option<[u64; 3]> {
        let row = |count| [u64::from(count) * u64::from(sub_group_size), 1, 1];
        let required = self.required_group_size.map(|size| size.map(u64::from));
        required.or(self.required_sub_groups.map(row))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Argument {
    pub name: String,
    pub type_name: String,
    /// The image type that `type_name` stands for, if that is a typedef's name.
    pub aliased_type: Option<String>,
    pub kind: ArgumentKind,
    pub access: AccessQualifier,
    pub qualifiers: TypeQualifiers,
    /// For a pointer, the offset of the last byte that its memory may have.
    pub max_byte_offset: Option<u64>,
}

/// What the host passes for an argument. The parameter is a `Ptr` for every kind but `Value`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ArgumentKind {
    /// A scalar or vector of this size in OpenCL C, where three lanes are as large as four.
    Value {
        size: u32,
    },
    /// A struct or union. The parameter points to bytes that all work-items share and none writes.
    Aggregate {
        size: u32,
        align: u32,
    },
    /// A pointer to global, constant or local memory.
    Pointer(Space),
    Image,
    /// The parameter's bits are a `CLK_*` sampler value.
    Sampler,
    Pipe,
    Queue,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum AccessQualifier {
    #[default]
    None,
    ReadOnly,
    WriteOnly,
    ReadWrite,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TypeQualifiers {
    pub is_const: bool,
    pub is_restrict: bool,
    pub is_volatile: bool,
}
