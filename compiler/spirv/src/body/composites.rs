//! Building, taking apart and choosing between vectors, structs and arrays.

use std::ops::Range;

use ferrocl_idioms::{extract_dynamic, insert_dynamic};
use ferrocl_ir::{self as ir, Predicate, Type, Value};
use rspirv::spirv::Op;

use super::{Body, Parts};
use crate::binary::Instruction;
use crate::error::{Error, Result};
use crate::types::{Shape, Ty};

/// The parts that a path of indices leads to, and the lane if it goes on into a vector.
fn locate(mut ty: Ty, path: &[u32]) -> Result<(Range<usize>, Option<u16>)> {
    let mut start = 0;
    for (depth, &index) in path.iter().enumerate() {
        if let Shape::Plain(vector) = ty.shape
            && index < vector.lanes.into()
            && depth + 1 == path.len()
        {
            return Ok((start..start + 1, Some(index as u16)));
        }
        let (member, _, parts) = ty.member(index.into())?;
        (ty, start) = (member, start + parts as usize);
    }
    Ok((start..start + ty.parts as usize, None))
}

impl Body<'_> {
    pub fn composite(&mut self, source: &Instruction) -> Result<Option<Parts>> {
        let value = match source.op {
            Op::CopyObject
            | Op::CopyLogical
            | Op::ExpectKHR
            | Op::ArithmeticFenceEXT
            | Op::FPGARegALTERA
            | Op::PtrCastToCrossWorkgroupALTERA
            | Op::CrossWorkgroupCastToPtrALTERA
            | Op::PtrCastToGeneric
            | Op::GenericCastToPtr => return self.all_parts(&source.take::<1>()?).map(Some),
            Op::Select => {
                let [condition, a, b] = source.take()?;
                let (condition, a, b) = (self.single(condition)?, self.parts(a)?, self.parts(b)?);
                let chosen =
                    a.into_iter().zip(b).map(|(a, b)| self.builder.select(condition, a, b));
                return Ok(Some(chosen.collect()));
            }
            Op::CompositeConstruct => {
                let parts = self.all_parts(source.operands)?;
                if self.declarations.ty(source.result_type)?.is_aggregate() {
                    return Ok(Some(parts));
                }
                let lanes = self.lanes(&parts);
                self.vector(&lanes)?
            }
            Op::CompositeExtract => {
                let (ty, parts) = self.typed(source.take::<1>()?[0])?;
                if let (&[vector], &[lane]) = (&parts[..], source.from(1))
                    && lane >= 3
                    && self.beyond_dimensions.contains_key(&vector)
                {
                    let lane = self.builder.constant(Type::I32, lane.into());
                    return Ok(Some(vec![self.extract(vector, lane)]));
                }
                match locate(ty, source.from(1))? {
                    (range, None) => return Ok(Some(parts[range].to_vec())),
                    (range, Some(lane)) => self.builder.extract(parts[range.start], lane),
                }
            }
            Op::CompositeInsert => {
                let [object, whole] = source.take()?;
                let (mut object, (ty, mut parts)) = (self.parts(object)?, self.typed(whole)?);
                let (range, lane) = locate(ty, source.from(2))?;
                if let (Some(lane), [scalar]) = (lane, &mut object[..]) {
                    let vector = parts[range.start];
                    *scalar = self.builder.value(
                        ir::Op::Insert(lane),
                        &[vector, *scalar],
                        self.builder.ty(vector),
                    );
                }
                parts.splice(range, object);
                return Ok(Some(parts));
            }
            Op::VectorExtractDynamic => {
                let [vector, index] = self.singles(source)?;
                self.extract(vector, index)
            }
            Op::VectorInsertDynamic => {
                let [vector, scalar, index] = self.singles(source)?;
                insert_dynamic(&mut self.builder, vector, scalar, index)
            }
            Op::VectorShuffle => self.shuffle(source)?,
            _ => return Ok(None),
        };
        Ok(Some(vec![value]))
    }

    /// The lane at an index. Translators turn `get_global_size(n)` and its kin into this without
    /// checking `n`, so a built-in vector gives what OpenCL C defines for a dimension beyond 2.
    fn extract(&mut self, vector: Value, index: Value) -> Value {
        let lane = extract_dynamic(&mut self.builder, vector, index);
        let Some(&beyond) = self.beyond_dimensions.get(&vector) else { return lane };
        let exists = self.builder.compare_constant(Predicate::ULt, index, 3);
        let beyond = self.builder.constant(self.builder.ty(lane), beyond);
        self.builder.select(exists, lane, beyond)
    }

    /// Every lane of some scalars and vectors.
    pub fn lanes(&mut self, values: &[Value]) -> Vec<Value> {
        let mut lanes = Vec::new();
        for &value in values {
            lanes.extend(
                (0..self.builder.ty(value).lanes).map(|lane| self.builder.extract(value, lane)),
            );
        }
        lanes
    }

    pub fn vector(&mut self, lanes: &[Value]) -> Result<Value> {
        match lanes.len() {
            1..=16 => Ok(self.builder.build(lanes)),
            _ => Err(Error::mistyped()),
        }
    }

    fn shuffle(&mut self, source: &Instruction) -> Result<Value> {
        let [a, b] = self.singles(source)?;
        let count = self.builder.ty(a).lanes + self.builder.ty(b).lanes;
        let picks = source.from(2).iter().map(|&pick| match pick {
            u32::MAX => Ok(0),
            _ if pick < count.into() => Ok(pick as u16),
            _ => Err(Error::invalid(format!("there is no lane {pick}"))),
        });
        let picks = picks.collect::<Result<Vec<_>>>()?;
        if self.builder.ty(a) == self.builder.ty(b) {
            return Ok(self.builder.shuffle(a, b, picks));
        }
        let lanes = self.lanes(&[a, b]);
        self.vector(&picks.into_iter().map(|pick| lanes[usize::from(pick)]).collect::<Vec<_>>())
    }
}
