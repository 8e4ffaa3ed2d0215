//! Moving lanes between vectors.

use ferrocl_ir::{Op, Value};
use ferrocl_llvm::Val;

use super::Result;
use super::body::Body;

impl Body<'_> {
    pub fn extract_element(&mut self, source: Val) -> Result<Value> {
        let [vector, index] = self.singles(source)?;
        let index = self.as_number(index);
        Ok(ferrocl_idioms::extract_dynamic(&mut self.builder, vector, index))
    }

    pub fn insert_element(&mut self, source: Val) -> Result<Value> {
        let [vector, scalar, index] = self.singles(source)?;
        let index = self.as_number(index);
        Ok(ferrocl_idioms::insert_dynamic(&mut self.builder, vector, scalar, index))
    }

    pub fn shuffle_vector(&mut self, source: Val) -> Result<Value> {
        let [a, b] = self.singles(source)?;
        let width = self.builder.ty(a).lanes;
        let first = source.mask().flatten().next().unwrap_or(0);
        let is_splat = source.mask().flatten().all(|lane| lane == first);
        let is_identity = (0..).zip(source.mask()).all(|(at, lane)| lane.unwrap_or(at) == at);
        let lanes: Vec<u16> = source.mask().map(|lane| lane.unwrap_or(first)).collect();
        let count = lanes.len() as u16;
        if is_identity && count == width {
            return Ok(a);
        }
        // LLVM spells a splat as a shuffle of a vector with one lane inserted.
        let inserted = source.operand(0);
        if is_splat
            && inserted.opcode() == Some(llvm_sys::LLVMOpcode::LLVMInsertElement)
            && inserted.operand(2).bits() == Some(first.into())
        {
            let scalar = self.single(inserted.operand(1))?;
            return Ok(self.builder.splat(scalar, count));
        }
        if count == 1 || width == 1 {
            let pick =
                |lane: u16| self.builder.extract(if lane < width { a } else { b }, lane % width);
            let scalars: Vec<_> = lanes.into_iter().map(pick).collect();
            return Ok(self.builder.build(&scalars));
        }
        let ty = self.builder.ty(a).with_lanes(count);
        Ok(self.builder.value(Op::Shuffle(lanes.into()), &[a, b], ty))
    }
}
