//! Handles for the parts of LLVM's C API that this crate uses.
//!
//! A handle points to a live object of its context. LLVM does not check an object's class, so each
//! group of methods says which it applies to; callers establish that from `kind`, `opcode` or
//! `shape`. For that reason none of this leaves the crate.

use std::borrow::Cow;
use std::ffi::{CStr, CString, c_char};
use std::marker::PhantomData;

use ferrocl_ir::Scalar;
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use llvm_sys::target::*;
use llvm_sys::transforms::pass_builder::*;
use llvm_sys::*;

/// Defines methods whose bodies call LLVM on their handles.
macro_rules! methods {
    ($owner:ty; $(
        $(#[$doc:meta])* fn $name:ident($this:ident $(, $argument:ident: $ty:ty)*) $(-> $result:ty)? $body:block
    )*) => {
        impl $owner {$(
            $(#[$doc])*
            pub fn $name($this $(, $argument: $ty)*) $(-> $result)? {
                // SAFETY: handles are live, and of the class that the method's group names.
                unsafe { $body }
            }
        )*}
    };
}

/// Owns every module that is made in it.
pub struct Context(LLVMContextRef);

impl Context {
    pub fn new() -> Self {
        // SAFETY: the context is new, and nothing else has it.
        unsafe {
            let context = LLVMContextCreate();
            LLVMContextSetDiscardValueNames(context, 1);
            Self(context)
        }
    }

    pub fn raw(&self) -> LLVMContextRef {
        self.0
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: units borrow the context, so none is left.
        unsafe { LLVMContextDispose(self.0) }
    }
}

/// A module of LLVM.
#[derive(Clone, Copy)]
pub struct Unit<'c>(LLVMModuleRef, PhantomData<&'c Context>);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Val(LLVMValueRef);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Ty(LLVMTypeRef);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct BasicBlock(LLVMBasicBlockRef);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Void,
    Integer(u32),
    Float(Scalar),
    /// A pointer, or an opaque type of OpenCL.
    Pointer,
    Vector(Ty, u32),
    Array(Ty, u64),
    Struct(u32),
    Other,
}

fn chain<T>(first: *mut T, next: impl Fn(*mut T) -> *mut T) -> impl Iterator<Item = *mut T> {
    let present = |pointer: *mut T| (!pointer.is_null()).then_some(pointer);
    std::iter::successors(present(first), move |&item| present(next(item)))
}

fn optional(value: LLVMValueRef) -> Option<Val> {
    (!value.is_null()).then_some(Val(value))
}

/// # Safety
/// Unless `size` is 0, `start` points to so many bytes, which outlive the result.
unsafe fn text<'a>(start: *const c_char, size: usize) -> Cow<'a, str> {
    if size == 0 {
        return Cow::Borrowed("");
    }
    // SAFETY: the caller's promise.
    String::from_utf8_lossy(unsafe { std::slice::from_raw_parts(start.cast(), size) })
}

/// # Safety
/// `message` is a string that LLVM handed over.
unsafe fn take_message(message: *mut c_char) -> String {
    // SAFETY: the caller's promise.
    unsafe {
        let copy = CStr::from_ptr(message).to_string_lossy().into_owned();
        LLVMDisposeMessage(message);
        copy
    }
}

impl Unit<'_> {
    /// # Safety
    /// The module is valid, and nothing else uses its context while the result lives.
    pub unsafe fn new(module: LLVMModuleRef) -> Self {
        Self(module, PhantomData)
    }
}

methods! { Unit<'_>;
    fn functions(self) -> impl Iterator<Item = Val> {
        chain(LLVMGetFirstFunction(self.0), |item| LLVMGetNextFunction(item)).map(Val)
    }
    fn variables(self) -> impl Iterator<Item = Val> {
        chain(LLVMGetFirstGlobal(self.0), |item| LLVMGetNextGlobal(item)).map(Val)
    }
    fn function(self, name: &str) -> Option<Val> {
        optional(LLVMGetNamedFunction(self.0, CString::new(name).ok()?.as_ptr()))
    }
    /// The distance between the elements of an array of a sized type.
    fn size(self, ty: Ty) -> u64 { LLVMABISizeOfType(LLVMGetModuleDataLayout(self.0), ty.0) }
    fn align(self, ty: Ty) -> u32 { LLVMABIAlignmentOfType(LLVMGetModuleDataLayout(self.0), ty.0) }
    fn field_offset(self, ty: Ty, field: u32) -> u64 {
        LLVMOffsetOfElement(LLVMGetModuleDataLayout(self.0), ty.0, field)
    }
    /// Runs a pipeline in the syntax of `opt -passes`.
    fn run_passes(self, pipeline: &str) -> Result<(), String> {
        let pipeline = CString::new(pipeline).map_err(|error| error.to_string())?;
        let options = LLVMCreatePassBuilderOptions();
        let failure = LLVMRunPasses(self.0, pipeline.as_ptr(), std::ptr::null_mut(), options);
        LLVMDisposePassBuilderOptions(options);
        if failure.is_null() {
            return Ok(());
        }
        let message = error::LLVMGetErrorMessage(failure);
        let copy = CStr::from_ptr(message).to_string_lossy().into_owned();
        error::LLVMDisposeErrorMessage(message);
        Err(copy)
    }
    /// Replaces an instruction by a call, on its operands, of a function with no effect.
    fn replace_by_call(self, instruction: Val, name: &str) {
        let context = LLVMGetModuleContext(self.0);
        let mut arguments: Vec<_> = instruction.operands().map(|operand| operand.0).collect();
        let mut types: Vec<_> = arguments.iter().map(|&argument| LLVMTypeOf(argument)).collect();
        let count = types.len() as u32;
        let signature = LLVMFunctionType(instruction.ty().0, types.as_mut_ptr(), count, 0);
        let callee = self.function(name).map_or_else(|| {
            let name = CString::new(name).expect("the names of intrinsics have no NUL");
            let callee = LLVMAddFunction(self.0, name.as_ptr(), signature);
            for attribute in ["memory", "nounwind", "willreturn"] {
                let attribute = LLVMCreateEnumAttribute(context, attribute_kind(attribute), 0);
                LLVMAddAttributeAtIndex(callee, LLVMAttributeFunctionIndex, attribute);
            }
            callee
        }, |callee| callee.0);
        let builder = LLVMCreateBuilderInContext(context);
        LLVMPositionBuilderBefore(builder, instruction.0);
        let arguments = arguments.as_mut_ptr();
        let call = LLVMBuildCall2(builder, signature, callee, arguments, count, c"".as_ptr());
        LLVMDisposeBuilder(builder);
        LLVMReplaceAllUsesWith(instruction.0, call);
        LLVMInstructionEraseFromParent(instruction.0);
    }
}

fn attribute_kind(name: &str) -> u32 {
    // SAFETY: the pointer and length are those of a string.
    unsafe { LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()) }
}

methods! { Ty;
    fn shape(self) -> Shape {
        use LLVMTypeKind::*;
        let element = || Self(LLVMGetElementType(self.0));
        match LLVMGetTypeKind(self.0) {
            LLVMVoidTypeKind => Shape::Void,
            LLVMIntegerTypeKind => Shape::Integer(LLVMGetIntTypeWidth(self.0)),
            LLVMHalfTypeKind => Shape::Float(Scalar::F16),
            LLVMFloatTypeKind => Shape::Float(Scalar::F32),
            LLVMDoubleTypeKind => Shape::Float(Scalar::F64),
            LLVMPointerTypeKind | LLVMTargetExtTypeKind => Shape::Pointer,
            LLVMVectorTypeKind => Shape::Vector(element(), LLVMGetVectorSize(self.0)),
            LLVMArrayTypeKind => Shape::Array(element(), LLVMGetArrayLength2(self.0)),
            LLVMStructTypeKind => Shape::Struct(LLVMCountStructElementTypes(self.0)),
            _ => Shape::Other,
        }
    }
    /// The name of an opaque type of OpenCL, such as `spirv.Image`.
    fn opaque_name(self) -> Option<Cow<'static, str>> {
        let opaque = LLVMGetTypeKind(self.0) == LLVMTypeKind::LLVMTargetExtTypeKind;
        opaque.then(|| CStr::from_ptr(LLVMGetTargetExtTypeName(self.0)).to_string_lossy())
    }
    fn address_space(self) -> Option<u32> {
        let pointer = LLVMGetTypeKind(self.0) == LLVMTypeKind::LLVMPointerTypeKind;
        pointer.then(|| LLVMGetPointerAddressSpace(self.0))
    }
    fn print(self) -> String { take_message(LLVMPrintTypeToString(self.0)) }
    fn zero(self) -> Val { Val(LLVMConstNull(self.0)) }
    /// Of a struct.
    fn field(self, index: u32) -> Ty { Self(LLVMStructGetTypeAtIndex(self.0, index)) }
}

methods! { BasicBlock;
    fn instructions(self) -> impl Iterator<Item = Val> {
        chain(LLVMGetFirstInstruction(self.0), |item| LLVMGetNextInstruction(item)).map(Val)
    }
    fn terminator(self) -> Val { Val(LLVMGetBasicBlockTerminator(self.0)) }
}

// Any value.
methods! { Val;
    fn kind(self) -> LLVMValueKind { LLVMGetValueKind(self.0) }
    fn ty(self) -> Ty { Ty(LLVMTypeOf(self.0)) }
    fn name(self) -> Cow<'static, str> {
        let mut size = 0;
        let start = LLVMGetValueName2(self.0, &mut size);
        text(start, size)
    }
    fn set_name(self, name: &str) { LLVMSetValueName2(self.0, name.as_ptr().cast(), name.len()) }
    fn print(self) -> String { take_message(LLVMPrintValueToString(self.0)) }
    /// The opcode of an instruction or a constant expression.
    fn opcode(self) -> Option<LLVMOpcode> {
        match self.kind() {
            LLVMValueKind::LLVMInstructionValueKind => Some(LLVMGetInstructionOpcode(self.0)),
            LLVMValueKind::LLVMConstantExprValueKind => Some(LLVMGetConstOpcode(self.0)),
            _ => None,
        }
    }
    fn is_instruction(self) -> bool { !LLVMIsAInstruction(self.0).is_null() }
    fn is_constant(self) -> bool { LLVMIsConstant(self.0) != 0 }
    /// Whether this is zero, undefined or poison.
    fn is_blank(self) -> bool { LLVMIsNull(self.0) != 0 || LLVMIsUndef(self.0) != 0 }
    /// The bits of a scalar integer or float constant of at most 64 bits.
    fn bits(self) -> Option<u64> {
        match (self.kind(), self.ty().shape()) {
            (LLVMValueKind::LLVMConstantIntValueKind, Shape::Integer(..=64)) => {
                Some(LLVMConstIntGetZExtValue(self.0))
            }
            (LLVMValueKind::LLVMConstantFPValueKind, Shape::Float(scalar)) => {
                let integer = LLVMIntTypeInContext(LLVMGetTypeContext(self.ty().0), scalar.bits());
                Self(LLVMConstBitCast(self.0, integer)).bits()
            }
            _ => None,
        }
    }
    /// A scalar integer constant of at most 64 bits.
    fn signed(self) -> Option<i64> {
        let integer = self.kind() == LLVMValueKind::LLVMConstantIntValueKind;
        (integer && self.bits().is_some()).then(|| LLVMConstIntGetSExtValue(self.0))
    }
    /// An element of a constant vector, array or struct.
    fn element(self, index: u32) -> Option<Val> {
        self.is_constant().then(|| optional(LLVMGetAggregateElement(self.0, index))).flatten()
    }
    fn users(self) -> impl Iterator<Item = Val> {
        let uses = chain(LLVMGetFirstUse(self.0), |item| LLVMGetNextUse(item));
        uses.map(|item| Self(LLVMGetUser(item)))
    }
    fn replace_uses(self, by: Val) { LLVMReplaceAllUsesWith(self.0, by.0) }
}

// Instructions, constant expressions, aliases and metadata nodes.
methods! { Val;
    fn operand(self, index: u32) -> Val { Self(LLVMGetOperand(self.0, index)) }
    fn operands(self) -> impl Iterator<Item = Val> {
        (0..LLVMGetNumOperands(self.0) as u32).map(move |index| self.operand(index))
    }
    fn set_operand(self, index: u32, to: Val) { LLVMSetOperand(self.0, index, to.0) }
    /// Of a metadata string.
    fn string(self) -> Cow<'static, str> {
        let mut size = 0;
        let start = LLVMGetMDString(self.0, &mut size);
        text(start, size as usize)
    }
}

// Instructions, each method for the opcodes that have the property.
methods! { Val;
    /// The line, which is 0 if unknown, and the column.
    fn position(self) -> (u32, u32) { (LLVMGetDebugLocLine(self.0), LLVMGetDebugLocColumn(self.0)) }
    fn file(self) -> Cow<'static, str> {
        let mut size = 0;
        let start = LLVMGetDebugLocFilename(self.0, &mut size);
        text(start, size as usize)
    }
    fn no_signed_wrap(self) -> bool { LLVMGetNSW(self.0) != 0 }
    fn no_unsigned_wrap(self) -> bool { LLVMGetNUW(self.0) != 0 }
    fn is_disjoint(self) -> bool { LLVMGetIsDisjoint(self.0) != 0 }
    fn is_non_negative(self) -> bool { LLVMGetNNeg(self.0) != 0 }
    fn is_volatile(self) -> bool { LLVMGetVolatile(self.0) != 0 }
    fn is_atomic(self) -> bool {
        LLVMGetOrdering(self.0) != LLVMAtomicOrdering::LLVMAtomicOrderingNotAtomic
    }
    /// Also of a variable.
    fn alignment(self) -> u32 { LLVMGetAlignment(self.0) }
    fn integer_predicate(self) -> LLVMIntPredicate { LLVMGetICmpPredicate(self.0) }
    fn float_predicate(self) -> LLVMRealPredicate { LLVMGetFCmpPredicate(self.0) }
    fn atomic_operation(self) -> LLVMAtomicRMWBinOp { LLVMGetAtomicRMWBinOp(self.0) }
    fn allocated_type(self) -> Ty { Ty(LLVMGetAllocatedType(self.0)) }
    /// Also of a constant `getelementptr`.
    fn indexed_type(self) -> Ty { Ty(LLVMGetGEPSourceElementType(self.0)) }
    fn indices(self) -> Vec<u32> {
        let count = LLVMGetNumIndices(self.0) as usize;
        std::slice::from_raw_parts(LLVMGetIndices(self.0), count).to_vec()
    }
    /// The lanes that a shuffle picks; `None` where any will do.
    fn mask(self) -> impl Iterator<Item = Option<u16>> {
        let lanes = 0..LLVMGetNumMaskElements(self.0);
        lanes.map(move |lane| u16::try_from(LLVMGetMaskValue(self.0, lane)).ok())
    }
    fn incoming(self) -> impl Iterator<Item = (BasicBlock, Val)> {
        (0..LLVMCountIncoming(self.0)).map(move |index| {
            let block = BasicBlock(LLVMGetIncomingBlock(self.0, index));
            (block, Self(LLVMGetIncomingValue(self.0, index)))
        })
    }
    fn successors(self) -> impl DoubleEndedIterator<Item = BasicBlock> {
        let indices = 0..LLVMGetNumSuccessors(self.0);
        indices.map(move |index| BasicBlock(LLVMGetSuccessor(self.0, index)))
    }
    /// The value for a successor of a switch other than the first, which is its default.
    fn case(self, successor: u32) -> Val {
        #[cfg(llvm_19)]
        let value = LLVMGetOperand(self.0, 2 * successor);
        #[cfg(not(llvm_19))]
        let value = LLVMGetSwitchCaseValue(self.0, successor);
        Self(value)
    }
    fn callee(self) -> Val { Self(LLVMGetCalledValue(self.0)) }
    fn arguments(self) -> impl Iterator<Item = Val> {
        self.operands().take(LLVMGetNumArgOperands(self.0) as usize)
    }
    /// The value of an attribute of a call's argument.
    fn argument_attribute(self, index: u32, name: &str) -> Option<u64> {
        let attribute = LLVMGetCallSiteEnumAttribute(self.0, index + 1, attribute_kind(name));
        (!attribute.is_null()).then(|| LLVMGetEnumAttributeValue(attribute))
    }
    fn is_by_value_argument(self, index: u32) -> bool {
        !LLVMGetCallSiteEnumAttribute(self.0, index + 1, attribute_kind("byval")).is_null()
    }
}

// Functions and variables.
methods! { Val;
    fn is_declaration(self) -> bool { LLVMIsDeclaration(self.0) != 0 }
    fn linkage(self) -> LLVMLinkage { LLVMGetLinkage(self.0) }
    fn value_type(self) -> Ty { Ty(LLVMGlobalGetValueType(self.0)) }
    /// The operands of the metadata node of this kind.
    fn metadata(self, kind: &str) -> Option<Vec<Val>> {
        let context = LLVMGetTypeContext(self.ty().0);
        let kind = LLVMGetMDKindIDInContext(context, kind.as_ptr().cast(), kind.len() as u32);
        let mut count = 0;
        let entries = LLVMGlobalCopyAllMetadata(self.0, &mut count);
        let found = (0..count as u32).find(|&at| LLVMValueMetadataEntriesGetKind(entries, at) == kind);
        let node = found.map(|at| LLVMValueMetadataEntriesGetMetadata(entries, at));
        LLVMDisposeValueMetadataEntries(entries);
        Some(Self(LLVMMetadataAsValue(context, node?)).operands().collect())
    }
}

// Variables.
methods! { Val;
    fn initialiser(self) -> Option<Val> { optional(LLVMGetInitializer(self.0)) }
    fn is_read_only(self) -> bool { LLVMIsGlobalConstant(self.0) != 0 }
}

// Functions.
methods! { Val;
    fn blocks(self) -> impl Iterator<Item = BasicBlock> {
        chain(LLVMGetFirstBasicBlock(self.0), |item| LLVMGetNextBasicBlock(item)).map(BasicBlock)
    }
    fn parameters(self) -> impl Iterator<Item = Val> {
        (0..LLVMCountParams(self.0)).map(move |index| Self(LLVMGetParam(self.0, index)))
    }
    fn result_type(self) -> Ty { Ty(LLVMGetReturnType(self.value_type().0)) }
    fn is_kernel(self) -> bool {
        LLVMGetFunctionCallConv(self.0) == LLVMCallConv::LLVMSPIRKERNELCallConv as u32
    }
    fn make_kernel(self) { LLVMSetFunctionCallConv(self.0, LLVMCallConv::LLVMSPIRKERNELCallConv as u32) }
    /// Ends the life of the handle, and of those of the function's parts.
    fn delete(self) { LLVMDeleteFunction(self.0) }
    fn has(self, name: &str) -> bool {
        !LLVMGetEnumAttributeAtIndex(self.0, LLVMAttributeFunctionIndex, attribute_kind(name)).is_null()
    }
    fn keep_from_passes(self) {
        let context = LLVMGetModuleContext(LLVMGetGlobalParent(self.0));
        let attribute = LLVMCreateEnumAttribute(context, attribute_kind("optnone"), 0);
        LLVMAddAttributeAtIndex(self.0, LLVMAttributeFunctionIndex, attribute)
    }
    fn parameter_has(self, index: u32, name: &str) -> bool {
        !LLVMGetEnumAttributeAtIndex(self.0, index + 1, attribute_kind(name)).is_null()
    }
    /// The type that a parameter points to, and its alignment if stated, if it is passed by value.
    fn by_value(self, index: u32) -> Option<(Ty, Option<u32>)> {
        let get = |name| LLVMGetEnumAttributeAtIndex(self.0, index + 1, attribute_kind(name));
        let attribute = Some(get("byval")).filter(|attribute| !attribute.is_null())?;
        let align = Some(get("align")).filter(|attribute| !attribute.is_null());
        let align = align.map(|align| LLVMGetEnumAttributeValue(align) as u32);
        Some((Ty(LLVMGetTypeAttributeValue(attribute)), align))
    }
    /// The value of a string attribute.
    fn attribute(self, name: &str) -> Option<Cow<'static, str>> {
        let (start, size) = (name.as_ptr().cast(), name.len() as u32);
        let attribute = LLVMGetStringAttributeAtIndex(self.0, LLVMAttributeFunctionIndex, start, size);
        (!attribute.is_null()).then(|| {
            let mut size = 0;
            let start = LLVMGetStringAttributeValue(attribute, &mut size);
            text(start, size as usize)
        })
    }
}
