//! Builds the function of one region.

use cranelift_entity::SecondaryMap;
use ferrocl_ir::{Block, Builder, Op, Slot, Terminator, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::excerpt::Excerpt;
use super::live::{Crossing, CrossingPlan};
use super::storage::{Memory, demote, detach_entry, drop_doubtful_restricts, stored_type};
use super::{NEXT_REGION, Region};
use crate::definitions::Definitions;
use crate::item::{Input, ItemFunction};

/// Region 0 starts with the kernel, and region `n` after barrier `n - 1`.
pub fn build(kernel: &ItemFunction, plan: &CrossingPlan, index: usize) -> Region {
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
        let variables = demote(&mut item.function, &body, crossings.iter().map(|it| it.0));
        Memory::at(&mut item, entry).enter(plan, crossings, &variables, start);
        ferrocl_passes::promote(&mut item.function);
    }
    ferrocl_passes::simplify(&mut item.function);
    drop_idle_stores(&mut item);
    if index > 0 {
        drop_doubtful_restricts(&mut item);
        item.alive = plan.alive;
    }
    Region { item, successors }
}

impl Memory<'_> {
    /// Ends the block by saving what region `next` needs.
    fn leave(
        &mut self,
        plan: &CrossingPlan,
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
        plan: &CrossingPlan,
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
