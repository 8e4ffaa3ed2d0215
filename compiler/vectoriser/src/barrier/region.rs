//! Builds the function of one region.

use cranelift_entity::SecondaryMap;
use ferrocl_ir::{
    Block, Builder, Conversion, Function, Op, Predicate, Scalar, Slot, Terminator, Type, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::excerpt::Excerpt;
use super::live::{Crossing, Plan, stored_type};
use super::{NEXT_REGION, Region};
use crate::definitions::Definitions;
use crate::item::{Input, ItemFunction, parameter};

/// Region 0 starts with the kernel, and region `n` after barrier `n - 1`.
pub fn build(kernel: &ItemFunction, plan: &Plan, index: usize) -> Region {
    let start = if index == 0 { kernel.function.entry() } else { plan.resumes[index - 1] };
    let Excerpt { mut item, mut body, numbers, crossings } = Excerpt::new(kernel, plan, start);
    if index == 0 {
        body[0] = detach_entry(&mut item.function);
    }
    let start = body[0];

    let mut successors = Vec::new();
    for &block in &body {
        let next = match &item.function.blocks[block].terminator {
            Terminator::Jump(edge) if numbers.contains_key(&edge.target) => numbers[&edge.target],
            Terminator::Return(_) => 0,
            _ => continue,
        };
        let crossings = crossings.get(&next).map_or(&[][..], Vec::as_slice);
        Memory::at(&mut item, block).leave(plan, crossings, next, index == 0);
        successors.push(next);
    }
    if plan.alive.is_some() {
        successors.push(0);
    }
    successors.sort_unstable();
    successors.dedup();

    let entry = item.function.entry();
    if index == 0 {
        Builder::new(&mut item.function, entry).jump(start);
    } else {
        let crossings = &crossings[&(index as u32)];
        let variables = demote(&mut item.function, &body, crossings);
        Memory::at(&mut item, entry).enter(plan, crossings, &variables, start);
        ferrocl_passes::promote(&mut item.function);
    }
    ferrocl_passes::simplify(&mut item.function);
    drop_idle_stores(&mut item);
    if index > 0 {
        drop_doubtful_restricts(&mut item);
    }
    Region { item, successors }
}

/// Moves the entry block's code to a new block.
fn detach_entry(function: &mut Function) -> Block {
    let (entry, start) = (function.entry(), function.add_block());
    let mut data = std::mem::take(&mut function.blocks[entry]);
    function.blocks[entry].params = std::mem::take(&mut data.params);
    function.blocks[start] = data;
    start
}

/// Routes the values that enter the region through slots, since the region may define them anew.
fn demote(
    function: &mut Function,
    body: &[Block],
    crossings: &[(Value, Crossing)],
) -> SecondaryMap<Value, Option<Slot>> {
    let mut slots = SecondaryMap::new();
    for &(value, _) in crossings {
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

/// Reads and writes what crosses barriers, at the end of one block.
struct Memory<'a> {
    builder: Builder<'a>,
    inputs: &'a mut Vec<Input>,
}

impl<'a> Memory<'a> {
    fn at(item: &'a mut ItemFunction, block: Block) -> Self {
        Self { builder: Builder::new(&mut item.function, block), inputs: &mut item.inputs }
    }

    fn input(&mut self, input: Input) -> Value {
        parameter(self.builder.function, self.inputs, input)
    }

    fn kept_address(&mut self, offset: u64, ty: Type) -> Value {
        let [base, copies, item] = [Input::Kept, Input::Copies, Input::Item].map(|i| self.input(i));
        let array = self.builder.offset(base, copies, offset as i64);
        self.builder.offset(array, item, stored_type(ty).bytes().into())
    }

    fn shared_address(&mut self, offset: i64) -> Value {
        let base = self.input(Input::Shared);
        self.builder.offset_bytes(base, offset)
    }

    fn store(&mut self, address: Value, value: Value) {
        let stored = stored_type(self.builder.ty(value));
        let value = self.builder.convert(Conversion::SignExtend, value, stored);
        self.builder.store(address, value);
    }

    /// The value of type `ty` that [`Memory::store`] wrote as `stored`.
    fn decode(&mut self, stored: Value, ty: Type) -> Value {
        match ty.scalar {
            Scalar::Bool => self.builder.compare_constant(Predicate::Ne, stored, 0),
            _ => stored,
        }
    }

    /// Ends the block by saving what region `next` needs.
    fn leave(
        &mut self,
        plan: &Plan,
        crossings: &[(Value, Crossing)],
        next: u32,
        is_first_region: bool,
    ) {
        if let Some(alive) = plan.alive.filter(|_| next == 0 || is_first_region) {
            let address = self.kept_address(alive, Type::BOOL);
            let goes_on = self.builder.constant(Type::BOOL, (next != 0).into());
            self.store(address, goes_on);
        }
        if next != 0 {
            for &(value, ref crossing) in crossings {
                let address = match *crossing {
                    Crossing::Shared(offset) => self.shared_address(offset as i64),
                    Crossing::Kept(offset) => self.kept_address(offset, self.builder.ty(value)),
                    Crossing::Recomputed(_) => continue,
                };
                self.store(address, value);
            }
            let address = self.shared_address(NEXT_REGION);
            let next = self.builder.constant(Type::I32, next.into());
            self.builder.store(address, next);
        }
        self.builder.terminate(Terminator::Return(Vec::new()));
    }

    /// Fills the slots of the values that cross the barrier, and goes on to `start`.
    fn enter(
        &mut self,
        plan: &Plan,
        crossings: &[(Value, Crossing)],
        slots: &SecondaryMap<Value, Option<Slot>>,
        start: Block,
    ) {
        let mut restored = FxHashMap::<Value, Value>::default();
        for (value, crossing) in crossings {
            let ty = self.builder.ty(*value);
            let new = match crossing {
                Crossing::Shared(offset) => {
                    self.inputs.push(Input::SharedValue(*offset));
                    let param =
                        self.builder.function.add_param(self.builder.block, stored_type(ty));
                    self.decode(param, ty)
                }
                Crossing::Kept(offset) => self.load_kept(*offset, ty),
                Crossing::Recomputed(inst) => {
                    let args = inst.args.iter().map(|arg| *restored.get(arg).unwrap_or(arg));
                    self.builder.location = inst.location;
                    self.builder.value(inst.op.clone(), &args.collect::<Vec<_>>(), ty)
                }
            };
            restored.insert(*value, new);
            if let Some(slot) = slots[*value] {
                let address = self.builder.slot_address(slot);
                self.builder.store(address, new);
            }
        }
        let Some(alive) = plan.alive else { return self.builder.jump(start) };
        let alive = self.load_kept(alive, Type::BOOL);
        let done = self.builder.function.add_block();
        self.builder.branch(alive, start, done);
        self.builder.block = done;
        self.builder.terminate(Terminator::Return(Vec::new()));
    }

    fn load_kept(&mut self, offset: u64, ty: Type) -> Value {
        let address = self.kept_address(offset, ty);
        let stored = self.builder.load(stored_type(ty), address);
        self.decode(stored, ty)
    }
}

/// Drops the stores that put a work-item's kept value back where it was.
fn drop_idle_stores(item: &mut ItemFunction) {
    let definitions = Definitions::new(&item.function);
    let is_kept = |address| match definitions.roots(address)[..] {
        [root] => item.input_of(root) == Some(Input::Kept),
        _ => false,
    };
    let reloads =
        item.function.insts().filter(|i| matches!(i.op, Op::Load(_)) && is_kept(i.args[0]));
    let idle: FxHashSet<_> = reloads.map(|inst| (inst.args[0], inst.result())).collect();
    for block in item.function.blocks.values_mut() {
        block
            .insts
            .retain(|i| !(matches!(i.op, Op::Store(_)) && idle.contains(&(i.args[0], i.args[1]))));
    }
    ferrocl_passes::remove_dead_code(&mut item.function);
}

/// A pointer from an earlier region may reach the memory of a `restrict` parameter without being
/// derived from it in this one. Only the memory for crossing values is then known to stand alone.
fn drop_doubtful_restricts(item: &mut ItemFunction) {
    let function = &item.function;
    let is_pointer = |value: &Value| function.ty(*value).scalar == Scalar::Ptr;
    let is_shared = |input| matches!(input, Input::SharedValue(_));
    let receives = item.params().any(|(input, param)| is_shared(input) && is_pointer(&param));
    let conjures = function.insts().any(|inst| match inst.op {
        Op::Offset { .. } | Op::Select | Op::Address(_) => false,
        Op::Call(_) => true,
        _ => inst.results.iter().any(is_pointer),
    });
    if receives || conjures {
        let inputs = &item.inputs;
        item.function
            .restrict
            .retain(|&at| matches!(inputs[at as usize], Input::Kept | Input::Shared));
    }
}
