//! Constants and program-scope variables.

use ferrocl_idioms::{Known, evaluate};
use ferrocl_ir::{self as ir, Function, Relocation, Space, Type, Variable};
use rspirv::spirv::{BuiltIn, Decoration, Op, StorageClass};

use crate::binary::{Id, Instruction, number};
use crate::body::Body;
use crate::declarations::Declarations;
use crate::types::{Shape, Ty};
use crate::{Error, Result, Specialisations};

pub struct Constant {
    pub ty: Ty,
    /// `None` if all are zero: a large array often is.
    pub parts: Option<Vec<Known>>,
}

/// The `CLK_*` value of a sampler, whose addressing modes are in SPIR-V's order.
fn sampler_bits([addressing, normalised, filter]: [u32; 3]) -> u64 {
    u64::from(addressing.min(4) << 1 | normalised & 1 | 0x10 << (filter & 1))
}

impl Declarations<'_> {
    pub fn constant(&self, id: Id) -> Result<&Constant> {
        self.constants.get(&id).ok_or_else(|| Error::new(format!("%{id} is not defined here")))
    }

    pub fn known_parts(&self, id: Id) -> Result<Vec<Known>> {
        let Constant { ty, parts } = self.constant(id)?;
        let zero = |ty: Type| Known { ty, base: None, lanes: vec![0; ty.lanes.into()] };
        let types = self.part_types(ty)?;
        Ok(parts.clone().unwrap_or_else(|| types.into_iter().map(zero).collect()))
    }

    /// The value of a scalar constant.
    pub fn number(&self, id: Id) -> Result<u64> {
        match &self.known_parts(id)?[..] {
            [Known { base: None, lanes, .. }] if lanes.len() == 1 => Ok(lanes[0]),
            _ => Err(Error::new(format!("%{id} is not a constant number"))),
        }
    }

    pub fn declare_constant(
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
            Op::Constant | Op::SpecConstant => scalar(number(source.operands))?,
            Op::ConstantSampler => scalar(sampler_bits(source.take()?))?,
            Op::ConstantComposite | Op::SpecConstantComposite if ty.is_aggregate() => {
                let mut parts = Vec::new();
                for &member in source.operands {
                    parts.extend(self.known_parts(member)?);
                }
                Some(parts)
            }
            Op::ConstantComposite | Op::SpecConstantComposite => {
                let lanes = source.operands.iter().map(|&lane| self.number(lane));
                let lanes = lanes.collect::<Result<Vec<_>>>()?;
                let ty = ty.plain()?.with_lanes(lanes.len() as u16);
                Some(vec![Known { ty, base: None, lanes }])
            }
            Op::SpecConstantOp => Some(self.evaluate(source)?),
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

    /// Translates an `OpSpecConstantOp` as a function, and runs that.
    fn evaluate(&self, source: &Instruction) -> Result<Vec<Known>> {
        let op =
            Op::from_u32(source.take::<1>()?[0]).ok_or_else(|| Error::new("unknown opcode"))?;
        let mut function = Function::new(&[], &self.part_types(&*self.ty(source.result_type)?)?);
        let mut body = Body::new(self, &mut function);
        let results = body.operation(&Instruction { op, ..source.skip(1) })?;
        body.builder.terminate(ir::Terminator::Return(results));
        ir::verify_function(&function).map_err(|error| Error::new(error.to_string()))?;
        evaluate(&function).ok_or_else(|| Error::unsupported(format_args!("a constant Op{op:?}")))
    }

    pub fn declare_variable(&mut self, source: &Instruction) -> Result<()> {
        let (id, ty) = (source.result, self.ty(source.result_type)?);
        let pointee = self.pointee(&ty)?;
        let space = match ty.shape {
            Shape::Pointer { storage: StorageClass::CrossWorkgroup, .. } => Space::Global,
            Shape::Pointer { storage: StorageClass::Workgroup, .. } => Space::Local,
            _ if let Some(number) = self.decoration_word(id, Decoration::BuiltIn) => {
                let built_in =
                    BuiltIn::from_u32(number).ok_or_else(|| Error::new("unknown built-in"))?;
                self.built_ins.insert(id, (built_in, ty));
                return Ok(());
            }
            Shape::Pointer { storage: StorageClass::UniformConstant, .. } => Space::Constant,
            _ => return Err(Error::unsupported("a program-scope variable of this storage class")),
        };
        let (name, linkage, is_imported) = self.symbol(id)?;
        let address = Known { base: Some(name.clone()), ..Known::scalar(Type::PTR, 0) };
        if !is_imported {
            let (size, align) = (pointee.size, self.alignment(id, pointee.align)?);
            let mut variable =
                Variable { linkage, space, size, align, bytes: vec![], relocations: vec![] };
            if let Some(&initial) = source.operands.get(1).filter(|_| space != Space::Local) {
                self.initialise(&mut variable, initial)?;
            }
            self.module.variables.insert(name, variable);
        }
        self.constants.insert(id, Constant { ty, parts: Some(vec![address]) });
        Ok(())
    }

    /// The alignment of a variable or of what a parameter points to.
    pub fn alignment(&self, id: Id, natural: u32) -> Result<u32> {
        let stated = match self.decoration_word(id, Decoration::AlignmentId) {
            Some(constant) => self.number(constant)?,
            None => self.decoration_word(id, Decoration::Alignment).unwrap_or(1).into(),
        };
        match u32::try_from(stated) {
            Ok(stated) if stated.is_power_of_two() => Ok(stated.max(natural)),
            _ => Err(Error::new(format!("the alignment {stated} is no 32-bit power of two"))),
        }
    }

    fn initialise(&self, variable: &mut Variable, initial: Id) -> Result<()> {
        let Constant { ty, parts } = self.constant(initial)?;
        if ty.size != variable.size {
            return Err(Error::mistyped());
        }
        let Some(parts) = parts else { return Ok(()) };
        for (part, (ty, offset)) in parts.iter().zip(self.layout(ty)?) {
            variable.bytes.resize(offset as usize, 0);
            match &part.base {
                Some(target) if ty.bytes() == 8 => {
                    let addend = part.lanes[0] as i64;
                    variable.relocations.push(Relocation {
                        offset,
                        target: target.clone(),
                        addend,
                    });
                }
                Some(_) => return Err(Error::unsupported("a part of an address as a constant")),
                None => {
                    let bytes = |lane: &u64| {
                        lane.to_le_bytes().into_iter().take(ty.scalar.bytes() as usize)
                    };
                    variable.bytes.extend(part.lanes.iter().flat_map(bytes));
                }
            }
        }
        Ok(())
    }
}
