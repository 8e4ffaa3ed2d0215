//! Atomic instructions.

use ferrocl_idioms::{atomic, atomic_sum, atomic_update, float_extreme};
use ferrocl_ir::{self as ir, AtomicOp, Order, Predicate, Type};
use rspirv::spirv::{MemorySemantics, Op};

use super::{Body, Parts};
use crate::binary::Instruction;
use crate::error::Result;

impl Body<'_> {
    /// The order that the semantics at this position of the operands ask for.
    fn order(&self, source: &Instruction, position: usize) -> Order {
        const ORDERS: [(MemorySemantics, Order); 4] = [
            (MemorySemantics::ACQUIRE, Order::Acquire),
            (MemorySemantics::RELEASE, Order::Release),
            (MemorySemantics::ACQUIRE_RELEASE, Order::AcquireRelease),
            (MemorySemantics::SEQUENTIALLY_CONSISTENT, Order::Sequential),
        ];
        let known = source.operands.get(position).and_then(|&id| self.declarations.number(id).ok());
        let asked =
            ORDERS.iter().filter(|it| known.is_none_or(|bits| bits as u32 & it.0.bits() != 0));
        asked.fold(Order::Relaxed, |order, it| order.and(it.1))
    }

    /// Scopes are ignored, because all our atomics hold for the whole machine.
    pub fn atomic(&mut self, source: &Instruction) -> Result<Option<Parts>> {
        /// Where an instruction's operands come from.
        enum Operands {
            None,
            Value,
            Constant(u64),
            NewAndExpected,
        }
        let mut order = self.order(source, 2);
        let (op, operands) = match source.op {
            Op::AtomicLoad => (AtomicOp::Load, Operands::None),
            Op::AtomicStore => (AtomicOp::Store, Operands::Value),
            Op::AtomicFlagClear => (AtomicOp::Store, Operands::Constant(0)),
            Op::AtomicFlagTestAndSet => (AtomicOp::Exchange, Operands::Constant(1)),
            Op::AtomicExchange => (AtomicOp::Exchange, Operands::Value),
            Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => {
                order = order.and(self.order(source, 3));
                (AtomicOp::CompareExchange, Operands::NewAndExpected)
            }
            Op::AtomicIIncrement => (AtomicOp::Add, Operands::Constant(1)),
            Op::AtomicIDecrement => (AtomicOp::Sub, Operands::Constant(1)),
            Op::AtomicIAdd => (AtomicOp::Add, Operands::Value),
            Op::AtomicISub => (AtomicOp::Sub, Operands::Value),
            Op::AtomicSMin => (AtomicOp::SMin, Operands::Value),
            Op::AtomicSMax => (AtomicOp::SMax, Operands::Value),
            Op::AtomicUMin => (AtomicOp::UMin, Operands::Value),
            Op::AtomicUMax => (AtomicOp::UMax, Operands::Value),
            Op::AtomicAnd => (AtomicOp::And, Operands::Value),
            Op::AtomicOr => (AtomicOp::Or, Operands::Value),
            Op::AtomicXor => (AtomicOp::Xor, Operands::Value),
            Op::AtomicFAddEXT | Op::AtomicFMinEXT | Op::AtomicFMaxEXT => {
                let ([address], [operand]) =
                    (self.singles(source)?, self.singles(&source.skip(3))?);
                let old =
                    atomic_update(&mut self.builder, order, address, operand, |builder, a, b| {
                        match source.op {
                            Op::AtomicFAddEXT => atomic_sum(builder, a, b),
                            op => float_extreme(builder, op == Op::AtomicFMaxEXT, a, b),
                        }
                    });
                return Ok(Some(vec![old]));
            }
            _ => return Ok(None),
        };
        let [address] = self.singles(source)?;
        // The pointer may be untyped. A flag is a 32-bit integer, and a store brings its own type.
        let ty = match source.op {
            Op::AtomicFlagClear | Op::AtomicFlagTestAndSet | Op::AtomicStore => Type::I32,
            _ => self.result_type(source)?,
        };
        let operands = match operands {
            Operands::None => vec![],
            Operands::Value => self.singles::<1>(&source.skip(3))?.to_vec(),
            Operands::Constant(bits) => vec![self.builder.constant(ty, bits)],
            Operands::NewAndExpected => {
                self.singles::<2>(&source.skip(4))?.into_iter().rev().collect()
            }
        };
        if op == AtomicOp::Store {
            self.builder.effect(ir::Op::Atomic(op, order), &[address, operands[0]]);
            return Ok(Some(Vec::new()));
        }
        let mut old = atomic(&mut self.builder, op, order, address, &operands, ty);
        if source.op == Op::AtomicFlagTestAndSet {
            old = self.builder.compare_constant(Predicate::Ne, old, 0);
        }
        Ok(Some(vec![old]))
    }
}
