//! Slots, and the instructions that read or write memory.

use cranelift_codegen::ir::{
    AtomicRmwOp, InstBuilder, MemFlagsData, StackSlotData, StackSlotKind, Value, types,
};
use ferrocl_ir::{Access, AtomicOp, CompileError, Conversion, Inst, Op, Scalar, Slot};
use ferrocl_loader::libcall;

use crate::function::{AlignedSlot, Translator, clif_type};
use crate::too_large;

/// All that Cranelift aligns a frame to.
const STACK_ALIGN: u32 = 16;

/// An access that is said not to trap is dropped if nothing uses it.
fn flags(access: Access) -> MemFlagsData {
    if access.volatile { MemFlagsData::new() } else { MemFlagsData::new().with_notrap() }
}

fn integer_like(scalar: Scalar) -> Scalar {
    Scalar::integer(scalar.bits()).expect("every scalar is as wide as some integer")
}

impl Translator<'_> {
    pub fn create_slots(&mut self) -> Result<(), CompileError> {
        for slot in self.function.slots.values() {
            let padding = u64::from(slot.align.saturating_sub(STACK_ALIGN));
            let size = slot.size.max(1).saturating_add(padding);
            let size = u32::try_from(size).map_err(|_| too_large())?;
            let shift = slot.align.clamp(1, STACK_ALIGN).ilog2() as u8;
            let data = StackSlotData::new(StackSlotKind::ExplicitSlot, size, shift);
            let handle = self.builder.create_sized_stack_slot(data);
            self.slots.push(AlignedSlot { slot: handle, align: slot.align });
        }
        Ok(())
    }

    pub fn slot_address(&mut self, slot: Slot) -> Value {
        let AlignedSlot { slot, align } = self.slots[slot.as_u32() as usize];
        let address = self.builder.ins().stack_addr(types::I64, slot, 0);
        if align <= STACK_ALIGN {
            return address;
        }
        let raised = self.builder.ins().iadd_imm_s(address, i64::from(align) - 1);
        self.builder.ins().band_imm_s(raised, -i64::from(align))
    }

    pub fn memory(&mut self, inst: &Inst, args: &[Value]) -> Option<Value> {
        match inst.op {
            Op::Load(access) => {
                let ty = clif_type(self.scalar(inst.result()));
                return Some(self.builder.ins().load(ty, flags(access), args[0], 0));
            }
            // Cranelift's are all sequentially consistent.
            Op::Atomic(op, _) => return self.atomic(op, inst, args),
            Op::Store(access) => _ = self.builder.ins().store(flags(access), args[1], args[0], 0),
            Op::Copy(_) => _ = self.libcall(libcall::MEMMOVE, args, types::I64),
            Op::Fill(_) => _ = self.libcall(libcall::MEMSET, args, types::I64),
            Op::Fence => _ = self.builder.ins().fence(),
            Op::Prefetch => {}
            ref op => unreachable!("{op:?} in a lowered module of scalars"),
        }
        None
    }

    fn atomic(&mut self, op: AtomicOp, inst: &Inst, args: &[Value]) -> Option<Value> {
        let (flags, address) = (MemFlagsData::new(), args[0]);
        let update = match op {
            AtomicOp::Load => {
                let scalar = self.scalar(inst.result());
                let integer = integer_like(scalar);
                let bits = self.builder.ins().atomic_load(clif_type(integer), flags, address);
                return Some(self.convert(Conversion::Bitcast, bits, integer, scalar));
            }
            AtomicOp::Store => {
                let scalar = self.scalar(inst.args[1]);
                let bits = self.convert(Conversion::Bitcast, args[1], scalar, integer_like(scalar));
                self.builder.ins().atomic_store(flags, bits, address);
                return None;
            }
            AtomicOp::CompareExchange => {
                return Some(self.builder.ins().atomic_cas(flags, address, args[1], args[2]));
            }
            AtomicOp::Exchange => AtomicRmwOp::Xchg,
            AtomicOp::Add => AtomicRmwOp::Add,
            AtomicOp::Sub => AtomicRmwOp::Sub,
            AtomicOp::And => AtomicRmwOp::And,
            AtomicOp::Or => AtomicRmwOp::Or,
            AtomicOp::Xor => AtomicRmwOp::Xor,
            AtomicOp::SMin => AtomicRmwOp::Smin,
            AtomicOp::SMax => AtomicRmwOp::Smax,
            AtomicOp::UMin => AtomicRmwOp::Umin,
            AtomicOp::UMax => AtomicRmwOp::Umax,
        };
        let ty = clif_type(self.scalar(inst.result()));
        Some(self.builder.ins().atomic_rmw(ty, flags, update, address, args[1]))
    }
}
