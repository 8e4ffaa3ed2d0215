//! Which values and slots can come to hold something of an unset variable.

use cranelift_entity::SecondaryMap;
use ferrocl_ir::abi::HOST_PREFIX;
use ferrocl_ir::{Cfg, Function, Inst, Op, Slot, Type, Value};
use ferrocl_vectoriser::Definitions;
use smallvec::SmallVec;

use crate::emit::{Mark, callee};
use crate::ordering::orders_memory;
use crate::variables::SlotNames;

/// Parts of the names of the built-ins that pick among their operands or among work-items, and so
/// may rightly be given unset values.
const PICKING: [&str; 4] = ["select", "shuffle", "broadcast", "group_rotate"];

/// A set of variables, as [`Plan::unset`](crate::Plan::unset) has it.
pub type Variables = u64;

pub struct Flow {
    /// The slot that a pointer leads into, if the slot is followed.
    pub homes: SecondaryMap<Value, Option<Slot>>,
    pub values: SecondaryMap<Value, Variables>,
    pub slots: SecondaryMap<Slot, Variables>,
    pub names: Vec<String>,
}

/// What a call does with an unset operand.
#[derive(PartialEq)]
pub enum CallKind {
    /// Its result is unset too.
    Computes,
    /// It may have an effect, or reach other work-items.
    Uses,
    Image,
    Ignores,
}

pub fn call_kind(inst: &Inst) -> CallKind {
    let (Op::Call(key), Some(name)) = (&inst.op, callee(inst)) else { return CallKind::Ignores };
    let is_mark = [Mark::Fault, Mark::Order, Mark::Unset].iter().any(|mark| mark.is(inst));
    if is_mark || PICKING.iter().any(|part| name.contains(part)) {
        CallKind::Ignores
    } else if key.contains(".image") {
        CallKind::Image
    } else if inst.results.is_empty() || name.starts_with(HOST_PREFIX) || orders_memory(inst) {
        CallKind::Uses
    } else {
        CallKind::Computes
    }
}

/// The slot of each pointer that leads into one alone. A slot is left out if anything but a plain
/// access gets its address, since it could then be written unseen.
fn homes(function: &Function, definitions: &Definitions) -> SecondaryMap<Value, Option<Slot>> {
    let mut reach = SecondaryMap::<Value, SmallVec<[Slot; 1]>>::new();
    let mut homes = SecondaryMap::<Value, Option<Slot>>::new();
    let values = function.blocks.values().flat_map(|data| data.definitions());
    for pointer in values.filter(|&value| function.ty(value) == Type::PTR) {
        let slot = |&root: &Value| match definitions.inst(root)?.op {
            Op::SlotAddress(slot) => Some(slot),
            _ => None,
        };
        let roots = definitions.roots(pointer);
        reach[pointer] = roots.iter().filter_map(slot).collect();
        homes[pointer] = reach[pointer].first().copied().filter(|_| roots.len() == 1);
    }
    let mut escapes = SecondaryMap::<Slot, bool>::new();
    for inst in function.insts() {
        for (position, &arg) in inst.args.iter().enumerate() {
            let is_seen = match inst.op {
                Op::Offset { .. } | Op::Select => function.ty(inst.result()) == Type::PTR,
                Op::Compare(_) | Op::Prefetch => true,
                Op::Load(_) | Op::Store(_) | Op::Fill(_) => position == 0 && homes[arg].is_some(),
                Op::Copy(_) => homes[arg].is_some(),
                _ => Mark::Unset.is(inst),
            };
            reach[arg].iter().for_each(|&slot| escapes[slot] |= !is_seen);
        }
    }
    homes.values_mut().for_each(|home| *home = home.filter(|&slot| !escapes[slot]));
    homes
}

impl Flow {
    pub fn new(function: &Function, definitions: &Definitions, slot_names: &SlotNames) -> Self {
        let (values, slots, names) = (SecondaryMap::new(), SecondaryMap::new(), Vec::new());
        let mut flow = Self { homes: homes(function, definitions), values, slots, names };
        let marks = function.insts().filter(|inst| Mark::Unset.is(inst));
        for slot in marks.filter_map(|inst| flow.homes[inst.args[0]]) {
            let known = flow.names.iter().position(|name| *name == slot_names[slot]);
            flow.slots[slot] |= 1 << (known.unwrap_or(flow.names.len()) % 64);
            flow.names.extend(known.is_none().then(|| slot_names[slot].clone()));
        }
        let cfg = Cfg::new(function);
        while flow.spread(function, &cfg) {}
        flow.homes.values_mut().for_each(|home| *home = home.filter(|&slot| flow.slots[slot] != 0));
        flow
    }

    /// Makes one pass over the function, and tells whether any set has grown.
    fn spread(&mut self, function: &Function, cfg: &Cfg) -> bool {
        let mut has_grown = false;
        let mut add = |set: &mut Variables, more: Variables| {
            has_grown |= more & !*set != 0;
            *set |= more;
        };
        for data in cfg.order().iter().map(|&block| &function.blocks[block]) {
            for inst in &data.insts {
                let held = |at: usize| self.homes[inst.args[at]].map_or(0, |slot| self.slots[slot]);
                let more = match &inst.op {
                    Op::Load(_) => held(0),
                    Op::Copy(_) => held(1),
                    Op::Store(_) | Op::Fill(_) => self.values[inst.args[1]],
                    op if op.is_pure() || call_kind(inst) == CallKind::Computes => {
                        inst.args.iter().fold(0, |all, &arg| all | self.values[arg])
                    }
                    _ => continue,
                };
                inst.results.iter().for_each(|&result| add(&mut self.values[result], more));
                if let Some(slot) =
                    inst.results.is_empty().then(|| self.homes[inst.args[0]]).flatten()
                {
                    add(&mut self.slots[slot], more);
                }
            }
            for edge in data.terminator.edges() {
                for (&param, &arg) in function.blocks[edge.target].params.iter().zip(&edge.args) {
                    let more = self.values[arg];
                    add(&mut self.values[param], more);
                }
            }
        }
        has_grown
    }
}
