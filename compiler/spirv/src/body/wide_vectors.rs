//! Vectors of integers of unusual widths, whose instructions are translated lane by lane.

use std::rc::Rc;

use ferrocl_ir::{Predicate, Type, Value};
use rspirv::spirv::Op;

use super::limbs::{choose, concatenate, field};
use super::wide::integer_operands;
use super::{Body, Parts};
use crate::binary::{Id, Instruction};
use crate::error::{Error, Result};
use crate::types::{Shape, Ty, TypeData};

/// A scalar value with its type.
type Lane = (Ty, Parts);

fn is_wide_vector(ty: &TypeData) -> bool {
    matches!(ty.shape, Shape::WideVector(..))
}

fn no_lane(index: u32) -> Error {
    Error::invalid(format!("there is no lane {index}"))
}

impl Body<'_> {
    /// Translates an instruction that makes such a vector or takes one apart.
    pub fn wide_vector(&mut self, source: &Instruction) -> Result<Option<Parts>> {
        if !self.declarations.has_wide_vectors {
            return Ok(None);
        }
        let operands = match source.op {
            Op::CompositeExtract | Op::CompositeInsert => return self.wide_member(source),
            Op::Bitcast => return Ok(None),
            Op::Select => 0..3,
            Op::CompositeConstruct => 0..0,
            Op::VectorShuffle | Op::VectorExtractDynamic | Op::VectorInsertDynamic => 0..1,
            _ if let Some(operands) = integer_operands(source) => operands,
            _ => return Ok(None),
        };
        let operands = source.operands.get(operands).ok_or_else(Error::mistyped)?;
        let ty = self.declarations.ty(source.result_type)?;
        let takes_one = |&id: &Id| self.typed(id).is_ok_and(|(ty, _)| is_wide_vector(&ty));
        if !is_wide_vector(&ty) && !operands.iter().take(1).any(takes_one) {
            return Ok(None);
        }
        let lanes = match source.op {
            Op::CompositeConstruct => self.lane_parts(source.operands)?,
            Op::VectorShuffle => {
                let all = self.lane_parts(&source.take::<2>()?)?;
                let pick = |&index: &u32| {
                    let position = if index == u32::MAX { 0 } else { index as usize };
                    all.get(position).cloned().ok_or_else(|| no_lane(index))
                };
                source.from(2).iter().take(17).map(pick).collect::<Result<_>>()?
            }
            Op::VectorExtractDynamic => {
                let [vector, index] = source.take()?;
                let (lanes, index) = (self.lane_parts(&[vector])?, self.limbs(index, false)?[0]);
                let first = lanes[0].clone();
                return Ok(Some(lanes.iter().zip(0..).fold(first, |chosen, (lane, position)| {
                    let is_here = self.builder.compare_constant(Predicate::Eq, index, position);
                    choose(&mut self.builder, is_here, lane, &chosen)
                })));
            }
            Op::VectorInsertDynamic => {
                let [vector, new, index] = source.take()?;
                let (new, index) = (self.parts(new)?, self.limbs(index, false)?[0]);
                let lanes =
                    self.lane_parts(&[vector])?.into_iter().zip(0..).map(|(old, position)| {
                        let is_here = self.builder.compare_constant(Predicate::Eq, index, position);
                        choose(&mut self.builder, is_here, &new, &old)
                    });
                lanes.collect()
            }
            _ => self.lane_by_lane(source, operands)?,
        };
        self.join_lanes(&lanes, &ty).map(Some)
    }

    /// Translates an instruction for each lane, with the ids of its operands bound to that lane.
    fn lane_by_lane(&mut self, source: &Instruction, operands: &[Id]) -> Result<Vec<Parts>> {
        let result_type = self.declarations.lane_types.get(&source.result_type);
        let scalar =
            Instruction { result_type: *result_type.ok_or_else(Error::mistyped)?, ..*source };
        let mut split = Vec::new();
        for &id in operands {
            let (ty, parts) = self.typed(id)?;
            split.push((id, self.split_lanes(&ty, &parts)?, (ty, parts)));
        }
        let count = split.iter().map(|(_, lanes, _)| lanes.len()).max().unwrap_or(0);
        let results = (0..count).map(|position| {
            for (id, lanes, _) in &split {
                self.values.insert(*id, lanes[position % lanes.len()].clone());
            }
            self.operation(&scalar)
        });
        let results = results.collect();
        self.values.extend(split.into_iter().map(|(id, _, whole)| (id, whole)));
        results
    }

    /// An extraction or insertion whose path ends in a lane of such a vector.
    fn wide_member(&mut self, source: &Instruction) -> Result<Option<Parts>> {
        let position = usize::from(source.op == Op::CompositeInsert);
        let Some((&whole, [path @ .., index])) = source.from(position).split_first() else {
            return Ok(None);
        };
        let (ty, mut parts) = self.typed(whole)?;
        let (mut vector, mut start) = (ty, 0);
        for &step in path {
            let (member, _, offset) = vector.member(step.into())?;
            (vector, start) = (member, start + offset as usize);
        }
        if !is_wide_vector(&vector) {
            return Ok(None);
        }
        let range = start..start + vector.parts as usize;
        let lanes = self.split_lanes(&vector, &parts[range.clone()])?;
        let mut lanes: Vec<Parts> = lanes.into_iter().map(|(_, parts)| parts).collect();
        let lane = lanes.get_mut(*index as usize).ok_or_else(|| no_lane(*index))?;
        if source.op == Op::CompositeExtract {
            return Ok(Some(lane.clone()));
        }
        *lane = self.parts(source.operands[0])?;
        parts.splice(range, self.join_lanes(&lanes, &vector)?);
        Ok(Some(parts))
    }

    /// The lanes of a vector of any type, or a scalar itself.
    fn split_lanes(&mut self, ty: &Ty, parts: &[Value]) -> Result<Vec<Lane>> {
        self.declarations.spend(16 * ty.parts)?;
        let (shape, lanes): (_, Vec<Parts>) = match ty.shape {
            Shape::WideVector(bits, count) => {
                let lane = |at: u16| field(&mut self.builder, parts, u32::from(at) * bits, bits);
                (Shape::Wide(bits), (0..count).map(lane).collect())
            }
            Shape::Plain(vector) => {
                let lanes = self.lanes(parts).into_iter().map(|lane| vec![lane]);
                (Shape::Plain(vector.element()), lanes.collect())
            }
            _ => return Ok(vec![(ty.clone(), parts.to_vec())]),
        };
        let ty = Rc::new(TypeData::simple(shape));
        Ok(lanes.into_iter().map(|parts| (ty.clone(), parts)).collect())
    }

    /// The lanes of several vectors and scalars, one after another.
    fn lane_parts(&mut self, ids: &[Id]) -> Result<Vec<Parts>> {
        let mut all = Vec::new();
        for &id in ids {
            let (ty, parts) = self.typed(id)?;
            all.extend(self.split_lanes(&ty, &parts)?.into_iter().map(|(_, parts)| parts));
        }
        Ok(all)
    }

    fn join_lanes(&mut self, lanes: &[Parts], ty: &TypeData) -> Result<Parts> {
        let Shape::WideVector(bits, count) = ty.shape else {
            return Ok(vec![self.vector(&lanes.concat())?]);
        };
        let limbs = vec![Type::I64; bits.div_ceil(64) as usize];
        let fits = |lane: &Parts| lane.iter().map(|&it| self.builder.ty(it)).eq(limbs.clone());
        if lanes.len() != count.into() || !lanes.iter().all(fits) {
            return Err(Error::mistyped());
        }
        Ok(concatenate(&mut self.builder, lanes, bits))
    }
}
