//! Contexts and modules: their contents, types, declarations and metadata.

use std::cell::Cell;
use std::ffi::{CStr, CString};
use std::iter::successors;
use std::marker::PhantomData;
use std::ptr::null_mut;

use ferrocl_ir::{CompileError, Scalar};
use llvm_sys::analysis::{LLVMVerifierFailureAction, LLVMVerifyModule};
use llvm_sys::core::*;
use llvm_sys::debuginfo::{LLVMMetadataReplaceAllUsesWith, LLVMTemporaryMDNode};
use llvm_sys::error::{LLVMDisposeErrorMessage, LLVMGetErrorMessage};
use llvm_sys::ir_reader::LLVMParseIRInContext2;
use llvm_sys::prelude::*;
use llvm_sys::target::*;
use llvm_sys::target_machine::LLVMTargetMachineRef;
use llvm_sys::transforms::pass_builder::*;

use crate::handle::{BasicBlock, Epoch, Ty, UNNAMED, Val, c_string, take_message};

/// How much of the verifier's report goes into an error.
const REPORTED_LINES: usize = 12;

/// The widest integer type that LLVM has.
const MAX_INTEGER_BITS: u32 = 1 << 23;

thread_local!(static HAS_CONTEXT: Cell<bool> = const { Cell::new(false) });

/// Owns every module that is made in it. It keeps each constant and type for good, so a process
/// that compiles many programs makes a context for each.
pub struct Context(LLVMContextRef);

impl Context {
    /// # Panics
    /// If this thread has a context already.
    pub fn new() -> Self {
        assert!(!HAS_CONTEXT.replace(true), "a thread has one context of LLVM at a time");
        let context = llvm!(LLVMContextCreate());
        llvm!(LLVMContextSetDiscardValueNames(context, 1));
        Self(context)
    }

    pub fn raw(&self) -> LLVMContextRef {
        self.0
    }

    /// An empty module. Handles into earlier modules expire, so that no module refers to another.
    pub fn unit(&mut self) -> Unit<'_> {
        Epoch::advance();
        Unit(llvm!(LLVMModuleCreateWithNameInContext(c"kernel".as_ptr(), self.0)), PhantomData)
    }

    /// Reads and verifies a module in LLVM's text form. Handles into earlier modules expire.
    pub fn parse(&mut self, text: &str) -> Result<Unit<'_>, CompileError> {
        Epoch::advance();
        let (mut module, mut message) = (null_mut(), null_mut());
        llvm! {
            // The parser looks values up by name.
            LLVMContextSetDiscardValueNames(self.0, 0);
            let (start, size) = (text.as_ptr().cast(), text.len());
            let buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy(start, size, UNNAMED);
            let has_failed = LLVMParseIRInContext2(self.0, buffer, &mut module, &mut message) != 0;
            LLVMDisposeMemoryBuffer(buffer);
            if has_failed {
                return Err(CompileError::bug(take_message(message)));
            }
        }
        let unit = Unit(module, PhantomData);
        unit.verify("parsing").map(|()| unit)
    }
}

impl Default for Context {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        Epoch::advance();
        llvm!(LLVMContextDispose(self.0));
        HAS_CONTEXT.set(false);
    }
}

/// A module of LLVM.
#[derive(Clone, Copy)]
pub struct Unit<'c>(LLVMModuleRef, PhantomData<&'c Context>);

impl Unit<'_> {
    /// # Safety
    /// The module is the only one of this thread's [`Context`], and outlives the result.
    pub unsafe fn new(module: LLVMModuleRef) -> Self {
        Self(module, PhantomData)
    }

    pub(crate) fn raw(self) -> LLVMModuleRef {
        self.0
    }

    pub(crate) fn context(self) -> LLVMContextRef {
        llvm!(LLVMGetModuleContext(self.0))
    }

    pub fn functions(self) -> impl Iterator<Item = Val> {
        let first = llvm!(Val::optional(LLVMGetFirstFunction(self.0)));
        successors(first, |last| llvm!(Val::optional(LLVMGetNextFunction(last.raw()))))
    }

    pub fn variables(self) -> impl Iterator<Item = Val> {
        let first = llvm!(Val::optional(LLVMGetFirstGlobal(self.0)));
        successors(first, |last| llvm!(Val::optional(LLVMGetNextGlobal(last.raw()))))
    }

    /// The instructions of every function.
    pub fn instructions(self) -> Vec<Val> {
        self.functions().flat_map(Val::blocks).flat_map(BasicBlock::instructions).collect()
    }

    pub fn function(self, name: &str) -> Option<Val> {
        let name = CString::new(name).ok()?;
        llvm!(Val::optional(LLVMGetNamedFunction(self.0, name.as_ptr())))
    }

    /// The distance between the elements of an array of this type.
    pub fn size(self, ty: Ty) -> u64 {
        llvm!(LLVMABISizeOfType(LLVMGetModuleDataLayout(self.0), ty.sized()))
    }

    pub fn align(self, ty: Ty) -> u32 {
        llvm!(LLVMABIAlignmentOfType(LLVMGetModuleDataLayout(self.0), ty.sized()))
    }

    pub fn field_offset(self, ty: Ty, field: u32) -> u64 {
        // This checks that the field exists.
        ty.field(field);
        llvm!(LLVMOffsetOfElement(LLVMGetModuleDataLayout(self.0), ty.sized(), field))
    }

    pub fn print(self) -> String {
        llvm!(take_message(LLVMPrintModuleToString(self.0)))
    }

    /// Runs LLVM's verifier. The error names the `stage` that has left the module invalid.
    pub fn verify(self, stage: &str) -> Result<(), CompileError> {
        let (action, mut message) = (LLVMVerifierFailureAction::LLVMReturnStatusAction, null_mut());
        let is_broken = llvm!(LLVMVerifyModule(self.0, action, &mut message)) != 0;
        let message = llvm!(take_message(message));
        if is_broken {
            let faults = message.lines().take(REPORTED_LINES).collect::<Vec<_>>().join("\n");
            return Err(CompileError::bug(format_args!("invalid LLVM IR after {stage}: {faults}")));
        }
        Ok(())
    }

    /// Runs a pipeline, written as for `opt -passes`, with no model of a CPU. Handles expire.
    ///
    /// # Safety
    /// The module's instructions are valid LLVM IR.
    pub unsafe fn run_passes(self, pipeline: &str) -> Result<(), CompileError> {
        // SAFETY: the caller's promise.
        unsafe { self.run_passes_on(pipeline, null_mut()) }
    }

    /// # Safety
    /// As for [`Self::run_passes`], and the machine is null or live.
    pub(crate) unsafe fn run_passes_on(
        self,
        pipeline: &str,
        machine: LLVMTargetMachineRef,
    ) -> Result<(), CompileError> {
        let pipeline = c_string(pipeline);
        Epoch::advance();
        llvm! {
            let options = LLVMCreatePassBuilderOptions();
            let error = LLVMRunPasses(self.0, pipeline.as_ptr(), machine, options);
            LLVMDisposePassBuilderOptions(options);
            if error.is_null() {
                return Ok(());
            }
            let message = LLVMGetErrorMessage(error);
            let failure = CompileError::bug(CStr::from_ptr(message).to_string_lossy());
            LLVMDisposeErrorMessage(message);
            Err(failure)
        }
    }

    pub fn integer_type(self, bits: u32) -> Ty {
        assert!((1..=MAX_INTEGER_BITS).contains(&bits), "there is no integer of {bits} bits");
        llvm!(Ty::new(LLVMIntTypeInContext(self.context(), bits)))
    }

    /// LLVM's type for one of ours.
    pub fn ty(self, ty: ferrocl_ir::Type) -> Ty {
        let scalar = match ty.scalar {
            Scalar::F16 => llvm!(Ty::new(LLVMHalfTypeInContext(self.context()))),
            Scalar::F32 => llvm!(Ty::new(LLVMFloatTypeInContext(self.context()))),
            Scalar::F64 => llvm!(Ty::new(LLVMDoubleTypeInContext(self.context()))),
            Scalar::Ptr => llvm!(Ty::new(LLVMPointerTypeInContext(self.context(), 0))),
            integer => self.integer_type(integer.bits()),
        };
        scalar.lanes(ty.lanes)
    }

    /// What a function with these results returns: nothing, its one result, or a struct.
    pub fn return_type(self, results: &[Ty]) -> Ty {
        match results {
            [] => llvm!(Ty::new(LLVMVoidTypeInContext(self.context()))),
            &[result] => result,
            _ => {
                let mut fields: Vec<_> = results.iter().map(|ty| ty.sized()).collect();
                let (fields, count) = (fields.as_mut_ptr(), results.len() as u32);
                llvm!(Ty::new(LLVMStructTypeInContext(self.context(), fields, count, 0)))
            }
        }
    }

    /// A scalar constant from its bits.
    pub fn scalar(self, scalar: Scalar, bits: u64) -> Val {
        let integer = self.integer_type(scalar.bits()).integer(bits).raw();
        let ty = self.ty(ferrocl_ir::Type::new(scalar, 1)).raw();
        match scalar {
            Scalar::Ptr => llvm!(Val::new(LLVMConstIntToPtr(integer, ty))),
            _ => llvm!(Val::new(LLVMConstBitCast(integer, ty))),
        }
    }

    /// Declares a function. One that has the name of an intrinsic gets its attributes.
    pub fn add_function(self, name: &str, ty: Ty) -> Val {
        assert!(ty.is_function(), "`{}` is not the type of a function", ty.print());
        let terminated = CString::new(name).unwrap_or_default();
        let function = llvm!(Val::new(LLVMAddFunction(self.0, terminated.as_ptr(), ty.raw())));
        // Only this call takes a name with a NUL in it.
        if terminated.is_empty() {
            function.set_name(name);
        }
        function
    }

    pub fn add_block(self, function: Val) -> BasicBlock {
        let (context, function) = (self.context(), function.function());
        llvm!(BasicBlock::new(LLVMAppendBasicBlockInContext(context, function, UNNAMED)))
    }

    /// Declares an array of bytes that is defined elsewhere.
    pub fn add_variable(self, name: &str, size: u64, is_constant: bool) -> Val {
        let ty = self.integer_type(8).array(size);
        let variable = llvm!(Val::new(LLVMAddGlobal(self.0, ty.raw(), UNNAMED)));
        variable.set_name(name);
        llvm!(LLVMSetGlobalConstant(variable.raw(), is_constant.into()));
        variable
    }

    /// Gives an array of bytes its contents.
    pub fn define_constant(self, variable: Val, bytes: &[u8]) {
        assert!(variable.value_type() == self.integer_type(8).array(bytes.len() as u64));
        llvm! {
            let text = LLVMConstStringInContext2(self.context(), bytes.as_ptr().cast(), bytes.len(), 1);
            LLVMSetInitializer(variable.of(LLVMIsAGlobalVariable), text);
        }
    }

    /// Gives a hint to the loop that has these branches as its back edges.
    pub fn set_loop_hint(self, latches: &[Val], hint: &str) {
        let context = self.context();
        llvm! {
            let mut text = LLVMMDStringInContext2(context, hint.as_ptr().cast(), hint.len());
            let hint = LLVMMDNodeInContext2(context, &mut text, 1);
            // A loop's node starts with a reference to itself.
            let placeholder = LLVMTemporaryMDNode(context, null_mut(), 0);
            let node = LLVMMDNodeInContext2(context, [placeholder, hint].as_mut_ptr(), 2);
            LLVMMetadataReplaceAllUsesWith(placeholder, node);
            let kind = LLVMGetMDKindIDInContext(context, c"llvm.loop".as_ptr(), 9);
            for latch in latches {
                LLVMSetMetadata(latch.instruction(), kind, LLVMMetadataAsValue(context, node));
            }
        }
    }

    /// Tells the block layout how often a branch takes each of its edges.
    pub fn set_weights(self, branch: Val, weights: [u64; 2]) {
        let (context, weights) = (self.context(), weights.map(|n| self.scalar(Scalar::I32, n)));
        llvm! {
            let name = LLVMMDStringInContext2(context, c"branch_weights".as_ptr(), 14);
            let [first, second] = weights.map(|weight| LLVMValueAsMetadata(weight.raw()));
            let node = LLVMMDNodeInContext2(context, [name, first, second].as_mut_ptr(), 3);
            let kind = LLVMGetMDKindIDInContext(context, c"prof".as_ptr(), 4);
            LLVMSetMetadata(branch.instruction(), kind, LLVMMetadataAsValue(context, node));
        }
    }

    /// Lets a store go around the caches.
    pub fn set_non_temporal(self, store: Val) {
        let (context, one) = (self.context(), self.scalar(Scalar::I32, 1));
        llvm! {
            let node = LLVMMDNodeInContext2(context, &mut LLVMValueAsMetadata(one.raw()), 1);
            let kind = LLVMGetMDKindIDInContext(context, c"nontemporal".as_ptr(), 11);
            LLVMSetMetadata(store.instruction(), kind, LLVMMetadataAsValue(context, node));
        }
    }
}
