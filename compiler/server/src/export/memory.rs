//! Instructions that read or write memory.

use ferrocl_ir::abi::STREAMED_BYTES;
use ferrocl_ir::{Access, AtomicOp, Inst, Op, Order, Scalar, Type};
use ferrocl_llvm::{Attribute, Ty, Val};
use llvm_sys::LLVMAtomicRMWBinOp::*;
use llvm_sys::LLVMIntPredicate::LLVMIntEQ;
use llvm_sys::LLVMOpcode::{LLVMAnd, LLVMPtrToInt};

use super::Purpose;
use super::function::Body;

impl Body<'_, '_> {
    pub(super) fn memory(&self, inst: &Inst, args: &[Val]) -> Option<Val> {
        let llvm = self.llvm;
        let ty = self.return_type(inst);
        match inst.op {
            Op::Load(access) => return Some(self.plain(llvm.load(ty, args[0]), access)),
            Op::MaskedLoad(access)
            | Op::MaskedStore(access)
            | Op::Gather(access)
            | Op::Scatter(access) => {
                return self.masked(inst, access, args);
            }
            Op::Atomic(op, order) => {
                // Programs commonly take and release a lock with no fence, and GPUs allow that.
                let pin = || (order != Order::Sequential).then(|| llvm.fence(true));
                pin();
                let old = self.atomic(op, order, ty, args);
                pin();
                return old;
            }
            Op::Store(access) => _ = self.plain(llvm.store(args[0], args[1]), access),
            Op::Stream => self.stream(self.function.ty(inst.args[1]), args[0], args[1]),
            Op::Copy(access) => self.range("llvm.memmove", access, args, &[0, 1]),
            Op::Fill(access) => self.range("llvm.memset", access, args, &[0]),
            Op::Prefetch => {
                let [read, nearest_cache, data] = [0, 3, 1].map(|n| llvm.scalar(Scalar::I32, n));
                llvm.effect("llvm.prefetch", &[args[0], read, nearest_cache, data]);
            }
            Op::Fence => llvm.fence(false),
            ref op => unreachable!("{op:?} in a lowered module"),
        }
        None
    }

    /// Only whole lines gain from going around the caches, and the instruction needs aligned ones.
    fn stream(&self, ty: Type, address: Val, value: Val) {
        let llvm = self.llvm;
        let word = |bits: u32| self.constant(Type::I64, bits.into());
        let bits = llvm.cast(LLVMPtrToInt, address, llvm.ty(Type::I64));
        let within = llvm.binary(LLVMAnd, bits, word(STREAMED_BYTES - 1));
        let step = (STREAMED_BYTES / ty.scalar.bytes()) as u16;
        let around = || {
            for first in (0..ty.lanes).step_by(step.into()) {
                let place = llvm.offset(llvm.ty(ty.element()), address, word(first.into()));
                let store = llvm.store(place, llvm.shuffle(value, value, first..first + step));
                store.set_alignment(STREAMED_BYTES);
                llvm.set_non_temporal(store);
            }
            within
        };
        let through = || {
            self.plain(llvm.store(address, value), Access::aligned(1));
            within
        };
        self.either(llvm.compare(LLVMIntEQ, within, word(0)), around, through);
    }

    /// A copy or fill, whose operands at `addresses` are pointers.
    fn range(&self, name: &str, access: Access, args: &[Val], addresses: &[u32]) {
        let overloaded = addresses.iter().map(|&position| position as usize).chain([2]);
        let overloads: Vec<_> = overloaded.map(|position| args[position].ty()).collect();
        let volatile = self.llvm.scalar(Scalar::Bool, access.volatile.into());
        let args = [args[0], args[1], args[2], volatile];
        let call = self.llvm.intrinsic(name, &overloads, &args, self.llvm.return_type(&[]));
        for &position in addresses {
            self.align(call, position, access);
        }
    }

    fn align(&self, call: Val, position: u32, access: Access) {
        let align = Attribute::Align(self.alignment(access));
        call.set_argument_attribute(position, align);
    }

    fn atomic(&self, op: AtomicOp, order: Order, ty: Ty, args: &[Val]) -> Option<Val> {
        let llvm = self.llvm;
        let update = match op {
            AtomicOp::Load => {
                let load = llvm.load(ty, args[0]);
                load.set_order(order);
                return Some(load);
            }
            AtomicOp::Store => {
                llvm.store(args[0], args[1]).set_order(order);
                return None;
            }
            AtomicOp::CompareExchange => {
                return Some(llvm.compare_exchange(args[0], args[1], args[2], order));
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
        Some(llvm.atomic(update, args[0], args[1], order))
    }

    pub(super) fn plain(&self, instruction: Val, access: Access) -> Val {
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
