//! Which lanes of a vector a program really reads and writes.
//!
//! Clang moves whole vectors: `v[i].x = 1` loads all of `v[i]` and stores it again, and a `float3`
//! takes its padding along. Neither may count as an access to the other lanes.

use cranelift_entity::SecondaryMap;
use ferrocl_ir::{Cfg, Function, Inst, Op, Value};
use ferrocl_vectoriser::Definitions;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::emit::Mark;

/// A bit for each lane. The last one stands for all further lanes too.
pub type LaneSet = u64;

const ALL: LaneSet = u64::MAX;

pub fn bit(lane: u16) -> LaneSet {
    1 << lane.min(63)
}

pub struct Lanes {
    used: SecondaryMap<Value, LaneSet>,
    /// By address and value, the lanes that a store only puts back.
    unchanged: FxHashMap<(Value, Value), LaneSet>,
}

impl Lanes {
    pub fn new(function: &Function) -> Self {
        let mut lanes = Self { used: SecondaryMap::new(), unchanged: unchanged(function) };
        let cfg = Cfg::new(function);
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for data in cfg.order().iter().rev().map(|&block| &function.blocks[block]) {
                let mut needs: Vec<_> =
                    data.terminator.operands().iter().map(|&it| (it, ALL)).collect();
                for edge in data.terminator.edges() {
                    let params = function.blocks[edge.target].params.iter();
                    needs.extend(
                        edge.args.iter().zip(params).map(|(&it, &to)| (it, lanes.used[to])),
                    );
                }
                changed |= lanes.add(needs);
                for inst in data.insts.iter().rev() {
                    changed |= lanes.add(lanes.needs(function, inst));
                }
            }
        }
        lanes
    }

    fn add(&mut self, needs: Vec<(Value, LaneSet)>) -> bool {
        needs.into_iter().fold(false, |changed, (value, lanes)| {
            let is_new = lanes & !self.used[value] != 0;
            self.used[value] |= lanes;
            changed | is_new
        })
    }

    /// The lanes of its operands that an instruction uses.
    fn needs(&self, function: &Function, inst: &Inst) -> Vec<(Value, LaneSet)> {
        let used = inst.results.first().map_or(0, |&result| self.used[result]);
        let args = inst.args.iter().copied();
        let if_used = |lanes: LaneSet| if used & lanes != 0 { ALL } else { 0 };
        match (&inst.op, &inst.args[..]) {
            _ if Mark::only_watches(inst) => Vec::new(),
            (Op::Store(_), &[address, value]) => vec![(address, ALL), (value, self.written(inst))],
            (op, _) if !op.is_pure() => args.map(|arg| (arg, ALL)).collect(),
            (&Op::Extract(lane), &[vector]) => vec![(vector, if_used(ALL) & bit(lane))],
            (&Op::Insert(lane @ ..63), &[vector, new]) => {
                vec![(vector, used & !bit(lane)), (new, if_used(bit(lane)))]
            }
            (Op::Build, _) => {
                (0..).zip(args).map(|(lane, arg)| (arg, if_used(bit(lane)))).collect()
            }
            (Op::Shuffle(sources), &[first, second]) => {
                let width = function.ty(first).lanes;
                let wanted = (0..).zip(sources).filter(|&(lane, _)| used & bit(lane) != 0);
                let source = |at: u16| (if at < width { first } else { second }, bit(at % width));
                wanted.map(|(_, &at)| source(at)).collect()
            }
            (op, _) => {
                let width = function.ty(inst.result()).lanes;
                let in_step = |arg| function.ty(arg).lanes == width && op.is_elementwise(1, 1);
                args.map(|arg| (arg, if in_step(arg) { used } else { if_used(ALL) })).collect()
            }
        }
    }

    pub fn used(&self, value: Value) -> LaneSet {
        self.used[value]
    }

    pub fn written(&self, store: &Inst) -> LaneSet {
        !self.unchanged.get(&(store.args[0], store.args[1])).unwrap_or(&0)
    }
}

fn unchanged(function: &Function) -> FxHashMap<(Value, Value), LaneSet> {
    let definitions = Definitions::new(function);
    let mut unchanged = FxHashMap::default();
    for data in function.blocks.values() {
        // The loads since the last effect, with their addresses.
        let mut fresh = FxHashSet::default();
        for inst in data.insts.iter().filter(|inst| !Mark::only_watches(inst)) {
            match (&inst.op, &inst.args[..]) {
                (Op::Load(_), &[address]) => _ = fresh.insert((inst.result(), address)),
                (Op::Store(_), &[address, value]) if function.ty(value).is_vector() => {
                    let width = function.ty(value).lanes;
                    let stays = |&lane: &u16| {
                        let (vector, from) = trace(function, &definitions, value, lane);
                        // The padding of three lanes is stored as a copy of the first.
                        fresh.contains(&(vector, address))
                            && (from == lane || (width, lane, from) == (4, 3, 0))
                    };
                    let lanes = (0..width.min(63)).filter(stays).map(bit).sum::<LaneSet>();
                    *unchanged.entry((address, value)).or_insert(lanes) &= lanes;
                    fresh.clear();
                }
                (op, _) if op.has_effect() => fresh.clear(),
                _ => {}
            }
        }
    }
    unchanged
}

/// The earliest vector, and the lane of it, that a lane is a copy of.
fn trace(
    function: &Function,
    definitions: &Definitions,
    mut vector: Value,
    mut lane: u16,
) -> (Value, u16) {
    loop {
        (vector, lane) = match definitions.inst(vector).map(|inst| (&inst.op, &inst.args)) {
            Some((&Op::Insert(replaced), args)) if replaced != lane => (args[0], lane),
            Some((Op::Shuffle(sources), args)) => {
                let (at, width) = (sources[usize::from(lane)], function.ty(args[0]).lanes);
                (args[usize::from(at / width)], at % width)
            }
            _ => return (vector, lane),
        };
    }
}
