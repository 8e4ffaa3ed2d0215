//! Replaces calls by the bodies of their callees.

use cranelift_entity::SecondaryMap;
use ferrocl_ir::{
    Block, Cfg, Edge, Function, Inst, Location, Module, Name, Op, Slot, Terminator, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::edges::returned;

/// The copies of a callee share each slot above this size, since no two of them run at once.
/// Smaller slots stay apart, so that each can be promoted on its own merits.
const SHARED_SLOT_BYTES: u64 = 256;

/// Inlines the chosen callees into `root`, and the chosen ones that those call.
///
/// A recursive call stays a call. Code that has no location takes that of its call.
pub fn inline(module: &mut Module, root: &Name, choose: impl Fn(&Name) -> bool) {
    let Some(mut function) = module.functions.remove(root) else { return };
    let mut shared_slots = FxHashMap::default();
    // The callees around the current block, outermost first and as a set.
    let (mut path, mut open) = (Vec::new(), FxHashSet::default());
    // Each block comes with the callee that it was copied from, and the number around that one.
    let mut pending: Vec<_> = Cfg::new(&function).order().iter().map(|&b| (b, None, 0)).collect();
    while let Some((mut block, origin, depth)) = pending.pop() {
        path.drain(depth..).for_each(|name: &Name| _ = open.remove(name));
        path.extend(origin);
        open.extend(origin);
        for inst in std::mem::take(&mut function.blocks[block].insts) {
            let callee = match &inst.op {
                Op::Call(name) => module.functions.get_key_value(name),
                _ => None,
            };
            let callee = callee.filter(|(name, _)| choose(name) && !open.contains(name));
            let Some((name, callee)) = callee else {
                function.blocks[block].insts.push(inst);
                continue;
            };
            let rest = function.add_block();
            let mut copy = Copy {
                function: &mut function,
                callee,
                call: &inst,
                values: SecondaryMap::with_capacity(callee.values().len()),
            };
            let blocks = copy.body(shared_slots.entry(name).or_default(), rest);
            let data = &mut function.blocks[block];
            let terminator =
                std::mem::replace(&mut data.terminator, Terminator::Jump(blocks[0].into()));
            let location = std::mem::replace(&mut data.location, inst.location);
            let data = &mut function.blocks[rest];
            (data.params, data.terminator, data.location) =
                (inst.results.to_vec(), terminator, location);
            pending.extend(blocks.into_iter().map(|block| (block, Some(name), path.len())));
            block = rest;
        }
    }
    module.functions.insert(root.clone(), function);
}

struct Copy<'a> {
    function: &'a mut Function,
    callee: &'a Function,
    call: &'a Inst,
    values: SecondaryMap<Value, Option<Value>>,
}

impl Copy<'_> {
    fn value(&mut self, value: Value) -> Value {
        *self.values[value].get_or_insert_with(|| match self.callee.lanes(value) {
            Some(lanes) => self.function.constant_lanes(self.callee.ty(value), lanes),
            None => self.function.add_value(self.callee.ty(value)),
        })
    }

    fn location(&self, own: Location) -> Location {
        if own.line == 0 { self.call.location } else { own }
    }

    /// Returns the new blocks, the entry first. Results go to the parameters of `rest`.
    fn body(&mut self, shared_slots: &mut FxHashMap<Slot, Slot>, rest: Block) -> Vec<Block> {
        let callee = self.callee;
        for (&param, &arg) in callee.params().iter().zip(&self.call.args) {
            self.values[param] = Some(arg);
        }
        let mut slots = shared_slots.clone();
        for (slot, &data) in &callee.slots {
            let copy = *slots.entry(slot).or_insert_with(|| self.function.slots.push(data));
            if data.size > SHARED_SLOT_BYTES {
                shared_slots.insert(slot, copy);
            }
        }
        let cfg = Cfg::new(callee);
        let blocks: Vec<_> = cfg.order().iter().map(|_| self.function.add_block()).collect();
        for (&original, &block) in cfg.order().iter().zip(&blocks) {
            let mut data = callee.blocks[original].clone();
            if original == callee.entry() {
                data.params.clear();
            }
            data.params.iter_mut().for_each(|value| *value = self.value(*value));
            data.uses_mut().for_each(|value| *value = self.value(*value));
            for inst in &mut data.insts {
                inst.results.iter_mut().for_each(|value| *value = self.value(*value));
                inst.location = self.location(inst.location);
                if let Op::SlotAddress(slot) = &mut inst.op {
                    *slot = slots[slot];
                }
            }
            for edge in data.terminator.edges_mut() {
                edge.target = blocks[cfg.position(edge.target)];
            }
            if let Some(args) = returned(self.function, &callee.results, &mut data.terminator) {
                data.terminator = Terminator::Jump(Edge { target: rest, args });
            }
            data.location = self.location(data.location);
            self.function.blocks[block] = data;
        }
        blocks
    }
}
