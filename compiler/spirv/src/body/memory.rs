//! Variables, addresses, loads and stores.

use ferrocl_ir::Conversion::{Bitcast, SignExtend, ZeroExtend};
use ferrocl_ir::{self as ir, Access, BinaryOp, Predicate, Scalar, Type, Value};
use rspirv::spirv::{MemoryAccess, MemorySemantics, Op, StorageClass};

use super::{Body, Parts};
use crate::binary::{Id, Instruction};
use crate::error::{Error, Result};
use crate::types::{Shape, Ty, TypeData};

/// Reads one set of memory operands, and gives the words after it.
fn access(operands: &[u32], natural: u32) -> Result<(Access, &[u32])> {
    let Some((&mask, rest)) = operands.split_first() else {
        return Ok((Access::aligned(natural), &[]));
    };
    let volatile = mask & MemoryAccess::VOLATILE.bits() != 0;
    let (align, rest) = match rest {
        _ if mask & MemoryAccess::ALIGNED.bits() == 0 => (natural, rest),
        &[align, ref rest @ ..] if align.is_power_of_two() => (align, rest),
        _ => return Err(Error::invalid("the alignment is missing or no power of two")),
    };
    // Each of these hints has one operand.
    let hints = MemoryAccess::ALIAS_SCOPE_INTEL_MASK | MemoryAccess::NO_ALIAS_INTEL_MASK;
    let skipped = (mask & hints.bits()).count_ones() as usize;
    Ok((Access { align, volatile }, rest.get(skipped..).unwrap_or_default()))
}

/// The offsets and types of the integers that together fill the bytes of a partial limb.
fn pieces(bits: u32) -> impl Iterator<Item = (u64, Type)> {
    let bytes = bits.div_ceil(8);
    let types = [Type::I64, Type::I32, Type::I16, Type::I8].into_iter();
    let used = types.filter(move |ty| bytes & ty.bytes() != 0);
    used.map(move |ty| (u64::from(bytes & !(2 * ty.bytes() - 1)), ty))
}

/// The alignment to assume when none is stated. It is low, as the pointer may be into a packed struct.
fn lane_alignment(ty: &TypeData) -> u32 {
    ty.plain().map_or(1, |ty| ty.scalar.bytes())
}

impl Body<'_> {
    pub fn memory(&mut self, source: &Instruction) -> Result<Option<Parts>> {
        let value = match source.op {
            Op::Variable | Op::UntypedVariableKHR => self.variable(source)?,
            Op::Load => return self.load(source).map(Some),
            Op::Store => {
                let [address, value] = source.take()?;
                let (address, (ty, parts)) = (self.single(address)?, self.typed(value)?);
                self.write(&ty, &parts, address, access(source.from(2), lane_alignment(&ty))?.0)?;
                return Ok(Some(Vec::new()));
            }
            Op::CopyMemory | Op::CopyMemorySized => return self.copy(source).map(Some),
            Op::AccessChain
            | Op::InBoundsAccessChain
            | Op::PtrAccessChain
            | Op::InBoundsPtrAccessChain => {
                let (base, ty) = self.pointer(source.take::<1>()?[0])?;
                let steps = matches!(source.op, Op::PtrAccessChain | Op::InBoundsPtrAccessChain);
                self.access_chain(base, ty, source.from(1), steps)?
            }
            Op::UntypedAccessChainKHR
            | Op::UntypedInBoundsAccessChainKHR
            | Op::UntypedPtrAccessChainKHR
            | Op::UntypedInBoundsPtrAccessChainKHR => {
                let [ty, base] = source.take()?;
                let (base, ty) = (self.single(base)?, self.declarations.ty(ty)?);
                let steps = matches!(
                    source.op,
                    Op::UntypedPtrAccessChainKHR | Op::UntypedInBoundsPtrAccessChainKHR
                );
                self.access_chain(base, ty, source.from(2), steps)?
            }
            Op::UntypedPrefetchKHR => {
                let address = self.singles::<1>(source)?;
                return Ok(Some(self.builder.inst(ir::Op::Prefetch, &address, &[]).into_vec()));
            }
            Op::PtrDiff => {
                let size = self.pointee_size(source.take::<1>()?[0])?.unwrap_or(1);
                let [a, b] =
                    self.singles(source)?.map(|at| self.builder.convert(Bitcast, at, Type::I64));
                let bytes = self.builder.binary(BinaryOp::Sub, a, b);
                let count = self.builder.binary_constant(BinaryOp::SDiv, bytes, size);
                self.builder.resize(SignExtend, count, self.result_type(source)?.scalar)
            }
            Op::SizeOf => {
                let size = self.pointer(source.take::<1>()?[0])?.1.size;
                self.builder.constant(self.result_type(source)?, size)
            }
            Op::GenericCastToPtrExplicit => {
                let name = match StorageClass::from_u32(source.take::<2>()?[1]) {
                    Some(StorageClass::CrossWorkgroup) => "__to_global",
                    Some(StorageClass::Workgroup) => "__to_local",
                    _ => "__to_private",
                };
                let pointer = self.singles::<1>(source)?;
                self.builder.call(name.into(), &pointer, &[Type::PTR])[0]
            }
            Op::GenericPtrMemSemantics => {
                let pointer = self.singles::<1>(source)?;
                let local = self.builder.call("__to_local".into(), &pointer, &[Type::PTR])[0];
                let is_local = self.builder.compare_constant(Predicate::Ne, local, 0);
                let [local, global] =
                    [MemorySemantics::WORKGROUP_MEMORY, MemorySemantics::CROSS_WORKGROUP_MEMORY]
                        .map(|semantics| self.builder.constant(Type::I32, semantics.bits().into()));
                self.builder.select(is_local, local, global)
            }
            _ => return Ok(None),
        };
        Ok(Some(vec![value]))
    }

    /// An address, and the type that lies there.
    pub fn pointer(&mut self, id: Id) -> Result<(Value, Ty)> {
        let (ty, parts) = self.typed(id)?;
        let pointee = self.declarations.pointee(&ty)?;
        Ok((parts[0], pointee))
    }

    /// The size of what a pointer points to, unless it is untyped.
    fn pointee_size(&mut self, id: Id) -> Result<Option<u64>> {
        match self.typed(id)?.0.shape {
            Shape::Pointer { pointee: None, .. } => Ok(None),
            _ => Ok(Some(self.pointer(id)?.1.size)),
        }
    }

    fn variable(&mut self, source: &Instruction) -> Result<Value> {
        let (pointee, initial) = self.declarations.variable_contents(source)?;
        let access = Access::aligned(self.declarations.alignment(source.result, pointee.align)?);
        let slot = self.builder.function.add_slot(pointee.size, access.align);
        let address = self.builder.slot_address(slot);
        let Some(initial) = initial else { return Ok(address) };
        let constant = self.declarations.constants.get(&initial);
        if pointee.is_aggregate() && constant.is_some_and(|constant| constant.parts.is_none()) {
            let zero = self.builder.constant(Type::I8, 0);
            let size = self.builder.constant(Type::I64, pointee.size);
            self.builder.effect(ir::Op::Fill(access), &[address, zero, size]);
        } else {
            let (ty, parts) = self.typed(initial)?;
            self.write(&ty, &parts, address, access)?;
        }
        Ok(address)
    }

    fn load(&mut self, source: &Instruction) -> Result<Parts> {
        let [pointer] = source.take()?;
        let ty = self.declarations.ty(source.result_type)?;
        if let Some(variable) = self.declarations.built_ins.get(&pointer)
            && variable.pointee.plain() == ty.plain()
        {
            return Ok(vec![self.built_in(variable.built_in, ty.plain()?)?]);
        }
        let address = self.single(pointer)?;
        if let Some(lane) = self.built_in_lane(address, &ty) {
            return Ok(vec![lane]);
        }
        self.read(&ty, address, access(source.from(1), lane_alignment(&ty))?.0)
    }

    /// What lies at an address, if that is one lane of a built-in variable. DPC++ reads ids so.
    fn built_in_lane(&mut self, address: Value, ty: &TypeData) -> Option<Value> {
        let &(vector, offset) = self.built_in_addresses.get(&address)?;
        let (whole, ty) = (self.builder.ty(vector), ty.plain().ok()?);
        let lane = (0..whole.lanes).find(|&it| i64::from(it) * i64::from(ty.bytes()) == offset)?;
        (ty == whole.element()).then(|| self.builder.extract(vector, lane))
    }

    /// The address of a part, and the access to it.
    fn part_access(&mut self, address: Value, offset: u64, access: Access) -> (Value, Access) {
        (
            self.builder.offset_bytes(address, offset as i64),
            ferrocl_idioms::displaced(access, offset),
        )
    }

    /// In memory a `Bool` is a byte.
    pub fn read(&mut self, ty: &TypeData, address: Value, access: Access) -> Result<Parts> {
        let parts = self.declarations.layout(ty)?.into_iter().map(|part| {
            let (ty, (address, access)) = (part.ty, self.part_access(address, part.offset, access));
            if let Some(bits) = part.partial_bits {
                return self.read_partial_limb(bits, address, access);
            }
            if ty.scalar != Scalar::Bool {
                return self.builder.value(ir::Op::Load(access), &[address], ty);
            }
            let byte =
                self.builder.value(ir::Op::Load(access), &[address], ty.with_scalar(Scalar::I8));
            self.builder.compare_constant(Predicate::Ne, byte, 0)
        });
        Ok(parts.collect())
    }

    fn read_partial_limb(&mut self, bits: u32, address: Value, access: Access) -> Value {
        let mut limb = self.builder.constant(Type::I64, 0);
        for (offset, ty) in pieces(bits) {
            let (address, access) = self.part_access(address, offset, access);
            let piece = self.builder.value(ir::Op::Load(access), &[address], ty);
            let piece = self.builder.resize(ZeroExtend, piece, Scalar::I64);
            let piece = self.builder.binary_constant(BinaryOp::Shl, piece, 8 * offset);
            limb = self.builder.binary(BinaryOp::Or, limb, piece);
        }
        self.builder.binary_constant(BinaryOp::And, limb, (1 << bits) - 1)
    }

    /// Writes no byte beyond those that hold the limb's bits.
    fn write_partial_limb(&mut self, limb: Value, bits: u32, address: Value, access: Access) {
        for (offset, ty) in pieces(bits) {
            let (address, access) = self.part_access(address, offset, access);
            let piece = self.builder.binary_constant(BinaryOp::LShr, limb, 8 * offset);
            let piece = self.builder.resize(ZeroExtend, piece, ty.scalar);
            self.builder.effect(ir::Op::Store(access), &[address, piece]);
        }
    }

    pub fn write(
        &mut self,
        ty: &TypeData,
        parts: &[Value],
        address: Value,
        access: Access,
    ) -> Result<()> {
        for (&(mut value), part) in parts.iter().zip(self.declarations.layout(ty)?) {
            let (address, access) = self.part_access(address, part.offset, access);
            if let Some(bits) = part.partial_bits {
                self.write_partial_limb(value, bits, address, access);
                continue;
            }
            if part.ty.scalar == Scalar::Bool {
                value = self.builder.resize(ZeroExtend, value, Scalar::I8);
            }
            self.builder.effect(ir::Op::Store(access), &[address, value]);
        }
        Ok(())
    }

    fn copy(&mut self, source: &Instruction) -> Result<Parts> {
        let [destination, origin] = self.singles(source)?;
        let (size, operands) = if source.op == Op::CopyMemory {
            let [to, from] = source.take()?;
            let size = self.pointee_size(to)?.or(self.pointee_size(from)?);
            let size = size.ok_or_else(Error::mistyped)?;
            (self.builder.constant(Type::I64, size), source.from(2))
        } else {
            let [size] = self.singles(&source.skip(2))?;
            (self.builder.resize(ZeroExtend, size, Scalar::I64), source.from(3))
        };
        let (first, rest) = access(operands, 1)?;
        let second = if rest.is_empty() { first } else { access(rest, 1)?.0 };
        let both = Access {
            align: first.align.min(second.align),
            volatile: first.volatile || second.volatile,
        };
        self.builder.effect(ir::Op::Copy(both), &[destination, origin, size]);
        Ok(Vec::new())
    }

    /// With `steps_first`, the first index counts whole objects of the type `ty`.
    fn access_chain(
        &mut self,
        mut address: Value,
        mut ty: Ty,
        indices: &[Id],
        steps_first: bool,
    ) -> Result<Value> {
        let mut bytes = 0i64;
        for (position, &index) in indices.iter().enumerate() {
            let index = match self.typed(index)?.0.shape {
                Shape::Wide(_) => self.limbs(index, true)?[0],
                _ => self.single(index)?,
            };
            let known = self.builder.function.signed(index);
            let scale = match (&ty.shape, known) {
                _ if steps_first && position == 0 => ty.size,
                (Shape::Plain(vector), _) => vector.scalar.bytes().into(),
                (&Shape::WideVector(bits, _), _) if bits.is_multiple_of(8) => (bits / 8).into(),
                (Shape::WideVector(..), _) => {
                    return Err(Error::unsupported(
                        "the address of a lane that starts inside a byte",
                    ));
                }
                (Shape::Array(element, _), _) => {
                    ty = element.clone();
                    ty.size
                }
                (Shape::Struct(_), Some(field)) => {
                    let (member, offset, _) = ty.member(field as u64)?;
                    (ty, bytes) = (member, bytes.wrapping_add(offset as i64));
                    continue;
                }
                _ => return Err(Error::invalid("an index does not fit its type")),
            };
            match known {
                Some(index) => bytes = bytes.wrapping_add(index.wrapping_mul(scale as i64)),
                None => {
                    let is_long = self.builder.ty(index) == Type::I64;
                    let index = self.builder.resize(
                        SignExtend,
                        index,
                        if is_long { Scalar::I64 } else { Scalar::I32 },
                    );
                    address = self.builder.offset(address, index, scale as i64);
                }
            }
        }
        let result = self.builder.offset_bytes(address, bytes);
        if let Some(&(vector, offset)) = self.built_in_addresses.get(&address) {
            self.built_in_addresses.insert(result, (vector, offset.wrapping_add(bytes)));
        }
        Ok(result)
    }
}
