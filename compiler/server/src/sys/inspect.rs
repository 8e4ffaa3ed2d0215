//! Reads and edits instructions that are already in a unit.

use std::iter::successors;

use llvm_sys::core::*;
use llvm_sys::prelude::LLVMValueRef;
use llvm_sys::{LLVMIntPredicate, LLVMOpcode, LLVMRealPredicate, LLVMTypeKind};

use super::{Block, Type, UNNAMED, Unit, Value};

fn present(value: LLVMValueRef) -> Option<Value> {
    (!value.is_null()).then_some(Value(value))
}

impl Unit {
    /// The instructions of every function.
    pub fn instructions(&self) -> Vec<Value> {
        let mut all = Vec::new();
        let first = present(llvm!(LLVMGetFirstFunction(self.module)));
        for function in successors(first, |last| present(llvm!(LLVMGetNextFunction(last.0)))) {
            let mut block = llvm!(LLVMGetFirstBasicBlock(function.0));
            while !block.is_null() {
                all.extend(successors(present(llvm!(LLVMGetFirstInstruction(block))), |i| {
                    i.next()
                }));
                block = llvm!(LLVMGetNextBasicBlock(block));
            }
        }
        all
    }

    /// Moves the first instructions of the terminator's block into a new one that goes before it.
    pub fn cut_off(&self, head: &[Value], terminator: Value) {
        let rest = terminator.block();
        let append = |instruction: Value| llvm!(LLVMInsertIntoBuilder(self.builder, instruction.0));
        let first = Block(llvm!(LLVMInsertBasicBlockInContext(self.context, rest.0, UNNAMED)));
        // Without its terminator, a block's edges in can be moved while its edges out stay.
        llvm!(LLVMInstructionRemoveFromParent(terminator.0));
        Value(llvm!(LLVMBasicBlockAsValue(rest.0)))
            .replace_uses(Value(llvm!(LLVMBasicBlockAsValue(first.0))));
        self.position_at_end(rest);
        append(terminator);
        self.position_at_end(first);
        for &instruction in head {
            llvm!(LLVMInstructionRemoveFromParent(instruction.0));
            append(instruction);
        }
        self.jump(rest);
        // A block whose address has been asked for is never merged again.
        llvm!(LLVMBlockAddress(LLVMGetBasicBlockParent(rest.0), rest.0));
    }

    pub fn position_before(&self, instruction: Value) {
        llvm!(LLVMPositionBuilderBefore(self.builder, instruction.0));
    }

    /// The instruction must be neither a phi node nor a terminator.
    pub fn position_after(&self, instruction: Value) {
        self.position_before(instruction.next().expect("a terminator follows"));
    }
}

impl Value {
    /// Absent unless this is an instruction, as the methods below require.
    pub fn opcode(self) -> Option<LLVMOpcode> {
        present(llvm!(LLVMIsAInstruction(self.0))).map(|_| llvm!(LLVMGetInstructionOpcode(self.0)))
    }

    pub fn is_constant(self) -> bool {
        llvm!(LLVMIsConstant(self.0)) != 0
    }

    /// Whether a load or store is volatile.
    pub fn is_volatile(self) -> bool {
        llvm!(LLVMGetVolatile(self.0)) != 0
    }

    pub fn is_zero(self) -> bool {
        llvm!(LLVMIsNull(self.0)) != 0
    }

    pub fn block(self) -> Block {
        Block(llvm!(LLVMGetInstructionParent(self.0)))
    }

    pub fn operand(self, position: u32) -> Self {
        Self(llvm!(LLVMGetOperand(self.0, position)))
    }

    pub fn operands(self) -> impl Iterator<Item = Self> {
        (0..llvm!(LLVMGetNumOperands(self.0)) as u32).map(move |position| self.operand(position))
    }

    pub fn set_operand(self, position: u32, value: Self) {
        llvm!(LLVMSetOperand(self.0, position, value.0));
    }

    /// Where a phi node's operand comes from.
    pub fn incoming_block(self, position: u32) -> Block {
        Block(llvm!(LLVMGetIncomingBlock(self.0, position)))
    }

    /// The predicate of an integer comparison.
    pub fn predicate(self) -> LLVMIntPredicate {
        llvm!(LLVMGetICmpPredicate(self.0))
    }

    pub fn float_predicate(self) -> LLVMRealPredicate {
        llvm!(LLVMGetFCmpPredicate(self.0))
    }

    /// The type whose size scales the index of an address.
    pub fn indexed_type(self) -> Type {
        Type(llvm!(LLVMGetGEPSourceElementType(self.0)))
    }

    /// Whether a zero extension is known to be a sign extension too.
    pub fn is_not_negative(self) -> bool {
        llvm!(LLVMGetNNeg(self.0)) != 0
    }

    /// The name of the function that a call calls.
    pub fn callee_name(self) -> String {
        let mut length = 0;
        llvm! {
            let name = LLVMGetValueName2(LLVMGetCalledValue(self.0), &raw mut length);
            String::from_utf8_lossy(std::slice::from_raw_parts(name.cast(), length)).into_owned()
        }
    }

    /// The scalar of a shuffle that puts it in every lane.
    pub fn splatted(self) -> Option<Self> {
        self.opcode().filter(|&opcode| opcode == LLVMOpcode::LLVMShuffleVector)?;
        let lanes = 0..llvm!(LLVMGetNumMaskElements(self.0));
        let insert = self.operand(0);
        let is_splat = lanes.into_iter().all(|lane| llvm!(LLVMGetMaskValue(self.0, lane)) == 0)
            && insert.opcode() == Some(LLVMOpcode::LLVMInsertElement)
            && insert.operand(2).is_zero();
        is_splat.then(|| insert.operand(1))
    }

    pub fn has_uses(self) -> bool {
        !llvm!(LLVMGetFirstUse(self.0)).is_null()
    }

    pub fn replace_uses(self, replacement: Self) {
        llvm!(LLVMReplaceAllUsesWith(self.0, replacement.0));
    }

    /// Deletes an instruction that nothing uses. The handle is dead after.
    pub fn delete(self) {
        llvm!(LLVMInstructionEraseFromParent(self.0));
    }

    fn next(self) -> Option<Self> {
        present(llvm!(LLVMGetNextInstruction(self.0)))
    }
}

impl Block {
    /// The first block of the same function.
    pub fn entry(self) -> Self {
        Self(llvm!(LLVMGetEntryBasicBlock(LLVMGetBasicBlockParent(self.0))))
    }
}

impl Type {
    /// The number of lanes of a vector, and the bits in each.
    pub fn shape(self) -> Option<(u16, u32)> {
        use LLVMTypeKind::*;
        if llvm!(LLVMGetTypeKind(self.0)) != LLVMVectorTypeKind {
            return None;
        }
        let lane = llvm!(LLVMGetElementType(self.0));
        let bits = match llvm!(LLVMGetTypeKind(lane)) {
            LLVMIntegerTypeKind => llvm!(LLVMGetIntTypeWidth(lane)),
            LLVMHalfTypeKind => 16,
            LLVMFloatTypeKind => 32,
            _ => 64,
        };
        Some((llvm!(LLVMGetVectorSize(self.0)) as u16, bits))
    }

    pub fn is_integer(self) -> bool {
        llvm!(LLVMGetTypeKind(self.0)) == LLVMTypeKind::LLVMIntegerTypeKind
    }

    /// The type of a vector's lanes; of a scalar, itself.
    pub fn lane(self) -> Self {
        if self.shape().is_some() { Self(llvm!(LLVMGetElementType(self.0))) } else { self }
    }

    pub fn holds_pointers(self) -> bool {
        llvm!(LLVMGetTypeKind(self.lane().0)) == LLVMTypeKind::LLVMPointerTypeKind
    }

    pub fn all_ones(self) -> Value {
        Value(llvm!(LLVMConstAllOnes(self.0)))
    }
}
