//! Addresses, loads, stores and atomics.

use ferrocl_idioms::{atomic, atomic_sum, atomic_update, displaced, float_extreme};
use ferrocl_ir::Order::Sequential;
use ferrocl_ir::abi::VARIABLE_PREFIX;
use ferrocl_ir::{Access, AtomicOp, BinaryOp, Conversion, Op, Predicate, Scalar, Type, Value};
use ferrocl_llvm::{Shape, Ty, Unit, Val};
use llvm_sys::LLVMOpcode::*;
use smallvec::{SmallVec, smallvec};

use super::body::Body;
use super::types::{Parts, Plain, container, members, part_types, unsupported};
use super::{Error, Result};

/// One term of the offset that a `getelementptr` adds.
pub enum Step {
    Bytes(i64),
    Index(Val, i64),
}

pub fn steps(unit: Unit, source: Val) -> Result<SmallVec<[Step; 4]>> {
    let mut shape = Shape::Array(source.indexed_type(), 0);
    let mut ty = source.indexed_type();
    let mut steps = SmallVec::new();
    for index in source.operands().skip(1) {
        let member = match shape {
            Shape::Array(element, _) | Shape::Vector(element, _) => {
                let scale = unit.size(element) as i64;
                steps.push(match index.signed() {
                    Some(index) => Step::Bytes(index.wrapping_mul(scale)),
                    None => Step::Index(index, scale),
                });
                element
            }
            Shape::Struct(_) => {
                let field = index.element(0).unwrap_or(index).bits();
                let field = field.ok_or_else(|| unsupported(ty))? as u32;
                steps.push(Step::Bytes(unit.field_offset(ty, field) as i64));
                ty.field(field)
            }
            _ => return Err(unsupported(ty)),
        };
        (ty, shape) = (member, member.shape());
    }
    Ok(steps)
}

/// Splits so many bits of memory into integers that cross no word, each with its offset.
fn pieces(bits: u32) -> impl Iterator<Item = (u32, Scalar)> {
    let (mut offset, size) = (0, bits.div_ceil(8));
    std::iter::from_fn(move || {
        let bytes = 1 << (size - offset).min(8).checked_ilog2()?;
        offset += bytes;
        Some((offset - bytes, container(8 * bytes)))
    })
}

/// Whether memory is only read through a pointer, which goes nowhere else.
fn is_only_read(pointer: Val) -> bool {
    let mut work = vec![pointer];
    while let Some(pointer) = work.pop() {
        for user in pointer.users() {
            match user.opcode() {
                Some(LLVMLoad) => {}
                Some(LLVMGetElementPtr | LLVMAddrSpaceCast) => work.push(user),
                Some(LLVMCall) => {
                    let copies = user.callee().name().starts_with("llvm.memcpy");
                    let reads = |index| (copies && index == 1) || user.is_by_value_argument(index);
                    if (0..).zip(user.arguments()).any(|(at, used)| used == pointer && !reads(at)) {
                        return false;
                    }
                }
                _ => return false,
            }
        }
    }
    true
}

/// Whether an address is an array plus steps, of which one is shorter than `bytes`.
fn steps_through_array(unit: Unit, mut address: Val, bytes: u64) -> bool {
    let mut has_short_step = false;
    while address.opcode() == Some(LLVMGetElementPtr) {
        let indexed = address.indexed_type();
        if address.operands().count() != 2 {
            return has_short_step && matches!(indexed.shape(), Shape::Array(..));
        }
        has_short_step |= unit.size(indexed) < bytes;
        address = address.operand(0);
    }
    has_short_step && address.is_constant()
}

impl Body<'_> {
    /// For a cast such as `*(uint *)(bytes + n)`, clang only asks for the alignment of the array's
    /// elements. Compilers for GPUs take the cast at its word, so the `alignment` check must too.
    /// No instruction of the CPU depends on an alignment of up to eight bytes.
    fn access(&self, source: Val, address: Val, ty: Ty) -> Access {
        let natural = self.unit.align(ty).min(8);
        let is_cast = self.names_variables
            && self.waived_alignments & natural == 0
            && steps_through_array(self.unit, address, natural.into());
        let align = source.alignment().max(if is_cast { natural } else { 1 });
        Access { align, volatile: source.is_volatile() }
    }

    /// Copies an argument that is passed by value. Callers pass the original, which they may go on
    /// to change; a kernel's stays as it is, so a kernel that only reads it needs no copy.
    pub fn private_copy(
        &mut self,
        function: Val,
        index: u32,
        parameter: Val,
    ) -> Result<Option<Value>> {
        let Some((ty, align)) = function.by_value(index) else { return Ok(None) };
        if function.is_kernel() && is_only_read(parameter) {
            return Ok(None);
        }
        let original = self.single(parameter)?;
        let (size, align) = (self.unit.size(ty), align.unwrap_or(self.unit.align(ty)));
        Ok(Some(ferrocl_idioms::private_copy(&mut self.builder, original, size, align)))
    }

    pub fn alloca(&mut self, source: Val) -> Result<Value> {
        let count = source.operand(0).bits();
        let size =
            count.and_then(|count| count.checked_mul(self.unit.size(source.allocated_type())));
        let size = size.ok_or_else(|| Error::unsupported("private memory of variable size"))?;
        let slot = self.builder.function.add_slot(size, source.alignment());
        let address = self.builder.slot_address(slot);
        if self.names_variables
            && match source.allocated_type().shape() {
                Shape::Array(..) | Shape::Struct(_) => true,
                // The name would keep a pointer in memory. One with a dot is clang's own.
                Shape::Pointer => false,
                _ => !source.name().contains('.'),
            }
        {
            let marker = format!("{VARIABLE_PREFIX}{}", source.name());
            self.builder.call(marker.into(), &[address], &[]);
        }
        Ok(address)
    }

    pub fn element_pointer(&mut self, source: Val) -> Result<Value> {
        let mut address = self.single(source.operand(0))?;
        let mut bytes = 0i64;
        for step in steps(self.unit, source)? {
            match step {
                Step::Bytes(more) => bytes = bytes.wrapping_add(more),
                Step::Index(index, scale) => {
                    let (bits, parts) = (Plain::of(index.ty())?.bits, self.parts(index)?);
                    let index = self.resize(&parts, bits, if bits <= 32 { 32 } else { 64 }, true);
                    address = self.builder.offset(address, index[0], scale);
                }
            }
        }
        let address = self.builder.offset_bytes(address, bytes);
        if self.builder.ty(address).is_vector() {
            return Ok(address);
        }
        Ok(self.builder.splat(address, Plain::of(source.ty())?.ty.lanes))
    }

    pub fn load(&mut self, source: Val) -> Result<Parts> {
        let [address] = self.singles(source)?;
        if source.is_atomic() {
            let ty = atomic_type(source.ty())?;
            return Ok(smallvec![atomic(
                &mut self.builder,
                AtomicOp::Load,
                Sequential,
                address,
                &[],
                ty
            )]);
        }
        part_types(self.unit, source.ty())?;
        let access = self.access(source, source.operand(0), source.ty());
        self.read(source.ty(), address, access)
    }

    fn read(&mut self, ty: Ty, address: Value, access: Access) -> Result<Parts> {
        let mut parts = Parts::new();
        if let Some(members) = members(self.unit, ty) {
            for (member, offset) in members {
                let address = self.builder.offset_bytes(address, offset as i64);
                parts.extend(self.read(member, address, displaced(access, offset))?);
            }
            return Ok(parts);
        }
        let plain = Plain::of(ty)?;
        if plain.is_native() {
            return Ok(self.builder.inst(Op::Load(access), &[address], &[plain.ty]));
        }
        for (offset, scalar) in pieces(plain.total_bits()) {
            let address = self.builder.offset_bytes(address, offset.into());
            let load = Op::Load(displaced(access, offset.into()));
            let piece = self.builder.value(load, &[address], Type::new(scalar, 1));
            let piece = self.builder.resize(Conversion::ZeroExtend, piece, Scalar::I64);
            self.deposit(&mut parts, piece, offset % 8 * 8);
        }
        Ok(self.unpack(&parts, plain))
    }

    pub fn store(&mut self, source: Val) -> Result<()> {
        let (value, address) = (source.operand(0), self.single(source.operand(1))?);
        let parts = self.parts(value)?;
        if source.is_atomic() {
            atomic_type(value.ty())?;
            let bits = self.as_bits(parts[0]);
            self.builder.effect(Op::Atomic(AtomicOp::Store, Sequential), &[address, bits]);
            return Ok(());
        }
        let access = self.access(source, source.operand(1), value.ty());
        self.write(value.ty(), &parts, address, access)
    }

    pub fn write(
        &mut self,
        ty: Ty,
        mut parts: &[Value],
        address: Value,
        access: Access,
    ) -> Result<()> {
        if let Some(members) = members(self.unit, ty) {
            for (member, offset) in members {
                let (own, rest) = parts.split_at(part_types(self.unit, member)?.len());
                let address = self.builder.offset_bytes(address, offset as i64);
                self.write(member, own, address, displaced(access, offset))?;
                parts = rest;
            }
            return Ok(());
        }
        let plain = Plain::of(ty)?;
        if plain.is_native() {
            self.builder.effect(Op::Store(access), &[address, parts[0]]);
            return Ok(());
        }
        let words = self.pack(parts, plain);
        for (offset, scalar) in pieces(plain.total_bits()) {
            let address = self.builder.offset_bytes(address, offset.into());
            let piece = self.shift(BinaryOp::LShr, words[offset as usize / 8], offset % 8 * 8);
            let piece = self.wrap(piece, scalar.bits());
            self.builder.effect(Op::Store(displaced(access, offset.into())), &[address, piece]);
        }
        Ok(())
    }

    pub fn compare_exchange(&mut self, source: Val) -> Result<Parts> {
        let [address, expected, new] = self.singles(source)?;
        let ty = atomic_type(source.operand(1).ty())?;
        let old = atomic(
            &mut self.builder,
            AtomicOp::CompareExchange,
            Sequential,
            address,
            &[expected, new],
            ty,
        );
        Ok(smallvec![old, self.builder.compare(Predicate::Eq, old, expected)])
    }

    pub fn read_modify_write(&mut self, source: Val) -> Result<Value> {
        use llvm_sys::LLVMAtomicRMWBinOp::*;
        let [address, operand] = self.singles(source)?;
        let ty = atomic_type(source.ty())?;
        let op = match source.atomic_operation() {
            LLVMAtomicRMWBinOpXchg => AtomicOp::Exchange,
            LLVMAtomicRMWBinOpAdd => AtomicOp::Add,
            LLVMAtomicRMWBinOpSub => AtomicOp::Sub,
            LLVMAtomicRMWBinOpAnd => AtomicOp::And,
            LLVMAtomicRMWBinOpOr => AtomicOp::Or,
            LLVMAtomicRMWBinOpXor => AtomicOp::Xor,
            LLVMAtomicRMWBinOpMax => AtomicOp::SMax,
            LLVMAtomicRMWBinOpMin => AtomicOp::SMin,
            LLVMAtomicRMWBinOpUMax => AtomicOp::UMax,
            LLVMAtomicRMWBinOpUMin => AtomicOp::UMin,
            other => {
                let update: fn(&mut ferrocl_ir::Builder, Value, Value) -> Value = match other {
                    LLVMAtomicRMWBinOpNand => |builder, a, b| {
                        let both = builder.binary(BinaryOp::And, a, b);
                        builder.not(both)
                    },
                    LLVMAtomicRMWBinOpFAdd => atomic_sum,
                    LLVMAtomicRMWBinOpFSub => |builder, a, b| builder.binary(BinaryOp::FSub, a, b),
                    LLVMAtomicRMWBinOpFMin => |builder, a, b| float_extreme(builder, false, a, b),
                    LLVMAtomicRMWBinOpFMax => |builder, a, b| float_extreme(builder, true, a, b),
                    _ => return Err(Error::unsupported("this atomic operation")),
                };
                return Ok(atomic_update(&mut self.builder, Sequential, address, operand, update));
            }
        };
        Ok(atomic(&mut self.builder, op, Sequential, address, &[operand], ty))
    }
}

fn atomic_type(ty: Ty) -> Result<Type> {
    match Plain::of(ty)? {
        plain if plain.is_native() && plain.total_bits() <= 64 => Ok(plain.ty),
        _ => Err(Error::unsupported(format_args!("an atomic '{}'", ty.print()))),
    }
}
