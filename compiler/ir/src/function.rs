//! Functions, and the arenas of their blocks, values and slots.

use cranelift_entity::PrimaryMap;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::{Block, Inst, Linkage, Location, Slot, Terminator, Type, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SlotData {
    pub size: u64,
    pub align: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BlockData {
    pub params: Vec<Value>,
    pub insts: Vec<Inst>,
    pub terminator: Terminator,
    /// Where the terminator stands in the source.
    pub location: Location,
    /// A hint that the block seldom runs. So do the blocks that only such blocks lead to.
    pub is_rare: bool,
}

impl BlockData {
    /// Every operand of the block's instructions and terminator.
    pub fn uses(&self) -> impl Iterator<Item = Value> + '_ {
        let args = self.insts.iter().flat_map(|inst| &inst.args).copied();
        args.chain(self.terminator.uses())
    }

    pub fn uses_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let args = self.insts.iter_mut().flat_map(|inst| &mut inst.args);
        args.chain(self.terminator.uses_mut())
    }

    /// The block's parameters, then the results of its instructions.
    pub fn definitions(&self) -> impl Iterator<Item = Value> + '_ {
        let results = self.insts.iter().flat_map(|inst| &inst.results);
        self.params.iter().chain(results).copied()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct ValueData {
    ty: Type,
    /// Empty unless the value is a constant; one word if all its lanes are equal.
    constant: SmallVec<[u64; 1]>,
}

/// A function body.
///
/// The parameters of [`Function::entry`] are the function's, and no edge leads there. Constants
/// belong to no block and may be used anywhere; equal ones need not be one value. Blocks that the
/// entry does not reach, and values that nothing defines or uses, may remain and mean nothing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Function {
    pub linkage: Linkage,
    pub results: Vec<Type>,
    /// Positions of the pointer parameters that are `restrict`: memory that is written during the
    /// call and reached through one of them is reached through no other pointer.
    pub restrict: Vec<u32>,
    pub blocks: PrimaryMap<Block, BlockData>,
    pub slots: PrimaryMap<Slot, SlotData>,
    values: PrimaryMap<Value, ValueData>,
}

impl Function {
    /// A function with an entry block that has these parameters and no instructions.
    pub fn new(params: &[Type], results: &[Type]) -> Self {
        let mut function = Self {
            linkage: Linkage::Internal,
            results: results.to_vec(),
            restrict: Vec::new(),
            blocks: PrimaryMap::new(),
            slots: PrimaryMap::new(),
            values: PrimaryMap::new(),
        };
        let entry = function.add_block();
        for &ty in params {
            function.add_param(entry, ty);
        }
        function
    }

    pub fn entry(&self) -> Block {
        Block::from_u32(0)
    }

    pub fn params(&self) -> &[Value] {
        &self.blocks[self.entry()].params
    }

    pub fn add_block(&mut self) -> Block {
        self.blocks.push(BlockData::default())
    }

    pub fn add_param(&mut self, block: Block, ty: Type) -> Value {
        let value = self.add_value(ty);
        self.blocks[block].params.push(value);
        value
    }

    pub fn add_slot(&mut self, size: u64, align: u32) -> Slot {
        self.slots.push(SlotData { size, align })
    }

    /// A value that the caller goes on to define as a parameter or a result.
    pub fn add_value(&mut self, ty: Type) -> Value {
        self.values.push(ValueData { ty, constant: SmallVec::new() })
    }

    /// A constant with the low bits of `bits` in every lane.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.constant_lanes(ty, &[bits])
    }

    /// A constant from one word for each lane, or one for all of them.
    pub fn constant_lanes(&mut self, ty: Type, lanes: &[u64]) -> Value {
        let mut constant: SmallVec<_> = lanes.iter().map(|bits| bits & ty.scalar.mask()).collect();
        if constant.iter().all(|&bits| bits == constant[0]) {
            constant.truncate(1);
        }
        self.values.push(ValueData { ty, constant })
    }

    pub fn ty(&self, value: Value) -> Type {
        self.values[value].ty
    }

    pub fn is_constant(&self, value: Value) -> bool {
        !self.values[value].constant.is_empty()
    }

    /// The zero-extended bits of a constant whose lanes are all equal, as a scalar's are.
    pub fn bits(&self, value: Value) -> Option<u64> {
        match self.values[value].constant[..] {
            [bits] => Some(bits),
            _ => None,
        }
    }

    /// [`Function::bits`] as a signed number.
    pub fn signed(&self, value: Value) -> Option<i64> {
        Some(self.ty(value).scalar.signed(self.bits(value)?))
    }

    /// A constant's words: one for each lane, or one for all of them.
    pub fn lanes(&self, value: Value) -> Option<&[u64]> {
        Some(&self.values[value].constant[..]).filter(|lanes| !lanes.is_empty())
    }

    /// The bits of one lane of a constant.
    pub fn lane_bits(&self, value: Value, lane: u16) -> Option<u64> {
        self.lanes(value).map(|lanes| lanes[usize::from(lane) % lanes.len()])
    }

    /// Every value that was ever made, in order of index.
    pub fn values(&self) -> impl ExactSizeIterator<Item = Value> + use<> {
        self.values.keys()
    }

    /// The instructions of every block, in no order of execution.
    pub fn insts(&self) -> impl Iterator<Item = &Inst> {
        self.blocks.values().flat_map(|block| &block.insts)
    }

    /// Rewrites every operand in the function.
    pub fn replace_uses(&mut self, mut replacement: impl FnMut(Value) -> Value) {
        for value in self.blocks.values_mut().flat_map(BlockData::uses_mut) {
            *value = replacement(*value);
        }
    }
}
