//! Which values and slots can come to hold something of an unset variable, or of memory that nothing
//! has written.

use cranelift_entity::SecondaryMap;
use ferrocl_ir::abi::HOST_PREFIX;
use ferrocl_ir::{AtomicOp, Builder, Cfg, Function, Inst, Op, Slot, Space, Type, Value};
use ferrocl_vectoriser::Definitions;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::emit::{Mark, callee, is_probe, word};
use crate::ordering::orders_memory;
use crate::protocol::origin_bit;
use crate::touches::touches;
use crate::variables::SlotNames;

/// Parts of the names of the built-ins that pick among their operands or among work-items, and so
/// may rightly be given unset values.
const PICKING: [&str; 4] = ["select", "shuffle", "broadcast", "group_rotate"];

/// In a set of reads, that one of them may not be of global memory.
const NOT_ONLY_GLOBAL: u64 = 1 << 63;

/// Where a value may come from if it is unset.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Origins {
    /// As [`Plan::unset`](crate::Plan::unset) has it.
    pub variables: u64,
    /// The [`origin_bit`] of each read of shared memory.
    pub reads: u64,
}

impl Origins {
    pub fn is_empty(self) -> bool {
        self == Self::default()
    }

    pub fn are_global_reads(self) -> bool {
        self.variables == 0 && self.reads & NOT_ONLY_GLOBAL == 0
    }

    fn join(self, other: Self) -> Self {
        Self { variables: self.variables | other.variables, reads: self.reads | other.reads }
    }

    pub fn words(self, builder: &mut Builder) -> [Value; 2] {
        [self.variables, self.reads].map(|set| word(builder, set))
    }

    pub fn from_words([variables, reads]: [u64; 2]) -> Self {
        Self { variables, reads }
    }
}

pub struct Flow {
    /// The slot that a pointer leads into, if the slot is followed.
    pub homes: SecondaryMap<Value, Option<Slot>>,
    /// The address space of each address that is accessed, if it is known.
    pub spaces: FxHashMap<Value, Space>,
    pub values: SecondaryMap<Value, Origins>,
    pub slots: SecondaryMap<Slot, Origins>,
    pub names: Vec<String>,
}

/// What a call does with an unset operand.
#[derive(PartialEq)]
pub enum CallKind {
    /// Its result is unset too.
    Computes,
    /// It picks among so many of its first operands, as the others say.
    Picks(usize),
    /// It may have an effect, or reach other work-items.
    Uses,
    Image,
    Ignores,
}

pub fn call_kind(inst: &Inst) -> CallKind {
    let (Op::Call(key), Some(name)) = (&inst.op, callee(inst)) else {
        return match inst.op {
            Op::SubGroupShuffle => CallKind::Picks(1),
            Op::SubGroupBallot => CallKind::Uses,
            _ => CallKind::Ignores,
        };
    };
    let is_mark = [Mark::Fault, Mark::Order, Mark::Unset].iter().any(|mark| mark.is(inst));
    if is_mark || is_probe(inst) {
        CallKind::Ignores
    } else if PICKING.iter().any(|part| name.contains(part)) {
        let is_intel_pair =
            name.starts_with("intel_") && (name.ends_with("_up") || name.ends_with("_down"));
        CallKind::Picks(if name.ends_with("select") || name == "shuffle2" || is_intel_pair {
            2
        } else {
            1
        })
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
                _ => Mark::Unset.is(inst) || is_probe(inst),
            };
            reach[arg].iter().for_each(|&slot| escapes[slot] |= !is_seen);
        }
    }
    homes.values_mut().for_each(|home| *home = home.filter(|&slot| !escapes[slot]));
    homes
}

impl Flow {
    /// `space` tells the address space of a pointer that is derived from no other, given the operation
    /// that makes it.
    pub fn new(
        function: &Function,
        definitions: &Definitions,
        slot_names: &SlotNames,
        space: impl Fn(Value, Option<&Op>) -> Option<Space>,
    ) -> Self {
        let addresses = function.insts().flat_map(|inst| touches(function, inst));
        let spaces = addresses.filter_map(|touch| {
            let roots = definitions.roots(touch.address);
            let mut spaces =
                roots.iter().map(|&it| space(it, definitions.inst(it).map(|inst| &inst.op)));
            let first = spaces.next()??;
            spaces.all(|other| other == Some(first)).then_some((touch.address, first))
        });
        let (values, slots, names) = (SecondaryMap::new(), SecondaryMap::new(), Vec::new());
        let mut flow = Self {
            homes: homes(function, definitions),
            spaces: spaces.collect(),
            values,
            slots,
            names,
        };
        let marks = function.insts().filter(|inst| Mark::Unset.is(inst));
        for slot in marks.filter_map(|inst| flow.homes[inst.args[0]]) {
            let known = flow.names.iter().position(|name| *name == slot_names[slot]);
            flow.slots[slot].variables |= 1 << (known.unwrap_or(flow.names.len()) % 64);
            flow.names.extend(known.is_none().then(|| slot_names[slot].clone()));
        }
        let cfg = Cfg::new(function);
        while flow.spread(function, &cfg) {}
        flow.homes
            .values_mut()
            .for_each(|home| *home = home.filter(|&slot| !flow.slots[slot].is_empty()));
        flow
    }

    /// The origins of what an instruction reads through one of its operands.
    pub fn read(&self, inst: &Inst, operand: usize) -> Origins {
        let (address, bit) = (inst.args[operand], origin_bit(inst.location));
        match self.spaces.get(&address) {
            Some(Space::Private | Space::Constant) => {
                self.homes[address].map(|slot| self.slots[slot]).unwrap_or_default()
            }
            Some(Space::Global) => Origins { variables: 0, reads: bit },
            Some(Space::Local) | None => Origins { variables: 0, reads: bit | NOT_ONLY_GLOBAL },
        }
    }

    /// Makes one pass over the function, and tells whether any set has grown.
    fn spread(&mut self, function: &Function, cfg: &Cfg) -> bool {
        let mut has_grown = false;
        let mut add = |set: &mut Origins, more: Origins| {
            has_grown |= set.join(more) != *set;
            *set = set.join(more);
        };
        for data in cfg.order().iter().map(|&block| &function.blocks[block]) {
            for inst in &data.insts {
                let more = match &inst.op {
                    Op::Load(_) | Op::Atomic(AtomicOp::Load, _) => self.read(inst, 0),
                    Op::Copy(_) => self.read(inst, 1),
                    Op::Store(_) | Op::Fill(_) => self.values[inst.args[1]],
                    op if op.is_pure()
                        || matches!(call_kind(inst), CallKind::Computes | CallKind::Picks(_)) =>
                    {
                        inst.args
                            .iter()
                            .fold(Origins::default(), |all, &arg| all.join(self.values[arg]))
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
