//! Side tables that lead from a value to where it comes from.

use std::cell::RefCell;

use cranelift_entity::SecondaryMap;
use ferrocl_ir::{Block, Function, Inst, Op, Value};
use ferrocl_passes::Replacements;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

/// The instruction or the edge arguments behind each value of one function.
pub struct Definitions<'f> {
    insts: SecondaryMap<Value, Option<&'f Inst>>,
    blocks: SecondaryMap<Value, Option<Block>>,
    incoming: SecondaryMap<Value, SmallVec<[Value; 2]>>,
    /// Where the chains of offsets that have been followed start.
    bases: RefCell<Replacements>,
}

impl<'f> Definitions<'f> {
    pub fn new(function: &'f Function) -> Self {
        let mut table = Self {
            insts: SecondaryMap::new(),
            blocks: SecondaryMap::new(),
            incoming: SecondaryMap::new(),
            bases: RefCell::default(),
        };
        for (block, data) in &function.blocks {
            for value in data.definitions() {
                table.blocks[value] = Some(block);
            }
            for inst in &data.insts {
                for &result in &inst.results {
                    table.insts[result] = Some(inst);
                }
            }
            for edge in data.terminator.edges() {
                for (&param, &arg) in function.blocks[edge.target].params.iter().zip(&edge.args) {
                    table.incoming[param].push(arg);
                }
            }
        }
        table
    }

    pub fn inst(&self, value: Value) -> Option<&'f Inst> {
        self.insts[value]
    }

    /// The block that defines a value; none for a constant.
    pub fn block(&self, value: Value) -> Option<Block> {
        self.blocks[value]
    }

    /// What the edges pass for a block parameter.
    pub fn incoming(&self, param: Value) -> &[Value] {
        &self.incoming[param]
    }

    /// The start of the chain of offsets that ends in a pointer.
    fn base(&self, pointer: Value) -> Value {
        let mut bases = self.bases.borrow_mut();
        let mut base = bases.resolve(pointer);
        while let Some(Inst { op: Op::Offset { .. }, args, .. }) = self.inst(base) {
            bases.insert(base, args[0]);
            base = bases.resolve(args[0]);
        }
        base
    }

    /// The values that a pointer may be derived from by offsets, selects and block parameters.
    pub fn roots(&self, pointer: Value) -> SmallVec<[Value; 2]> {
        let mut roots = SmallVec::new();
        let mut seen = FxHashSet::default();
        let mut work = vec![pointer];
        while let Some(value) = work.pop().map(|it| self.base(it)) {
            if !seen.insert(value) {
                continue;
            }
            match self.inst(value).map(|inst| (&inst.op, &inst.args)) {
                Some((Op::Select, args)) => work.extend(&args[1..]),
                None if !self.incoming(value).is_empty() => work.extend(self.incoming(value)),
                _ => roots.push(value),
            }
        }
        roots
    }

    /// Pointers are apart if they stem from different parameters, one of them `restrict`.
    pub fn may_overlap(&self, function: &Function, a: Value, b: Value) -> bool {
        let parameter = |pointer| match self.roots(pointer)[..] {
            [root] => function.params().iter().position(|&param| param == root),
            _ => None,
        };
        let is_restrict = |position: usize| function.restrict.contains(&(position as u32));
        !parameter(a)
            .zip(parameter(b))
            .is_some_and(|(a, b)| a != b && (is_restrict(a) || is_restrict(b)))
    }
}

/// Builds a block anew: `rewrite` appends what stands for each instruction, in the same block.
pub fn rewrite_insts(
    function: &mut Function,
    mut rewrite: impl FnMut(&mut ferrocl_ir::Builder, Inst),
) {
    for block in function.blocks.keys() {
        let insts = std::mem::take(&mut function.blocks[block].insts);
        let mut builder = ferrocl_ir::Builder::new(function, block);
        for inst in insts {
            builder.location = inst.location;
            rewrite(&mut builder, inst);
        }
    }
}
