//! Constants, as operands and as the initial values of variables.

use ferrocl_ir::{Name, Op, Relocation, Space, Type, Variable};
use ferrocl_llvm::{Shape, Unit, Val};
use llvm_sys::LLVMOpcode::*;
use llvm_sys::LLVMValueKind::*;
use smallvec::smallvec;

use super::body::Body;
use super::memory::{Step, steps};
use super::types::{Parts, Plain, members, part_types};
use super::{Error, Result};

fn unsupported(constant: Val) -> Error {
    Error::unsupported(format_args!("the constant '{}'", constant.print().trim()))
}

fn element(constant: Val, index: u32) -> Result<Val> {
    constant.element(index).ok_or_else(|| unsupported(constant))
}

/// The words of a wide integer, lowest first.
fn words(constant: Val) -> Result<Vec<u64>> {
    constant.words().ok_or_else(|| unsupported(constant))
}

impl Body<'_> {
    pub fn constant(&mut self, constant: Val) -> Result<Parts> {
        let ty = constant.ty();
        if constant.is_blank() {
            let types = part_types(self.unit, ty)?;
            return Ok(types.iter().map(|&ty| self.builder.constant(ty, 0)).collect());
        }
        if let Some(members) = members(self.unit, ty) {
            let mut parts = Parts::new();
            for (index, _) in (0..).zip(members) {
                parts.extend(self.parts(element(constant, index)?)?);
            }
            return Ok(parts);
        }
        let plain = Plain::of(ty)?;
        let value = match (constant.kind(), ty.shape()) {
            (LLVMConstantExprValueKind, _) => {
                let opcode = constant.opcode().ok_or_else(|| unsupported(constant))?;
                return self.operation(opcode, constant);
            }
            (LLVMGlobalAliasValueKind, _) => return self.parts(constant.operand(0)),
            (LLVMGlobalVariableValueKind, _) => {
                self.builder.value(Op::Address(constant.name().into()), &[], Type::PTR)
            }
            // Only blocks need the address of a function, and every call of a block is direct.
            (LLVMFunctionValueKind, _) => {
                let number = ferrocl_idioms::blocks::number(&constant.name());
                self.builder.constant(Type::PTR, number.unwrap_or(0))
            }
            (_, Shape::Vector(_, 1)) => return self.parts(element(constant, 0)?),
            (_, Shape::Vector(_, lanes)) => {
                let lanes = (0..lanes).map(|lane| self.single(element(constant, lane)?));
                let lanes = lanes.collect::<Result<Vec<_>>>()?;
                let bits = lanes.iter().map(|&lane| self.builder.function.bits(lane));
                match bits.collect::<Option<Vec<_>>>() {
                    Some(bits) => self.builder.function.constant_lanes(plain.ty, &bits),
                    None => self.builder.build(&lanes),
                }
            }
            (LLVMConstantIntValueKind, _) if plain.is_wide() => {
                let words = words(constant)?.into_iter();
                return Ok(words.map(|word| self.builder.constant(Type::I64, word)).collect());
            }
            _ => {
                let bits = constant.bits().ok_or_else(|| unsupported(constant))?;
                self.builder.constant(plain.ty, bits)
            }
        };
        Ok(smallvec![value])
    }
}

/// The space that clang numbers so, for `spir64`.
pub fn space(number: u32) -> Option<Space> {
    match number {
        1 => Some(Space::Global),
        2 => Some(Space::Constant),
        3 => Some(Space::Local),
        _ => None,
    }
}

pub fn variable(unit: Unit, source: Val) -> Result<Variable> {
    let ty = source.value_type();
    let fallback = if source.is_read_only() { Space::Constant } else { Space::Global };
    let mut variable = Variable {
        linkage: super::linkage(source),
        space: source.ty().address_space().and_then(space).unwrap_or(fallback),
        size: unit.size(ty),
        align: source.alignment().max(unit.align(ty)),
        bytes: Vec::new(),
        relocations: Vec::new(),
    };
    if let Some(value) = source.initialiser().filter(|_| variable.space != Space::Local) {
        write(unit, &mut variable, value, 0)?;
    }
    Ok(variable)
}

/// The largest variable that starts with anything but zeros.
const MAX_INITIALISED_BYTES: u64 = 1 << 30;

/// Lays a constant into a variable, past all that was written so far.
fn write(unit: Unit, variable: &mut Variable, constant: Val, offset: u64) -> Result<()> {
    if constant.is_blank() {
        return Ok(());
    }
    if offset > MAX_INITIALISED_BYTES {
        return Err(Error::unsupported("an initial value of over 1 GiB"));
    }
    let ty = constant.ty();
    if let Some(members) = members(unit, ty) {
        for (index, (_, start)) in (0..).zip(members) {
            write(unit, variable, element(constant, index)?, offset + start)?;
        }
        return Ok(());
    }
    let plain = Plain::of(ty)?;
    let size = plain.bits.div_ceil(8);
    let words = match ty.shape() {
        Shape::Vector(..) if !plain.bits.is_multiple_of(8) => return Err(unsupported(constant)),
        Shape::Vector(_, lanes) => {
            return (0..lanes).try_for_each(|lane| {
                write(unit, variable, element(constant, lane)?, offset + u64::from(lane * size))
            });
        }
        _ if plain.is_wide() && constant.opcode().is_none() => words(constant)?,
        _ => match evaluate(unit, constant)? {
            (None, bits) => vec![bits as u64],
            (Some(target), addend) if size == 8 => {
                variable.relocations.push(Relocation { offset, target, addend });
                vec![0]
            }
            _ => return Err(unsupported(constant)),
        },
    };
    variable.bytes.resize(offset as usize, 0);
    variable.bytes.extend(words.iter().flat_map(|word| word.to_le_bytes()).take(size as usize));
    Ok(())
}

/// A scalar constant as a number, to which the address of a variable may be added.
fn evaluate(unit: Unit, constant: Val) -> Result<(Option<Name>, i64)> {
    if let Some(bits) = constant.bits() {
        return Ok((None, bits as i64));
    }
    let operand = |index| evaluate(unit, constant.operand(index));
    match (constant.kind(), constant.opcode()) {
        _ if constant.is_blank() => Ok((None, 0)),
        (LLVMFunctionValueKind, _) => Ok((None, 0)),
        (LLVMGlobalVariableValueKind, _) => Ok((Some(constant.name().into()), 0)),
        (LLVMGlobalAliasValueKind, _)
        | (_, Some(LLVMAddrSpaceCast | LLVMBitCast | LLVMPtrToInt | LLVMIntToPtr | LLVMTrunc)) => {
            operand(0)
        }
        (_, Some(LLVMGetElementPtr)) => {
            let (base, start) = operand(0)?;
            let offset = steps(unit, constant)?.iter().try_fold(start, |sum, step| match step {
                Step::Bytes(bytes) => Some(sum.wrapping_add(*bytes)),
                Step::Index(..) => None,
            });
            Ok((base, offset.ok_or_else(|| unsupported(constant))?))
        }
        (_, Some(opcode @ (LLVMAdd | LLVMSub))) => match (opcode, operand(0)?, operand(1)?) {
            (LLVMAdd, (base, a), (None, b)) | (LLVMAdd, (None, a), (base, b)) => {
                Ok((base, a.wrapping_add(b)))
            }
            (LLVMSub, (base, a), (None, b)) => Ok((base, a.wrapping_sub(b))),
            (LLVMSub, (left, a), (right, b)) if left == right => Ok((None, a.wrapping_sub(b))),
            _ => Err(unsupported(constant)),
        },
        _ => Err(unsupported(constant)),
    }
}
