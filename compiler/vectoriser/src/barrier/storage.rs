//! What the functions of regions share: how they save and restore values, and start in the middle.

use cranelift_entity::SecondaryMap;
use ferrocl_ir::{Block, Builder, Conversion, Function, Op, Predicate, Scalar, Slot, Type, Value};

use crate::item::{Input, ItemFunction, parameter};

/// The type in which a value is kept in memory.
pub fn stored_type(ty: Type) -> Type {
    if ty.scalar == Scalar::Bool { ty.with_scalar(Scalar::I32) } else { ty }
}

/// Makes room for a value at the end of an area, and returns its offset.
pub fn reserve(end: &mut u64, ty: Type) -> u64 {
    let ty = stored_type(ty);
    let offset = end.next_multiple_of(ty.scalar.bytes().into());
    *end = offset + u64::from(ty.bytes());
    offset
}

/// Moves the entry block's code to a new block.
pub fn detach_entry(function: &mut Function) -> Block {
    let (entry, start) = (function.entry(), function.add_block());
    let mut data = std::mem::take(&mut function.blocks[entry]);
    function.blocks[entry].params = std::mem::take(&mut data.params);
    function.blocks[start] = data;
    start
}

/// Routes values through slots in these blocks. A function that starts in the middle of the kernel
/// restores such a value, and may later define it anew.
pub fn demote(
    function: &mut Function,
    body: &[Block],
    values: impl Iterator<Item = Value>,
) -> SecondaryMap<Value, Option<Slot>> {
    let mut slots = SecondaryMap::new();
    for value in values {
        let ty = function.ty(value);
        slots[value] = Some(function.add_slot(ty.bytes().into(), ty.scalar.bytes()));
    }
    let read = |builder: &mut Builder, value: &mut Value| {
        if let Some(slot) = slots[*value] {
            let address = builder.slot_address(slot);
            *value = builder.load(builder.ty(*value), address);
        }
    };
    let write = |builder: &mut Builder, values: &[Value]| {
        for (value, slot) in values.iter().filter_map(|&value| Some((value, slots[value]?))) {
            let address = builder.slot_address(slot);
            builder.store(address, value);
        }
    };
    for &block in body {
        let data = &mut function.blocks[block];
        let (params, insts) = (data.params.clone(), std::mem::take(&mut data.insts));
        let mut terminator = std::mem::take(&mut data.terminator);
        let mut builder = Builder::new(function, block);
        write(&mut builder, &params);
        for mut inst in insts {
            inst.args.iter_mut().for_each(|arg| read(&mut builder, arg));
            let results = inst.results.clone();
            builder.push(inst);
            write(&mut builder, &results);
        }
        terminator.uses_mut().for_each(|value| read(&mut builder, value));
        function.blocks[block].terminator = terminator;
    }
    slots
}

/// Reads and writes what work-items keep while others run, at the end of one block.
pub struct Memory<'a> {
    pub builder: Builder<'a>,
    pub inputs: &'a mut Vec<Input>,
}

impl<'a> Memory<'a> {
    pub fn at(item: &'a mut ItemFunction, block: Block) -> Self {
        Self { builder: Builder::new(&mut item.function, block), inputs: &mut item.inputs }
    }

    pub fn input(&mut self, input: Input) -> Value {
        parameter(self.builder.function, self.inputs, input)
    }

    pub fn kept_address(&mut self, offset: u64, ty: Type) -> Value {
        let [base, copies, item] = [Input::Kept, Input::Copies, Input::Item].map(|i| self.input(i));
        let array = self.builder.offset(base, copies, offset as i64);
        self.builder.offset(array, item, stored_type(ty).bytes().into())
    }

    pub fn shared_address(&mut self, offset: i64) -> Value {
        let base = self.input(Input::Shared);
        self.builder.offset_bytes(base, offset)
    }

    pub fn store(&mut self, address: Value, value: Value) {
        let stored = stored_type(self.builder.ty(value));
        let value = self.builder.convert(Conversion::SignExtend, value, stored);
        self.builder.store(address, value);
    }

    /// The value of type `ty` that [`Memory::store`] wrote as `stored`.
    pub fn decode(&mut self, stored: Value, ty: Type) -> Value {
        match ty.scalar {
            Scalar::Bool => self.builder.compare_constant(Predicate::Ne, stored, 0),
            _ => stored,
        }
    }

    pub fn load_kept(&mut self, offset: u64, ty: Type) -> Value {
        let address = self.kept_address(offset, ty);
        let stored = self.builder.load(stored_type(ty), address);
        self.decode(stored, ty)
    }

    pub fn store_kept(&mut self, offset: u64, value: Value) {
        let address = self.kept_address(offset, self.builder.ty(value));
        self.store(address, value);
    }

    pub fn set_flag(&mut self, offset: i64, holds: Value) {
        let address = self.shared_address(offset);
        self.store(address, holds);
    }

    pub fn flag(&mut self, offset: i64) -> Value {
        let address = self.shared_address(offset);
        let word = self.builder.load(Type::I32, address);
        self.decode(word, Type::BOOL)
    }

    /// Whether a condition holds for some active work-item of the sub-group.
    pub fn vote(&mut self, condition: Value) -> Value {
        let votes = self.builder.value(Op::SubGroupBallot, &[condition], Type::I64);
        self.builder.compare_constant(Predicate::Ne, votes, 0)
    }
}

/// A pointer from an earlier region may reach the memory of a `restrict` parameter without being
/// derived from it in this one. Only the memory for crossing values is then known not to alias.
pub fn drop_doubtful_restricts(item: &mut ItemFunction) {
    let function = &item.function;
    let is_pointer = |value: &Value| function.ty(*value).scalar == Scalar::Ptr;
    let is_shared = |input| matches!(input, Input::SharedValue(_));
    let receives = item.params().any(|(input, param)| is_shared(input) && is_pointer(&param));
    let makes_pointers = function.insts().any(|inst| match inst.op {
        Op::Offset { .. } | Op::Select | Op::Address(_) => false,
        Op::Call(_) => true,
        _ => inst.results.iter().any(is_pointer),
    });
    if receives || makes_pointers {
        let inputs = &item.inputs;
        item.function
            .restrict
            .retain(|&at| matches!(inputs[at as usize], Input::Kept | Input::Shared));
    }
}
