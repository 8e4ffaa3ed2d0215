//! Binary operators and comparisons.

use ferrocl_ir::{BinaryOp, Flags, Predicate, Value};
use ferrocl_llvm::Val;
use llvm_sys::LLVMOpcode::{self, *};
use smallvec::smallvec;

use super::Result;
use super::body::Body;
use super::types::{Parts, Plain};

/// What an integer instruction promises. An `or` of disjoint bits is a sum that cannot wrap.
pub fn flags(source: Val) -> Flags {
    match source.opcode().filter(|_| source.is_instruction()) {
        Some(LLVMAdd | LLVMSub | LLVMMul | LLVMShl) => {
            Flags::new(source.no_signed_wrap(), source.no_unsigned_wrap())
        }
        Some(LLVMOr) if source.is_disjoint() => Flags::NO_WRAP,
        _ => Flags::NONE,
    }
}

impl Body<'_> {
    pub fn arithmetic(&mut self, opcode: LLVMOpcode, source: Val) -> Result<Parts> {
        let plain = Plain::of(source.ty())?;
        let flags = flags(source);
        let op = match opcode {
            LLVMOr if plain.is_native() && flags == Flags::NO_WRAP => BinaryOp::Add,
            LLVMAdd => BinaryOp::Add,
            LLVMSub => BinaryOp::Sub,
            LLVMMul => BinaryOp::Mul,
            LLVMSDiv => BinaryOp::SDiv,
            LLVMUDiv => BinaryOp::UDiv,
            LLVMSRem => BinaryOp::SRem,
            LLVMURem => BinaryOp::URem,
            LLVMShl => BinaryOp::Shl,
            LLVMLShr => BinaryOp::LShr,
            LLVMAShr => BinaryOp::AShr,
            LLVMAnd => BinaryOp::And,
            LLVMOr => BinaryOp::Or,
            LLVMXor => BinaryOp::Xor,
            LLVMFAdd => BinaryOp::FAdd,
            LLVMFSub => BinaryOp::FSub,
            LLVMFMul => BinaryOp::FMul,
            LLVMFDiv => BinaryOp::FDiv,
            _ => unreachable!("{opcode:?} is no binary operator"),
        };
        self.binary(op, flags, source)
    }

    /// Applies an operation to the first two operands of an instruction.
    pub fn binary(&mut self, op: BinaryOp, flags: Flags, source: Val) -> Result<Parts> {
        let plain = Plain::of(source.operand(0).ty())?;
        if plain.is_native() {
            let [a, b] = self.singles(source)?;
            return Ok(smallvec![self.builder.binary_with(op, flags, a, b)]);
        }
        let (a, b) = (self.parts(source.operand(0))?, self.parts(source.operand(1))?);
        self.integer_binary(op, &a, &b, plain.bits)
    }

    pub fn compare_integers(&mut self, source: Val) -> Result<Value> {
        use llvm_sys::LLVMIntPredicate::*;
        let (a, b) = (self.parts(source.operand(0))?, self.parts(source.operand(1))?);
        let (predicate, a, b) = match source.integer_predicate() {
            LLVMIntEQ => (Predicate::Eq, a, b),
            LLVMIntNE => (Predicate::Ne, a, b),
            LLVMIntULT => (Predicate::ULt, a, b),
            LLVMIntULE => (Predicate::ULe, a, b),
            LLVMIntUGT => (Predicate::ULt, b, a),
            LLVMIntUGE => (Predicate::ULe, b, a),
            LLVMIntSLT => (Predicate::SLt, a, b),
            LLVMIntSLE => (Predicate::SLe, a, b),
            LLVMIntSGT => (Predicate::SLt, b, a),
            LLVMIntSGE => (Predicate::SLe, b, a),
        };
        Ok(self.integer_compare(predicate, &a, &b, Plain::of(source.operand(0).ty())?.bits))
    }

    pub fn compare_floats(&mut self, source: Val) -> Result<Value> {
        use llvm_sys::LLVMRealPredicate::*;
        let [a, b] = self.singles(source)?;
        let builder = &mut self.builder;
        let predicate = source.float_predicate();
        let direct = match predicate {
            LLVMRealPredicateFalse | LLVMRealPredicateTrue => {
                builder.constant(Plain::of(source.ty())?.ty, 0)
            }
            LLVMRealOEQ => builder.compare(Predicate::FEq, a, b),
            LLVMRealUNE => builder.compare(Predicate::FNe, a, b),
            LLVMRealOLT | LLVMRealUGE => builder.compare(Predicate::FLt, a, b),
            LLVMRealOLE | LLVMRealUGT => builder.compare(Predicate::FLe, a, b),
            LLVMRealOGT | LLVMRealULE => builder.compare(Predicate::FLt, b, a),
            LLVMRealOGE | LLVMRealULT => builder.compare(Predicate::FLe, b, a),
            LLVMRealUNO | LLVMRealORD => builder.compare(Predicate::FUnordered, a, b),
            LLVMRealONE | LLVMRealUEQ => {
                let less = builder.compare(Predicate::FLt, a, b);
                let greater = builder.compare(Predicate::FLt, b, a);
                builder.binary(BinaryOp::Or, less, greater)
            }
        };
        Ok(match predicate {
            LLVMRealPredicateTrue
            | LLVMRealUGE
            | LLVMRealUGT
            | LLVMRealULE
            | LLVMRealULT
            | LLVMRealORD
            | LLVMRealUEQ => builder.not(direct),
            _ => direct,
        })
    }
}
