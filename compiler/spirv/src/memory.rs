//! Variables, addresses, loads, stores and atomics.

use ferrocl_idioms::{atomic, atomic_update, float_extreme};
use ferrocl_ir::Conversion::{Bitcast, SignExtend, ZeroExtend};
use ferrocl_ir::{self as ir, Access, AtomicOp, BinaryOp, Predicate, Scalar, Type, Value};
use rspirv::spirv::{MemoryAccess, MemorySemantics, Op, StorageClass};

use crate::binary::{Id, Instruction};
use crate::body::{Body, Parts};
use crate::types::{Shape, Ty, TypeData};
use crate::{Error, Result};

/// Reads one set of memory operands, and gives the words after it.
fn access(operands: &[u32], natural: u32) -> Result<(Access, &[u32])> {
    let Some((&mask, rest)) = operands.split_first() else {
        return Ok((Access::aligned(natural), &[]));
    };
    let volatile = mask & MemoryAccess::VOLATILE.bits() != 0;
    match rest {
        _ if mask & MemoryAccess::ALIGNED.bits() == 0 => {
            Ok((Access { align: natural, volatile }, rest))
        }
        &[align, ref rest @ ..] if align.is_power_of_two() => {
            Ok((Access { align, volatile }, rest))
        }
        _ => Err(Error::new("the alignment is missing or no power of two")),
    }
}

/// What is assumed where no alignment is stated: a pointer into a packed struct says nothing of it.
fn lane_alignment(ty: &TypeData) -> u32 {
    ty.plain().map_or(1, |ty| ty.scalar.bytes())
}

impl Body<'_> {
    pub fn memory(&mut self, source: &Instruction) -> Result<Option<Parts>> {
        let value = match source.op {
            Op::Variable => self.variable(source)?,
            Op::Load => return self.load(source).map(Some),
            Op::Store => {
                let [address, value] = source.take()?;
                let (address, (ty, parts)) = (self.single(address)?, self.typed(value)?);
                self.write(&ty, &parts, address, access(source.from(2), lane_alignment(&ty))?.0)?;
                return Ok(Some(Vec::new()));
            }
            Op::CopyMemory | Op::CopyMemorySized => return self.copy(source).map(Some),
            Op::AccessChain | Op::InBoundsAccessChain => self.access_chain(source, false)?,
            Op::PtrAccessChain | Op::InBoundsPtrAccessChain => self.access_chain(source, true)?,
            Op::PtrDiff => {
                let size = self.pointer(source.take::<1>()?[0])?.1.size;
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

    fn variable(&mut self, source: &Instruction) -> Result<Value> {
        let pointee = self.declarations.pointee(&*self.declarations.ty(source.result_type)?)?;
        let access = Access::aligned(self.declarations.alignment(source.result, pointee.align)?);
        let slot = self.builder.function.add_slot(pointee.size, access.align);
        let address = self.builder.slot_address(slot);
        let Some(&initial) = source.operands.get(1) else { return Ok(address) };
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
        if let Some((built_in, _)) = self.declarations.built_ins.get(&pointer) {
            return Ok(vec![self.built_in(*built_in, self.result_type(source)?)?]);
        }
        let (address, ty) = (self.single(pointer)?, self.declarations.ty(source.result_type)?);
        self.read(&ty, address, access(source.from(1), lane_alignment(&ty))?.0)
    }

    /// The address of a part, and the access to it.
    fn place(&mut self, address: Value, offset: u64, access: Access) -> (Value, Access) {
        (
            self.builder.offset_bytes(address, offset as i64),
            ferrocl_idioms::displaced(access, offset),
        )
    }

    /// In memory a `Bool` is a byte.
    pub fn read(&mut self, ty: &TypeData, address: Value, access: Access) -> Result<Parts> {
        let parts = self.declarations.layout(ty)?.into_iter().map(|(ty, offset)| {
            let (address, access) = self.place(address, offset, access);
            if ty.scalar != Scalar::Bool {
                return self.builder.value(ir::Op::Load(access), &[address], ty);
            }
            let byte =
                self.builder.value(ir::Op::Load(access), &[address], ty.with_scalar(Scalar::I8));
            self.builder.compare_constant(Predicate::Ne, byte, 0)
        });
        Ok(parts.collect())
    }

    pub fn write(
        &mut self,
        ty: &TypeData,
        parts: &[Value],
        address: Value,
        access: Access,
    ) -> Result<()> {
        for (&(mut part), (ty, offset)) in parts.iter().zip(self.declarations.layout(ty)?) {
            let (address, access) = self.place(address, offset, access);
            if ty.scalar == Scalar::Bool {
                part = self.builder.resize(ZeroExtend, part, Scalar::I8);
            }
            self.builder.effect(ir::Op::Store(access), &[address, part]);
        }
        Ok(())
    }

    fn copy(&mut self, source: &Instruction) -> Result<Parts> {
        let [destination, origin] = self.singles(source)?;
        let (size, operands) = if source.op == Op::CopyMemory {
            let size = self.pointer(source.operands[0])?.1.size;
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

    fn access_chain(&mut self, source: &Instruction, steps_first: bool) -> Result<Value> {
        let (mut address, mut ty) = self.pointer(source.take::<1>()?[0])?;
        let mut bytes = 0i64;
        for (position, &index) in source.from(1).iter().enumerate() {
            let index = self.single(index)?;
            let known = self.builder.function.signed(index);
            let scale = match (&ty.shape, known) {
                _ if steps_first && position == 0 => ty.size,
                (Shape::Plain(vector), _) => vector.scalar.bytes().into(),
                (Shape::Array(element, _), _) => {
                    ty = element.clone();
                    ty.size
                }
                (Shape::Struct(_), Some(field)) => {
                    let (member, offset, _) = ty.member(field as u64)?;
                    (ty, bytes) = (member, bytes.wrapping_add(offset as i64));
                    continue;
                }
                _ => return Err(Error::new("an index does not fit its type")),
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
        Ok(self.builder.offset_bytes(address, bytes))
    }

    /// Scopes and orders are passed over, as all our atomics are sequentially consistent.
    pub fn atomic(&mut self, source: &Instruction) -> Result<Option<Parts>> {
        /// Where an instruction's operands come from.
        enum Operands {
            None,
            Value,
            Constant(u64),
            NewAndExpected,
        }
        let (op, operands) =
            match source.op {
                Op::AtomicLoad => (AtomicOp::Load, Operands::None),
                Op::AtomicStore => (AtomicOp::Store, Operands::Value),
                Op::AtomicFlagClear => (AtomicOp::Store, Operands::Constant(0)),
                Op::AtomicFlagTestAndSet => (AtomicOp::Exchange, Operands::Constant(1)),
                Op::AtomicExchange => (AtomicOp::Exchange, Operands::Value),
                Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => {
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
                        atomic_update(&mut self.builder, address, operand, |builder, a, b| {
                            match source.op {
                                Op::AtomicFAddEXT => builder.binary(BinaryOp::FAdd, a, b),
                                op => float_extreme(builder, op == Op::AtomicFMaxEXT, a, b),
                            }
                        });
                    return Ok(Some(vec![old]));
                }
                _ => return Ok(None),
            };
        let (address, pointee) = self.pointer(source.take::<1>()?[0])?;
        let ty = pointee.plain()?;
        let operands = match operands {
            Operands::None => vec![],
            Operands::Value => self.singles::<1>(&source.skip(3))?.to_vec(),
            Operands::Constant(bits) => vec![self.builder.constant(ty, bits)],
            Operands::NewAndExpected => {
                self.singles::<2>(&source.skip(4))?.into_iter().rev().collect()
            }
        };
        if op == AtomicOp::Store {
            self.builder.effect(ir::Op::Atomic(op), &[address, operands[0]]);
            return Ok(Some(Vec::new()));
        }
        let mut old = atomic(&mut self.builder, op, address, &operands, ty);
        if source.op == Op::AtomicFlagTestAndSet {
            old = self.builder.compare_constant(Predicate::Ne, old, 0);
        }
        Ok(Some(vec![old]))
    }
}
