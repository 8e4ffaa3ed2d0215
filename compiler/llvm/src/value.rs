//! Values in general, and constants, variables, functions and blocks.

use std::iter::successors;

use llvm_sys::core::*;
use llvm_sys::prelude::LLVMValueRef;
use llvm_sys::{LLVMCallConv, LLVMLinkage, LLVMOpcode, LLVMValueKind};

use crate::handle::{BasicBlock, Ty, Val, copy_text, raw_values, take_message};
use crate::types::Shape;

/// One of LLVM's tests for a class of values, which gives null for a value outside the class.
type Class = unsafe extern "C" fn(LLVMValueRef) -> LLVMValueRef;

/// A vector of scalar constants of one type.
pub fn constant_vector(lanes: &[Val]) -> Val {
    let ty = lanes[0].ty();
    assert!(ty.lanes(2).lane() == ty && lanes.iter().all(|it| it.is_constant() && it.ty() == ty));
    llvm!(Val::new(LLVMConstVector(raw_values(lanes).as_mut_ptr(), lanes.len() as u32)))
}

// Any value.
impl Val {
    /// # Safety
    /// `class` is one of the functions `LLVMIsA...`.
    pub(crate) unsafe fn is(self, class: Class) -> bool {
        // SAFETY: those functions take any live value.
        unsafe { !class(self.raw()).is_null() }
    }

    /// The pointer of a value that must be of this class.
    ///
    /// # Safety
    /// As for [`Self::is`].
    #[track_caller]
    pub(crate) unsafe fn of(self, class: Class) -> LLVMValueRef {
        // SAFETY: the caller's promise.
        assert!(unsafe { self.is(class) }, "`{}` is of the wrong class", self.print());
        self.raw()
    }

    pub fn kind(self) -> LLVMValueKind {
        llvm!(LLVMGetValueKind(self.raw()))
    }

    pub fn ty(self) -> Ty {
        llvm!(Ty::new(LLVMTypeOf(self.raw())))
    }

    pub fn name(self) -> String {
        let mut size = 0;
        llvm!(copy_text(LLVMGetValueName2(self.raw(), &mut size), size))
    }

    pub fn print(self) -> String {
        llvm!(take_message(LLVMPrintValueToString(self.raw())))
    }

    /// The opcode of an instruction or a constant expression.
    pub fn opcode(self) -> Option<LLVMOpcode> {
        match self.kind() {
            LLVMValueKind::LLVMConstantExprValueKind => Some(llvm!(LLVMGetConstOpcode(self.raw()))),
            _ => self.instruction_opcode(),
        }
    }

    pub fn instruction_opcode(self) -> Option<LLVMOpcode> {
        self.is_instruction().then(|| llvm!(LLVMGetInstructionOpcode(self.raw())))
    }

    pub fn is_instruction(self) -> bool {
        llvm!(self.is(LLVMIsAInstruction))
    }

    pub fn is_constant(self) -> bool {
        llvm!(LLVMIsConstant(self.raw())) != 0
    }

    pub fn is_zero(self) -> bool {
        llvm!(LLVMIsNull(self.raw())) != 0
    }

    /// Whether this is zero, undefined or poison.
    pub fn is_blank(self) -> bool {
        self.is_zero() || llvm!(LLVMIsUndef(self.raw())) != 0
    }

    /// The bits of a scalar integer or float constant of at most 64 bits.
    pub fn bits(self) -> Option<u64> {
        match (self.kind(), self.ty().shape()) {
            (LLVMValueKind::LLVMConstantIntValueKind, Shape::Integer(..=64)) => {
                Some(llvm!(LLVMConstIntGetZExtValue(self.raw())))
            }
            (LLVMValueKind::LLVMConstantFPValueKind, Shape::Float(scalar)) => llvm! {
                let context = LLVMGetTypeContext(self.ty().raw());
                let integer = LLVMIntTypeInContext(context, scalar.bits());
                Self::new(LLVMConstBitCast(self.raw(), integer)).bits()
            },
            _ => None,
        }
    }

    /// A scalar integer constant of at most 64 bits.
    pub fn signed(self) -> Option<i64> {
        let is_integer = self.kind() == LLVMValueKind::LLVMConstantIntValueKind;
        (is_integer && self.bits().is_some()).then(|| llvm!(LLVMConstIntGetSExtValue(self.raw())))
    }

    /// An element of a constant vector, array or struct.
    pub fn element(self, index: u32) -> Option<Self> {
        let has_elements =
            matches!(self.ty().shape(), Shape::Vector(..) | Shape::Array(..) | Shape::Struct(_));
        (has_elements && self.is_constant())
            .then(|| llvm!(Self::optional(LLVMGetAggregateElement(self.raw(), index))))?
    }

    /// The words of an integer constant of more than 64 bits, lowest first.
    pub fn words(self) -> Option<Vec<u64>> {
        let Shape::Integer(bits @ 65..) = self.ty().shape() else { return None };
        (self.kind() == LLVMValueKind::LLVMConstantIntValueKind).then(|| {
            llvm! {
                // The C API reads no wide constant, but a builder folds shifts of one.
                let context = LLVMGetTypeContext(self.ty().raw());
                let builder = LLVMCreateBuilderInContext(context);
                let word = |start: u32| {
                    let by = LLVMConstInt(self.ty().raw(), start.into(), 0);
                    let shifted = LLVMBuildLShr(builder, self.raw(), by, c"".as_ptr());
                    LLVMConstIntGetZExtValue(LLVMConstTrunc(shifted, LLVMInt64TypeInContext(context)))
                };
                let words = (0..bits).step_by(64).map(word).collect();
                LLVMDisposeBuilder(builder);
                words
            }
        })
    }

    /// The text and the constraints of inline assembly.
    pub fn assembly(self) -> [String; 2] {
        assert_eq!(self.kind(), LLVMValueKind::LLVMInlineAsmValueKind);
        [LLVMGetInlineAsmAsmString, LLVMGetInlineAsmConstraintString].map(|get| {
            let mut size = 0;
            llvm!(copy_text(get(self.raw(), &mut size), size))
        })
    }

    pub fn has_uses(self) -> bool {
        !llvm!(LLVMGetFirstUse(self.raw())).is_null()
    }

    /// The user of each use.
    pub fn users(self) -> impl Iterator<Item = Self> {
        let mut users = Vec::new();
        let mut next = llvm!(LLVMGetFirstUse(self.raw()));
        while !next.is_null() {
            users.push(llvm!(Self::new(LLVMGetUser(next))));
            next = llvm!(LLVMGetNextUse(next));
        }
        users.into_iter()
    }

    /// Instructions, constant expressions, aliases and metadata nodes have operands.
    fn operand_count(self) -> u32 {
        let has_operands = llvm!(self.is(LLVMIsAUser) || self.is(LLVMIsAMDNode));
        if has_operands { llvm!(LLVMGetNumOperands(self.raw())) as u32 } else { 0 }
    }

    #[track_caller]
    pub fn operand(self, index: u32) -> Self {
        assert!(index < self.operand_count(), "`{}` has no operand {index}", self.print());
        llvm!(Self::new(LLVMGetOperand(self.raw(), index)))
    }

    pub fn operands(self) -> impl Iterator<Item = Self> {
        (0..self.operand_count()).map(move |index| self.operand(index))
    }

    /// The text of a metadata string; of any other value, nothing.
    pub fn string(self) -> String {
        let mut size = 0;
        llvm!(copy_text(LLVMGetMDString(self.raw(), &mut size), size as usize))
    }
}

// Functions and variables.
impl Val {
    #[track_caller]
    fn global(self) -> LLVMValueRef {
        llvm!(self.of(LLVMIsAGlobalValue))
    }

    pub fn set_name(self, name: &str) {
        llvm!(LLVMSetValueName2(self.global(), name.as_ptr().cast(), name.len()));
    }

    pub fn is_declaration(self) -> bool {
        llvm!(LLVMIsDeclaration(self.global())) != 0
    }

    pub fn linkage(self) -> LLVMLinkage {
        llvm!(LLVMGetLinkage(self.global()))
    }

    /// Hides a function or variable from everything outside its unit.
    pub fn set_internal(self) {
        llvm!(LLVMSetLinkage(self.global(), LLVMLinkage::LLVMInternalLinkage));
    }

    pub fn value_type(self) -> Ty {
        llvm!(Ty::new(LLVMGlobalGetValueType(self.global())))
    }

    /// The operands of the metadata node of this kind.
    pub fn metadata(self, kind: &str) -> Option<Vec<Self>> {
        llvm! {
            let context = LLVMGetTypeContext(self.ty().raw());
            let kind = LLVMGetMDKindIDInContext(context, kind.as_ptr().cast(), kind.len() as u32);
            let mut count = 0;
            let entries = LLVMGlobalCopyAllMetadata(self.of(LLVMIsAGlobalObject), &mut count);
            let is_wanted = |&at: &u32| LLVMValueMetadataEntriesGetKind(entries, at) == kind;
            let found = (0..count as u32).find(is_wanted);
            let node = found.map(|at| LLVMValueMetadataEntriesGetMetadata(entries, at));
            LLVMDisposeValueMetadataEntries(entries);
            Some(Self::new(LLVMMetadataAsValue(context, node?)).operands().collect())
        }
    }
}

// Variables.
impl Val {
    pub fn initialiser(self) -> Option<Self> {
        llvm!(Self::optional(LLVMGetInitializer(self.of(LLVMIsAGlobalVariable))))
    }

    pub fn is_read_only(self) -> bool {
        llvm!(LLVMIsGlobalConstant(self.of(LLVMIsAGlobalVariable))) != 0
    }
}

// Functions.
impl Val {
    #[track_caller]
    pub(crate) fn function(self) -> LLVMValueRef {
        llvm!(self.of(LLVMIsAFunction))
    }

    pub fn blocks(self) -> impl Iterator<Item = BasicBlock> {
        let first = llvm!(BasicBlock::optional(LLVMGetFirstBasicBlock(self.function())));
        successors(first, |last| llvm!(BasicBlock::optional(LLVMGetNextBasicBlock(last.raw()))))
    }

    pub fn parameter(self, index: u32) -> Self {
        assert!(index < llvm!(LLVMCountParams(self.function())), "there is no parameter {index}");
        llvm!(Self::new(LLVMGetParam(self.raw(), index)))
    }

    pub fn parameters(self) -> impl Iterator<Item = Self> {
        (0..llvm!(LLVMCountParams(self.function()))).map(move |index| self.parameter(index))
    }

    pub fn result_type(self) -> Ty {
        llvm!(Ty::new(LLVMGetReturnType(LLVMGlobalGetValueType(self.function()))))
    }

    pub fn is_kernel(self) -> bool {
        llvm!(LLVMGetFunctionCallConv(self.function())) == KERNEL_CONVENTION
    }

    pub fn make_kernel(self) {
        llvm!(LLVMSetFunctionCallConv(self.function(), KERNEL_CONVENTION));
    }
}

const KERNEL_CONVENTION: u32 = LLVMCallConv::LLVMSPIRKERNELCallConv as u32;

impl BasicBlock {
    pub fn instructions(self) -> impl Iterator<Item = Val> {
        let first = llvm!(Val::optional(LLVMGetFirstInstruction(self.raw())));
        successors(first, |last| llvm!(Val::optional(LLVMGetNextInstruction(last.raw()))))
    }

    pub fn terminator(self) -> Val {
        llvm!(Val::new(LLVMGetBasicBlockTerminator(self.raw())))
    }

    /// The blocks that lead here, once for each edge.
    pub fn predecessors(self) -> impl Iterator<Item = Self> {
        llvm!(Val::new(LLVMBasicBlockAsValue(self.raw()))).users().map(Val::block)
    }

    /// The first block of the same function.
    pub fn entry(self) -> Self {
        llvm!(Self::new(LLVMGetEntryBasicBlock(LLVMGetBasicBlockParent(self.raw()))))
    }
}
