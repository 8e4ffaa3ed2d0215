//! Spares the host the accesses that a loop repeats, as when it sums in global memory.
//!
//! If nothing in a loop orders memory, a work-item's second access to an address races with just what
//! its first did. A write is spared only after a read of the same address, because the host excuses
//! a write that leaves memory as it is, and a later one might not.

use ferrocl_ir::{Block, Builder, Cfg, Dominators, Function, Inst, Op, Slot, Space, Type, Value};
use ferrocl_passes::{Loop, Loops};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::objects::{Objects, Origins};
use crate::ordering::orders_memory;

/// Two private flags for an address that a loop reads in every pass.
#[derive(Clone, Copy)]
pub struct Repeat {
    /// Whether the host has heard of a read, and found the memory written.
    pub is_read: Slot,
    /// Whether it has heard of a write since.
    pub is_written: Slot,
}

#[derive(Default)]
pub struct Repeats {
    /// For each instruction, in the order in which [`rewrite`](crate::emit::rewrite) visits them.
    pub of_insts: Vec<Option<Repeat>>,
    /// The header of the loop that each pair of flags belongs to.
    flags: Vec<(Block, Repeat)>,
}

/// The values of a loop that are the same in every pass, unless it may order memory.
fn variants(function: &Function, blocks: &[Block]) -> Option<FxHashSet<Value>> {
    let synchronises = |inst: &Inst| match inst.op {
        Op::Load(access) | Op::Store(access) => access.volatile,
        Op::Atomic(..) => true,
        _ => orders_memory(inst),
    };
    let mut variants = FxHashSet::default();
    for data in blocks.iter().map(|&block| &function.blocks[block]) {
        variants.extend(&data.params);
        for inst in &data.insts {
            if synchronises(inst) {
                return None;
            }
            if !inst.op.is_pure() || inst.args.iter().any(|arg| variants.contains(arg)) {
                variants.extend(&inst.results);
            }
        }
    }
    Some(variants)
}

impl Repeats {
    /// `origins` has every address that is accessed.
    pub fn new(
        function: &mut Function,
        objects: &Objects,
        origins: &FxHashMap<Value, Origins>,
    ) -> Self {
        let cfg = Cfg::new(function);
        let loops = Loops::new(function, &cfg, &Dominators::new(&cfg));
        let variants = loops.all().map(|it| Some((it, variants(function, loops.blocks(it))?)));
        let variants: FxHashMap<Loop, FxHashSet<Value>> = variants.flatten().collect();
        let is_global =
            |it: &Option<usize>| it.is_some_and(|at| objects.all[at].space == Space::Global);
        let mut repeats = Self::default();
        for &block in cfg.order() {
            let mut read = FxHashMap::<(Value, Type), Repeat>::default();
            for position in 0..function.blocks[block].insts.len() {
                let inst = &function.blocks[block].insts[position];
                let (is_load, is_store) =
                    (matches!(inst.op, Op::Load(_)), matches!(inst.op, Op::Store(_)));
                let key =
                    (is_load || is_store).then(|| (inst.args[0], function.ty(inst.accessed())));
                // Two accesses to a vector may be to different components.
                let key = key.filter(|(address, ty)| {
                    !ty.is_vector() && origins[address].iter().all(is_global)
                });
                let repeat = key.and_then(|key| {
                    if is_store {
                        return read.remove(&key);
                    }
                    let is_steady =
                        |it: &Loop| variants.get(it).is_some_and(|it| !it.contains(&key.0));
                    let header = loops.header(loops.around(block).take_while(is_steady).last()?);
                    let [is_read, is_written] = [(); 2].map(|()| function.add_slot(1, 1));
                    let repeat = Repeat { is_read, is_written };
                    repeats.flags.push((header, repeat));
                    read.insert(key, repeat);
                    Some(repeat)
                });
                repeats.of_insts.push(repeat);
            }
        }
        repeats
    }

    /// Clears the flags on the way into their loops.
    pub fn finish(self, function: &mut Function) {
        if self.flags.is_empty() {
            return;
        }
        let cfg = Cfg::new(function);
        let dominators = Dominators::new(&cfg);
        for (header, Repeat { is_read, is_written }) in self.flags {
            for &source in
                cfg.predecessors(header).iter().filter(|&&it| !dominators.dominates(header, it))
            {
                let builder = &mut Builder::new(function, source);
                let no = builder.constant(Type::BOOL, 0);
                [is_read, is_written].into_iter().for_each(|flag| set_flag(builder, flag, no));
            }
        }
    }
}

pub fn flag(builder: &mut Builder, flag: Slot) -> Value {
    let address = builder.slot_address(flag);
    builder.load(Type::BOOL, address)
}

pub fn set_flag(builder: &mut Builder, flag: Slot, holds: Value) {
    let address = builder.slot_address(flag);
    builder.store(address, holds);
}
