//! Instructions that read or write memory.

use ferrocl_ir::{Access, AtomicOp, Inst, Op, Scalar};
use llvm_sys::LLVMAtomicRMWBinOp::*;

use super::Purpose;
use super::function::Body;
use crate::sys::{Attribute, Type, Value};

impl Body<'_, '_> {
    pub(super) fn memory(&self, inst: &Inst, args: &[Value]) -> Option<Value> {
        let unit = self.unit;
        let ty = self.return_type(inst);
        match inst.op {
            Op::Load(access) => return Some(self.plain(unit.load(ty, args[0]), access)),
            Op::MaskedLoad(access)
            | Op::MaskedStore(access)
            | Op::Gather(access)
            | Op::Scatter(access) => {
                return self.masked(inst, access, args);
            }
            Op::Atomic(op) => return self.atomic(op, ty, args),
            Op::Store(access) => _ = self.plain(unit.store(args[0], args[1]), access),
            Op::Copy(access) => self.range("llvm.memmove", access, args, &[0, 1]),
            Op::Fill(access) => self.range("llvm.memset", access, args, &[0]),
            Op::Prefetch => {
                let [read, nearest_cache, data] = [0, 3, 1].map(|n| unit.scalar(Scalar::I32, n));
                unit.simple("llvm.prefetch", &[args[0], read, nearest_cache, data]);
            }
            Op::Fence => unit.fence(false),
            ref op => unreachable!("{op:?} in a lowered module"),
        }
        None
    }

    /// A copy or fill, whose operands at `addresses` are pointers.
    fn range(&self, name: &str, access: Access, args: &[Value], addresses: &[u32]) {
        let overloaded = addresses.iter().map(|&position| position as usize).chain([2]);
        let overloads: Vec<_> = overloaded.map(|position| args[position].ty()).collect();
        let volatile = self.unit.scalar(Scalar::Bool, access.volatile.into());
        let call = self.unit.intrinsic(name, &overloads, &[args[0], args[1], args[2], volatile]);
        for &position in addresses {
            self.align(call, position, access);
        }
    }

    fn align(&self, call: Value, position: u32, access: Access) {
        let align = Attribute::Number("align", self.alignment(access).into());
        self.unit.set_argument_attribute(call, position, align);
    }

    fn atomic(&self, op: AtomicOp, ty: Type, args: &[Value]) -> Option<Value> {
        let unit = self.unit;
        let update = match op {
            AtomicOp::Load => {
                let load = unit.load(ty, args[0]);
                load.set_sequentially_consistent();
                return Some(load);
            }
            AtomicOp::Store => {
                unit.store(args[0], args[1]).set_sequentially_consistent();
                return None;
            }
            AtomicOp::CompareExchange => {
                return Some(unit.compare_exchange(args[0], args[1], args[2]));
            }
            AtomicOp::Exchange => LLVMAtomicRMWBinOpXchg,
            AtomicOp::Add => LLVMAtomicRMWBinOpAdd,
            AtomicOp::Sub => LLVMAtomicRMWBinOpSub,
            AtomicOp::And => LLVMAtomicRMWBinOpAnd,
            AtomicOp::Or => LLVMAtomicRMWBinOpOr,
            AtomicOp::Xor => LLVMAtomicRMWBinOpXor,
            AtomicOp::SMin => LLVMAtomicRMWBinOpMin,
            AtomicOp::SMax => LLVMAtomicRMWBinOpMax,
            AtomicOp::UMin => LLVMAtomicRMWBinOpUMin,
            AtomicOp::UMax => LLVMAtomicRMWBinOpUMax,
        };
        Some(unit.atomic(update, args[0], args[1]))
    }

    pub(super) fn plain(&self, instruction: Value, access: Access) -> Value {
        instruction.set_alignment(self.alignment(access));
        instruction.set_volatile(access.volatile);
        instruction
    }

    /// A buffer in the application's own memory may be less aligned than its type, so LLVM is never
    /// told enough to choose an instruction that would fault.
    pub(super) fn alignment(&self, access: Access) -> u32 {
        access.align.clamp(1, if self.exporter.purpose == Purpose::Code { 8 } else { u32::MAX })
    }
}
