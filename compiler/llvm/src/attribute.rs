//! Attributes of functions, parameters and calls.

use llvm_sys::core::*;
use llvm_sys::prelude::LLVMAttributeRef;
use llvm_sys::{LLVMAttributeFunctionIndex, LLVMOpcode};

use crate::handle::{Ty, Val, copy_text};

/// The attributes that can be set. Those of LLVM's that hold a type or a range are left out, as
/// LLVM would misread one that is made from a number.
#[derive(Clone, Copy)]
pub enum Attribute<'text> {
    Align(u32),
    AlignStack(u32),
    AlwaysInline,
    Cold,
    Convergent,
    Dereferenceable(u64),
    /// The function reads and writes only memory that the program cannot reach.
    HiddenMemory,
    NoAlias,
    NoMemory,
    NoSync,
    NoUnwind,
    NullPointerIsValid,
    OptimiseNone,
    ReadOnly,
    Speculatable,
    Text(&'text str, &'text str),
    /// Unwind tables that hold at every instruction.
    UnwindTables,
    WillReturn,
    ZeroExtend,
}

fn kind(name: &str) -> u32 {
    llvm!(LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()))
}

fn present(attribute: LLVMAttributeRef) -> Option<LLVMAttributeRef> {
    (!attribute.is_null()).then_some(attribute)
}

/// # Safety
/// The attribute is live.
unsafe fn number(attribute: LLVMAttributeRef) -> u64 {
    llvm!(if LLVMIsEnumAttribute(attribute) != 0 {
        LLVMGetEnumAttributeValue(attribute)
    } else {
        0
    })
}

impl Attribute<'_> {
    /// Makes the attribute in the context of a value.
    fn create(self, owner: Val) -> LLVMAttributeRef {
        let context = llvm!(LLVMGetTypeContext(owner.ty().raw()));
        let alignment = |bytes: u32| {
            assert!(bytes.is_power_of_two(), "{bytes} is no alignment");
            bytes.into()
        };
        let (name, number) = match self {
            Self::Align(bytes) => ("align", alignment(bytes)),
            Self::AlignStack(bytes) => ("alignstack", alignment(bytes)),
            Self::AlwaysInline => ("alwaysinline", 0),
            Self::Cold => ("cold", 0),
            Self::Convergent => ("convergent", 0),
            Self::Dereferenceable(bytes) => ("dereferenceable", bytes),
            // Two bits for each kind of memory say whether it is read and written.
            Self::HiddenMemory => ("memory", 0b11 << 2),
            Self::NoAlias => ("noalias", 0),
            Self::NoMemory => ("memory", 0),
            Self::NoSync => ("nosync", 0),
            Self::NoUnwind => ("nounwind", 0),
            Self::NullPointerIsValid => ("null_pointer_is_valid", 0),
            Self::OptimiseNone => ("optnone", 0),
            Self::ReadOnly => ("readonly", 0),
            Self::Speculatable => ("speculatable", 0),
            Self::UnwindTables => ("uwtable", 2),
            Self::WillReturn => ("willreturn", 0),
            Self::ZeroExtend => ("zeroext", 0),
            Self::Text(key, text) => {
                let [key, text] = [key, text].map(|it| (it.as_ptr().cast(), it.len() as u32));
                return llvm!(LLVMCreateStringAttribute(context, key.0, key.1, text.0, text.1));
            }
        };
        assert_ne!(kind(name), 0, "LLVM has no attribute `{name}`");
        llvm!(LLVMCreateEnumAttribute(context, kind(name), number))
    }
}

// Functions.
impl Val {
    fn attribute_at(self, index: u32, name: &str) -> Option<LLVMAttributeRef> {
        present(llvm!(LLVMGetEnumAttributeAtIndex(self.function(), index, kind(name))))
    }

    pub fn has(self, name: &str) -> bool {
        self.attribute_at(LLVMAttributeFunctionIndex, name).is_some()
    }

    /// The value of a string attribute.
    pub fn attribute(self, name: &str) -> Option<String> {
        let (index, mut size) = (LLVMAttributeFunctionIndex, 0);
        llvm! {
            let (start, length) = (name.as_ptr().cast(), name.len() as u32);
            let found = present(LLVMGetStringAttributeAtIndex(self.function(), index, start, length))?;
            Some(copy_text(LLVMGetStringAttributeValue(found, &mut size), size as usize))
        }
    }

    pub fn set_attributes(self, attributes: &[Attribute]) {
        for attribute in attributes.iter().map(|attribute| attribute.create(self)) {
            llvm!(LLVMAddAttributeAtIndex(self.function(), LLVMAttributeFunctionIndex, attribute));
        }
    }

    pub fn remove_attribute(self, name: &str) {
        if self.has(name) {
            llvm!(LLVMRemoveEnumAttributeAtIndex(
                self.function(),
                LLVMAttributeFunctionIndex,
                kind(name)
            ));
        }
    }

    pub fn keep_from_passes(self) {
        self.set_attributes(&[Attribute::OptimiseNone]);
    }

    pub fn parameter_has(self, index: u32, name: &str) -> bool {
        self.attribute_at(index + 1, name).is_some()
    }

    /// The type that a parameter points to, and its alignment if stated, if it is passed by value.
    pub fn by_value(self, index: u32) -> Option<(Ty, Option<u32>)> {
        let attribute = self.attribute_at(index + 1, "byval")?;
        let align = self.attribute_at(index + 1, "align").map(|it| llvm!(number(it)) as u32);
        Some((llvm!(Ty::new(LLVMGetTypeAttributeValue(attribute))), align))
    }

    pub fn set_parameter_attribute(self, index: u32, attribute: Attribute) {
        let attribute = attribute.create(self.parameter(index));
        llvm!(LLVMAddAttributeAtIndex(self.function(), index + 1, attribute));
    }
}

// Calls.
impl Val {
    /// The value of an attribute of an argument, which is 0 if the attribute holds no number.
    pub fn argument_attribute(self, index: u32, name: &str) -> Option<u64> {
        let call = self.one_of(&[LLVMOpcode::LLVMCall]);
        llvm!(Some(number(present(LLVMGetCallSiteEnumAttribute(call, index + 1, kind(name)))?)))
    }

    pub fn is_by_value_argument(self, index: u32) -> bool {
        self.argument_attribute(index, "byval").is_some()
    }

    pub fn set_argument_attribute(self, index: u32, attribute: Attribute) {
        let attribute = attribute.create(self.operand(index));
        llvm!(LLVMAddCallSiteAttribute(self.one_of(&[LLVMOpcode::LLVMCall]), index + 1, attribute));
    }
}
