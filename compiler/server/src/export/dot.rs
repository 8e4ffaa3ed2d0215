//! Dot products of the four bytes in each 32-bit lane.

use ferrocl_cpu::DotProduct;
use ferrocl_ir::Type;
use ferrocl_llvm::Val;
use llvm_sys::LLVMOpcode::*;

use super::function::Body;

/// Flipping these bits changes each byte by as much as takes it from one sign's range to the other's.
const TOP_BITS: u64 = 0x8080_8080;

impl Body<'_, '_> {
    pub(super) fn dot(&self, signs: [bool; 2], ty: Type, operands: [Val; 2]) -> Val {
        let llvm = self.llvm;
        let differences = |it: &DotProduct| (0..2).filter(|&at| it.signs[at] != signs[at]).count();
        let usable = self.exporter.cpu.dot_products().filter(|it| differences(it) <= 1);
        let Some(instruction) = usable.min_by_key(differences).filter(|_| ty.is_vector()) else {
            return self.dot_by_bytes(signs, ty, operands);
        };
        let Some(odd) = (0..2).find(|&at| instruction.signs[at] != signs[at]) else {
            return self.dot_by_registers(instruction, ty, operands);
        };
        // As the instruction reads them, an operand's bytes are the flipped ones less the top bits.
        let top_bits = self.constant(ty, TOP_BITS);
        let [flipped, excess] =
            [llvm.binary(LLVMXor, operands[odd], top_bits), top_bits].map(|new| {
                let mut operands = operands;
                operands[odd] = new;
                self.dot_by_registers(instruction, ty, operands)
            });
        llvm.binary(LLVMSub, flipped, excess)
    }

    fn dot_by_registers(&self, instruction: DotProduct, ty: Type, operands: [Val; 2]) -> Val {
        let llvm = self.llvm;
        let lanes = (self.exporter.cpu.target().vector_bits / 32) as u16;
        let (words, bytes) =
            (llvm.ty(ty.with_lanes(lanes)), llvm.ty(Type::I8.with_lanes(4 * lanes)));
        let overloads = &[words, bytes][..instruction.overloads];
        let register = |first: u16| {
            let [a, b] = operands.map(|operand| {
                let own = (first..first + lanes).map(|lane| lane.min(ty.lanes - 1));
                llvm.cast(LLVMBitCast, llvm.shuffle(operand, operand, own), bytes)
            });
            llvm.intrinsic(instruction.intrinsic, overloads, &[words.zero(), a, b], words)
        };
        llvm.join((0..ty.lanes).step_by(lanes.into()).map(register).collect(), ty.lanes)
    }

    fn dot_by_bytes(&self, signs: [bool; 2], ty: Type, operands: [Val; 2]) -> Val {
        let llvm = self.llvm;
        [24, 16, 8, 0].into_iter().fold(llvm.ty(ty).zero(), |sum, shift| {
            let [a, b] = [0, 1].map(|at| {
                let raised = llvm.binary(LLVMShl, operands[at], self.constant(ty, shift));
                let lower = if signs[at] { LLVMAShr } else { LLVMLShr };
                llvm.binary(lower, raised, self.constant(ty, 24))
            });
            llvm.binary(LLVMAdd, sum, llvm.binary(LLVMMul, a, b))
        })
    }
}
