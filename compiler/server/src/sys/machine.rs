//! LLVM's model of the CPU: running passes, and emitting code.

use std::ffi::CStr;
use std::sync::Once;

use ferrocl_cpu::Cpu;
use ferrocl_ir::CompileError;
use llvm_sys::core::*;
use llvm_sys::error::{LLVMDisposeErrorMessage, LLVMGetErrorMessage};
use llvm_sys::prelude::LLVMModuleRef;
use llvm_sys::support::LLVMParseCommandLineOptions;
use llvm_sys::target::*;
use llvm_sys::target_machine::*;
use llvm_sys::transforms::pass_builder::*;

use super::unit::c_string;
use super::{UNNAMED, Unit, take_message};

/// Registers the target and sets LLVM's global options. It must run before any thread uses LLVM.
pub fn initialise(options: &[&CStr]) {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let words = [c"ferrocl-llvm"].iter().chain(options);
        let words: Vec<_> = words.map(|word| word.as_ptr()).collect();
        llvm! {
            LLVMInitializeX86TargetInfo();
            LLVMInitializeX86Target();
            LLVMInitializeX86TargetMC();
            LLVMInitializeX86AsmPrinter();
            LLVMParseCommandLineOptions(words.len() as i32, words.as_ptr(), UNNAMED);
        }
    });
}

pub struct Machine {
    raw: LLVMTargetMachineRef,
    cpu: Cpu,
}

impl Machine {
    pub fn new(cpu: Cpu) -> Result<Self, CompileError> {
        let triple = c_string(cpu.triple());
        let (mut target, mut message) = (std::ptr::null_mut(), std::ptr::null_mut());
        if llvm!(LLVMGetTargetFromTriple(triple.as_ptr(), &raw mut target, &raw mut message)) != 0 {
            return Err(CompileError::bug(take_message(message)));
        }
        let raw = llvm!(LLVMCreateTargetMachine(
            target,
            triple.as_ptr(),
            c_string(cpu.llvm_processor()).as_ptr(),
            c_string(&cpu.llvm_features()).as_ptr(),
            LLVMCodeGenOptLevel::LLVMCodeGenLevelDefault,
            LLVMRelocMode::LLVMRelocPIC,
            LLVMCodeModel::LLVMCodeModelSmall,
        ));
        Ok(Self { raw, cpu })
    }

    pub fn cpu(&self) -> Cpu {
        self.cpu
    }

    /// An empty unit for this machine.
    pub fn unit(&self) -> Unit {
        let unit = Unit::new();
        llvm! {
            LLVMSetTarget(unit.module, c_string(self.cpu.triple()).as_ptr());
            let layout = LLVMCreateTargetDataLayout(self.raw);
            LLVMSetModuleDataLayout(unit.module, layout);
            LLVMDisposeTargetData(layout);
        }
        unit
    }

    /// Runs passes, written as for `opt -passes`.
    pub fn run(&self, unit: &Unit, passes: &str) -> Result<(), CompileError> {
        llvm! {
            let options = LLVMCreatePassBuilderOptions();
            let error = LLVMRunPasses(unit.module, c_string(passes).as_ptr(), self.raw, options);
            LLVMDisposePassBuilderOptions(options);
            if error.is_null() {
                return Ok(());
            }
            let message = LLVMGetErrorMessage(error);
            let text = CStr::from_ptr(message).to_string_lossy().into_owned();
            LLVMDisposeErrorMessage(message);
            Err(CompileError::bug(text))
        }
    }

    pub fn object(&self, unit: Unit) -> Result<Vec<u8>, CompileError> {
        self.emit(unit.module, LLVMCodeGenFileType::LLVMObjectFile)
    }

    pub fn assembly(&self, unit: &Unit) -> Result<String, CompileError> {
        // Emitting changes a module.
        let copy = llvm!(LLVMCloneModule(unit.module));
        let text = self.emit(copy, LLVMCodeGenFileType::LLVMAssemblyFile);
        llvm!(LLVMDisposeModule(copy));
        Ok(String::from_utf8_lossy(&text?).into_owned())
    }

    fn emit(
        &self,
        module: LLVMModuleRef,
        kind: LLVMCodeGenFileType,
    ) -> Result<Vec<u8>, CompileError> {
        let (mut buffer, mut message) = (std::ptr::null_mut(), std::ptr::null_mut());
        llvm! {
            let (out, error) = (&raw mut buffer, &raw mut message);
            if LLVMTargetMachineEmitToMemoryBuffer(self.raw, module, kind, error, out) != 0 {
                return Err(CompileError::bug(take_message(message)));
            }
            let (start, size) = (LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer));
            let bytes = std::slice::from_raw_parts(start.cast(), size).to_vec();
            LLVMDisposeMemoryBuffer(buffer);
            Ok(bytes)
        }
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        llvm!(LLVMDisposeTargetMachine(self.raw));
    }
}
