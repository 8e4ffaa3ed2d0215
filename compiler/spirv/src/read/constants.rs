//! Reads the declarations of constants.

use std::collections::BTreeMap;

use ferrocl_idioms::{Known, evaluate};
use ferrocl_ir::{self as ir, Function, Type};
use rspirv::spirv::{Decoration, Op};
use rustc_hash::FxHashMap;

use crate::binary::{Instruction, number};
use crate::body::Body;
use crate::declarations::{Constant, Declarations};
use crate::error::{Error, Result};
use crate::types::Shape;

/// Values for specialisation constants by their ids: little-endian bits, zero-extended.
pub type Specialisations = BTreeMap<u32, u64>;

/// The `CLK_*` value of a sampler, whose addressing modes are in SPIR-V's order.
fn sampler_bits([addressing, normalised, filter]: [u32; 3]) -> u64 {
    u64::from(addressing.min(4) << 1 | normalised & 1 | 0x10 << (filter & 1))
}

impl Declarations<'_> {
    pub(super) fn declare_constant(
        &mut self,
        source: &Instruction,
        specialisations: &Specialisations,
    ) -> Result<()> {
        if source.result_type == 0 {
            return Err(Error::unsupported("this instruction outside a function"));
        }
        let ty = self.ty(source.result_type)?;
        let id = self.decoration_word(source.result, Decoration::SpecId);
        let chosen = id.and_then(|id| specialisations.get(&id).copied());
        let scalar = |default: u64| -> Result<_> {
            let (ty, bits) = (ty.plain()?, chosen.unwrap_or(default));
            let bits = if ty == Type::BOOL { (bits != 0).into() } else { bits };
            Ok(Some(vec![Known::scalar(ty.element(), bits)]))
        };
        let parts = match source.op {
            Op::ConstantNull | Op::Undef => None,
            Op::ConstantTrue | Op::SpecConstantTrue => scalar(1)?,
            Op::ConstantFalse | Op::SpecConstantFalse => scalar(0)?,
            Op::Constant | Op::SpecConstant if matches!(ty.shape, Shape::Wide(_)) => {
                let mut limbs = source.operands.chunks(2).map(number);
                let parts = self.layout(&ty)?.into_iter().map(|part| {
                    let default = limbs.next().unwrap_or(0);
                    let limb = chosen.map_or(default, |it| if part.offset == 0 { it } else { 0 });
                    let unused = 64 - part.partial_bits.unwrap_or(64);
                    Known::scalar(Type::I64, limb & u64::MAX >> unused)
                });
                Some(parts.collect())
            }
            Op::Constant | Op::SpecConstant => scalar(number(source.operands))?,
            Op::ConstantSampler => scalar(sampler_bits(source.take()?))?,
            Op::ConstantComposite | Op::SpecConstantComposite if ty.is_aggregate() => {
                let mut parts = Vec::new();
                for &member in source.operands {
                    parts.extend(self.known_parts(member)?);
                }
                Some(parts)
            }
            Op::ConstantComposite | Op::SpecConstantComposite if ty.wide_bits().is_some() => {
                let construction = Instruction { op: Op::CompositeConstruct, ..*source };
                let parts = self.evaluated(&construction)?;
                Some(
                    parts
                        .ok_or_else(|| Error::unsupported("a lane that is not known in advance"))?,
                )
            }
            Op::ConstantComposite | Op::SpecConstantComposite => {
                let lanes = source.operands.iter().map(|&lane| self.number(lane));
                let lanes = lanes.collect::<Result<Vec<_>>>()?;
                let ty = ty.plain()?.with_lanes(lanes.len() as u16);
                Some(vec![Known { ty, base: None, lanes }])
            }
            _ => return Err(Error::unsupported("this instruction outside a function")),
        };
        if let Some(parts) = &parts
            && !parts.iter().map(|part| part.ty).eq(self.part_types(&ty)?)
        {
            return Err(Error::mistyped());
        }
        self.constants.insert(source.result, Constant { ty, parts });
        Ok(())
    }
}

impl<'a> Declarations<'a> {
    /// Evaluates an `OpSpecConstantOp`. If its value depends on a built-in variable or on the
    /// library, each function that uses it computes it instead.
    pub(super) fn declare_operation(&mut self, source: &Instruction<'a>) -> Result<()> {
        let (operation, ty) = (source.embedded()?, self.ty(source.result_type)?);
        match self.evaluated(&operation)? {
            None => drop(self.computed.insert(source.result, operation)),
            parts => drop(self.constants.insert(source.result, Constant { ty, parts })),
        }
        Ok(())
    }

    /// Translates an operation as a function, and gives its value if that is known in advance.
    fn evaluated(&self, operation: &Instruction) -> Result<Option<Vec<Known>>> {
        let ty = self.ty(operation.result_type)?;
        let mut function = Function::new(&[], &self.part_types(&ty)?);
        let mut body = Body::new(self, &mut function);
        let results = body.operation(operation)?;
        body.builder.terminate(ir::Terminator::Return(results.clone()));
        if !results.iter().map(|&it| function.ty(it)).eq(function.results.iter().copied()) {
            return Err(Error::mistyped());
        }
        if function.blocks.len() > 1 {
            return Err(Error::unsupported("this operation in a constant"));
        }
        ir::verify_function(&function).map_err(Error::invalid)?;
        Ok(evaluate(&function))
    }
}

pub fn specialisation_sizes(instructions: &[Instruction]) -> BTreeMap<u32, usize> {
    let mut ids = FxHashMap::default();
    let mut type_sizes = FxHashMap::default();
    let mut sizes = BTreeMap::new();
    for source in instructions {
        match (source.op, source.operands) {
            (Op::Decorate, &[target, decoration, id])
                if decoration == Decoration::SpecId as u32 =>
            {
                ids.insert(target, id);
            }
            (Op::TypeBool, _) => type_sizes.extend([(source.result, 1)]),
            (Op::TypeInt | Op::TypeFloat, &[bits, ..]) => {
                type_sizes.insert(source.result, bits.div_ceil(8) as usize);
            }
            (Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse, _) => {
                sizes.extend(ids.get(&source.result).zip(type_sizes.get(&source.result_type)));
            }
            _ => {}
        }
    }
    sizes
}
