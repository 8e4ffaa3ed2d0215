//! A module with its own context: types, declarations and attributes.

use std::ffi::CString;

use ferrocl_ir::{CompileError, Scalar};
use llvm_sys::LLVMAttributeFunctionIndex;
use llvm_sys::analysis::{LLVMVerifierFailureAction, LLVMVerifyModule};
use llvm_sys::core::*;
use llvm_sys::debuginfo::{LLVMMetadataReplaceAllUsesWith, LLVMTemporaryMDNode};
use llvm_sys::prelude::*;

use super::{Block, Type, UNNAMED, Value, raw, take_message};

/// How much of the verifier's report goes into an error.
const REPORTED_LINES: usize = 12;

/// Contexts keep every constant and type for good, so each unit has its own and memory stays flat.
pub struct Unit {
    pub(super) context: LLVMContextRef,
    pub(super) module: LLVMModuleRef,
    pub(super) builder: LLVMBuilderRef,
}

#[derive(Clone, Copy)]
pub enum Attribute<'text> {
    Flag(&'text str),
    Number(&'text str, u64),
    Text(&'text str, &'text str),
}

impl Unit {
    pub fn new() -> Self {
        llvm! {
            let context = LLVMContextCreate();
            let module = LLVMModuleCreateWithNameInContext(c"kernel".as_ptr(), context);
            Self { context, module, builder: LLVMCreateBuilderInContext(context) }
        }
    }

    pub fn import(&self) -> Result<ferrocl_ir::Module, CompileError> {
        llvm!(ferrocl_clang::import(self.module)).map_err(CompileError::unsupported)
    }

    /// Runs LLVM's verifier. The error names the `stage` that has left the module invalid.
    pub fn verify(&self, stage: &str) -> Result<(), CompileError> {
        let mut message = std::ptr::null_mut();
        let action = LLVMVerifierFailureAction::LLVMReturnStatusAction;
        let is_broken = llvm!(LLVMVerifyModule(self.module, action, &raw mut message)) != 0;
        let message = take_message(message);
        if is_broken {
            let faults: Vec<_> = message.lines().take(REPORTED_LINES).collect();
            let faults = faults.join("\n");
            return Err(CompileError::bug(format_args!("invalid LLVM IR after {stage}: {faults}")));
        }
        Ok(())
    }

    pub fn print(&self) -> String {
        take_message(llvm!(LLVMPrintModuleToString(self.module)))
    }

    pub fn integer_type(&self, bits: u32) -> Type {
        Type(llvm!(LLVMIntTypeInContext(self.context, bits)))
    }

    pub fn ty(&self, ty: ferrocl_ir::Type) -> Type {
        let scalar = match ty.scalar {
            Scalar::F16 => Type(llvm!(LLVMHalfTypeInContext(self.context))),
            Scalar::F32 => Type(llvm!(LLVMFloatTypeInContext(self.context))),
            Scalar::F64 => Type(llvm!(LLVMDoubleTypeInContext(self.context))),
            Scalar::Ptr => Type(llvm!(LLVMPointerTypeInContext(self.context, 0))),
            integer => self.integer_type(integer.bits()),
        };
        scalar.lanes(ty.lanes)
    }

    /// What a function with these results returns: nothing, its one result, or a struct.
    pub fn return_type(&self, results: &[Type]) -> Type {
        match results {
            [] => Type(llvm!(LLVMVoidTypeInContext(self.context))),
            &[result] => result,
            _ => Type(llvm! {
                LLVMStructTypeInContext(self.context, raw(results), results.len() as u32, 0)
            }),
        }
    }

    /// A scalar constant from its bits.
    pub fn scalar(&self, scalar: Scalar, bits: u64) -> Value {
        let integer = self.integer_type(scalar.bits()).integer(bits & scalar.mask());
        let ty = self.ty(ferrocl_ir::Type::new(scalar, 1));
        Value(match scalar {
            Scalar::Ptr => llvm!(LLVMConstIntToPtr(integer.0, ty.0)),
            _ => llvm!(LLVMConstBitCast(integer.0, ty.0)),
        })
    }

    pub fn add_function(&self, name: &str, ty: Type) -> Value {
        named(llvm!(LLVMAddFunction(self.module, UNNAMED, ty.0)), name)
    }

    pub fn add_block(&self, function: Value) -> Block {
        Block(llvm!(LLVMAppendBasicBlockInContext(self.context, function.0, UNNAMED)))
    }

    /// Declares a variable that is defined elsewhere.
    pub fn add_variable(&self, name: &str, size: u64, is_constant: bool) -> Value {
        let ty = self.integer_type(8).array(size);
        let variable = named(llvm!(LLVMAddGlobal(self.module, ty.0, UNNAMED)), name);
        llvm!(LLVMSetGlobalConstant(variable.0, is_constant.into()));
        variable
    }

    /// Gives a constant variable all its bytes.
    pub fn define_constant(&self, variable: Value, bytes: &[u8]) {
        llvm! {
            let text = LLVMConstStringInContext2(self.context, bytes.as_ptr().cast(), bytes.len(), 1);
            LLVMSetInitializer(variable.0, text);
        }
    }

    pub fn set_attributes(&self, function: Value, attributes: &[Attribute]) {
        for &attribute in attributes {
            let attribute = self.attribute(attribute);
            llvm!(LLVMAddAttributeAtIndex(function.0, LLVMAttributeFunctionIndex, attribute));
        }
    }

    pub fn set_param_attribute(&self, function: Value, position: u32, attribute: Attribute) {
        llvm!(LLVMAddAttributeAtIndex(function.0, position + 1, self.attribute(attribute)));
    }

    pub fn set_argument_attribute(&self, call: Value, position: u32, attribute: Attribute) {
        llvm!(LLVMAddCallSiteAttribute(call.0, position + 1, self.attribute(attribute)));
    }

    /// Gives a hint to the loop that has these branches as its back edges.
    pub fn set_loop_hint(&self, latches: &[Value], hint: &str) {
        llvm! {
            let mut text = LLVMMDStringInContext2(self.context, hint.as_ptr().cast(), hint.len());
            let hint = LLVMMDNodeInContext2(self.context, &raw mut text, 1);
            // A loop's node starts with a reference to itself.
            let placeholder = LLVMTemporaryMDNode(self.context, std::ptr::null_mut(), 0);
            let node = LLVMMDNodeInContext2(self.context, [placeholder, hint].as_mut_ptr(), 2);
            LLVMMetadataReplaceAllUsesWith(placeholder, node);
            let kind = LLVMGetMDKindIDInContext(self.context, c"llvm.loop".as_ptr(), 9);
            for latch in latches {
                LLVMSetMetadata(latch.0, kind, LLVMMetadataAsValue(self.context, node));
            }
        }
    }

    /// Tells the layout how often a branch takes each of its edges.
    pub fn set_weights(&self, branch: Value, weights: [u64; 2]) {
        llvm! {
            let name = LLVMMDStringInContext2(self.context, c"branch_weights".as_ptr(), 14);
            let [first, second] = weights.map(|n| LLVMValueAsMetadata(self.scalar(Scalar::I32, n).0));
            let node = LLVMMDNodeInContext2(self.context, [name, first, second].as_mut_ptr(), 3);
            let kind = LLVMGetMDKindIDInContext(self.context, c"prof".as_ptr(), 4);
            LLVMSetMetadata(branch.0, kind, LLVMMetadataAsValue(self.context, node));
        }
    }

    fn attribute(&self, attribute: Attribute) -> LLVMAttributeRef {
        match attribute {
            Attribute::Flag(name) => self.attribute(Attribute::Number(name, 0)),
            Attribute::Number(name, number) => {
                let kind = llvm!(LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()));
                assert_ne!(kind, 0, "LLVM has no attribute `{name}`");
                llvm!(LLVMCreateEnumAttribute(self.context, kind, number))
            }
            Attribute::Text(key, text) => llvm!(LLVMCreateStringAttribute(
                self.context,
                key.as_ptr().cast(),
                key.len() as u32,
                text.as_ptr().cast(),
                text.len() as u32,
            )),
        }
    }
}

impl Drop for Unit {
    fn drop(&mut self) {
        llvm! {
            LLVMDisposeBuilder(self.builder);
            LLVMContextDispose(self.context);
        }
    }
}

fn named(value: LLVMValueRef, name: &str) -> Value {
    llvm!(LLVMSetValueName2(value, name.as_ptr().cast(), name.len()));
    Value(value)
}

pub(super) fn c_string(text: &str) -> CString {
    CString::new(text).expect("names of passes and features have no NUL")
}
