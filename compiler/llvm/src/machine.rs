//! LLVM's model of the CPU: running passes, and emitting code.

use std::ffi::CStr;
use std::sync::Once;

use ferrocl_cpu::llvm_target;
use ferrocl_ir::CompileError;
use llvm_sys::core::*;
use llvm_sys::prelude::LLVMModuleRef;
use llvm_sys::support::LLVMParseCommandLineOptions;
use llvm_sys::target::*;
use llvm_sys::target_machine::*;

use crate::handle::{Epoch, UNNAMED, c_string, take_message};
use crate::unit::{Context, Unit};

// LLVM's functions for the native target would link all of its targets in.
unsafe extern "C" {
    #[link_name = concat!("LLVMInitialize", llvm_target!(), "TargetInfo")]
    fn register_target_info();
    #[link_name = concat!("LLVMInitialize", llvm_target!(), "Target")]
    fn register_target();
    #[link_name = concat!("LLVMInitialize", llvm_target!(), "TargetMC")]
    fn register_machine_code();
    #[link_name = concat!("LLVMInitialize", llvm_target!(), "AsmPrinter")]
    fn register_assembly_printer();
}

/// Registers the target and sets LLVM's global options. Only the first call has an effect.
///
/// # Safety
/// No other thread is in LLVM, unless it has called this too.
pub unsafe fn initialise(options: &[&CStr]) {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let words = [c"ferrocl-llvm"].iter().chain(ferrocl_cpu::LLVM_OPTIONS).chain(options);
        let words: Vec<_> = words.map(|word| word.as_ptr()).collect();
        llvm! {
            register_target_info();
            register_target();
            register_machine_code();
            register_assembly_printer();
            LLVMParseCommandLineOptions(words.len() as i32, words.as_ptr(), UNNAMED);
        }
    });
}

/// A code generator for one kind of CPU.
pub struct TargetMachine(LLVMTargetMachineRef);

impl TargetMachine {
    /// It fails unless [`initialise`] has run.
    pub fn new(triple: &str, processor: &str, features: &str) -> Result<Self, CompileError> {
        let [triple, processor, features] = [triple, processor, features].map(c_string);
        let (mut target, mut message) = (std::ptr::null_mut(), std::ptr::null_mut());
        if llvm!(LLVMGetTargetFromTriple(triple.as_ptr(), &mut target, &mut message)) != 0 {
            return Err(CompileError::bug(llvm!(take_message(message))));
        }
        let raw = llvm!(LLVMCreateTargetMachine(
            target,
            triple.as_ptr(),
            processor.as_ptr(),
            features.as_ptr(),
            LLVMCodeGenOptLevel::LLVMCodeGenLevelDefault,
            LLVMRelocMode::LLVMRelocPIC,
            LLVMCodeModel::LLVMCodeModelSmall,
        ));
        assert!(!raw.is_null(), "the target has a code generator");
        Ok(Self(raw))
    }

    /// An empty unit for this machine.
    pub fn unit<'c>(&self, context: &'c mut Context) -> Unit<'c> {
        let unit = context.unit();
        llvm! {
            let (triple, layout) = (LLVMGetTargetMachineTriple(self.0), LLVMCreateTargetDataLayout(self.0));
            LLVMSetTarget(unit.raw(), triple);
            LLVMSetModuleDataLayout(unit.raw(), layout);
            LLVMDisposeMessage(triple);
            LLVMDisposeTargetData(layout);
        }
        unit
    }

    /// Runs a pipeline, written as for `opt -passes`, with this CPU's costs. Handles expire.
    ///
    /// # Safety
    /// The module's instructions are valid LLVM IR.
    pub unsafe fn run_passes(&self, unit: Unit, pipeline: &str) -> Result<(), CompileError> {
        // SAFETY: the caller's promise.
        unsafe { unit.run_passes_on(pipeline, self.0) }
    }

    /// Verifies a unit and makes its ELF object. That changes the unit, and handles expire.
    pub fn object(&self, unit: Unit) -> Result<Vec<u8>, CompileError> {
        unit.verify("all passes")?;
        Epoch::advance();
        llvm!(self.emit(unit.raw(), LLVMCodeGenFileType::LLVMObjectFile))
    }

    /// Verifies a unit and makes its assembly, from a copy. Handles expire.
    pub fn assembly(&self, unit: Unit) -> Result<String, CompileError> {
        unit.verify("all passes")?;
        Epoch::advance();
        let copy = llvm!(LLVMCloneModule(unit.raw()));
        let text = llvm!(self.emit(copy, LLVMCodeGenFileType::LLVMAssemblyFile));
        llvm!(LLVMDisposeModule(copy));
        Ok(String::from_utf8_lossy(&text?).into_owned())
    }

    /// # Safety
    /// The module is live and has passed the verifier.
    unsafe fn emit(
        &self,
        module: LLVMModuleRef,
        kind: LLVMCodeGenFileType,
    ) -> Result<Vec<u8>, CompileError> {
        let (mut buffer, mut message) = (std::ptr::null_mut(), std::ptr::null_mut());
        llvm! {
            if LLVMTargetMachineEmitToMemoryBuffer(self.0, module, kind, &mut message, &mut buffer) != 0 {
                return Err(CompileError::bug(take_message(message)));
            }
            let (start, size) = (LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer));
            let bytes = std::slice::from_raw_parts(start.cast(), size).to_vec();
            LLVMDisposeMemoryBuffer(buffer);
            Ok(bytes)
        }
    }
}

impl Drop for TargetMachine {
    fn drop(&mut self) {
        llvm!(LLVMDisposeTargetMachine(self.0));
    }
}
