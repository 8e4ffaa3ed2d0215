//! Retypes the common path of a scalar function to vectors.
//!
//! The path may hold elementwise operations, stores through the function's pointer parameters,
//! and calls of functions like it. A branch is allowed if just one of its targets holds anything
//! else: that side is taken to be rare, and if any lane goes there the caller starts again lane
//! by lane. That is safe because the path's only effects are stores that will be made again.

use ferrocl_ir::{
    BinaryOp, Block, Builder, Edge, Function, Inst, Name, Op, Scalar, Terminator, Type, Value,
};
use rustc_hash::FxHashMap;

use crate::archive;

pub struct Plan {
    function: Function,
    /// The blocks of the common path, each with the index of the edge that leads on.
    path: Vec<(Block, usize)>,
    /// A plan for each callee that has been looked at, if it has one.
    callees: FxHashMap<Name, Option<Plan>>,
}

impl Plan {
    pub fn of(function: Function) -> Option<Self> {
        let mut callees = FxHashMap::default();
        let mut is_plain = |block: Block| {
            function.blocks[block].insts.iter().all(|inst| widens(&function, inst, &mut callees))
        };
        let mut path: Vec<(Block, usize)> = Vec::new();
        let mut block = function.entry();
        loop {
            if path.iter().any(|&(earlier, _)| earlier == block) || !is_plain(block) {
                return None;
            }
            let terminator = &function.blocks[block].terminator;
            let edge = match terminator {
                Terminator::Return(_) | Terminator::Jump(_) => 0,
                Terminator::Branch(_, edges) => {
                    match (is_plain(edges[0].target), is_plain(edges[1].target)) {
                        (true, false) => 0,
                        (false, true) => 1,
                        _ => return None,
                    }
                }
                Terminator::Switch { .. } | Terminator::Unreachable => return None,
            };
            path.push((block, edge));
            match terminator.edges().get(edge) {
                Some(edge) => block = edge.target,
                None => return Some(Self { function, path, callees }),
            }
        }
    }

    /// Appends the common path and returns its results. Pointers among the arguments point to
    /// vectors. `rare` is the block to which the other paths lead, made when first needed.
    pub fn emit(
        &self,
        b: &mut Builder,
        lanes: u16,
        args: &[Value],
        rare: &mut Option<Block>,
    ) -> Vec<Value> {
        let source = &self.function;
        let mut vectors: FxHashMap<Value, Value> = FxHashMap::default();
        let get = |b: &mut Builder, vectors: &FxHashMap<Value, Value>, values: &[Value]| {
            let vector = |value: &Value| match source.bits(*value) {
                Some(bits) => b.constant(source.ty(*value).with_lanes(lanes), bits),
                None => vectors[value],
            };
            values.iter().map(vector).collect::<Vec<_>>()
        };
        let mut incoming = args.to_vec();
        for &(block, edge) in &self.path {
            let block = &source.blocks[block];
            vectors.extend(block.params.iter().copied().zip(incoming));
            for inst in &block.insts {
                let args = get(b, &vectors, &inst.args);
                let results = match &inst.op {
                    Op::Call(name) => {
                        let callee = self.callees[name].as_ref();
                        callee.expect("the path's callees have plans").emit(b, lanes, &args, rare)
                    }
                    op => {
                        let types = inst.results.iter().map(|&v| source.ty(v).with_lanes(lanes));
                        b.inst(op.clone(), &args, &types.collect::<Vec<_>>()).to_vec()
                    }
                };
                vectors.extend(inst.results.iter().copied().zip(results));
            }
            if let Terminator::Branch(condition, _) = block.terminator {
                let condition = get(b, &vectors, &[condition])[0];
                let leaves = if edge == 0 { b.not(condition) } else { condition };
                let any = b.value(Op::Reduce(BinaryOp::Or), &[leaves], Type::BOOL);
                let rare = *rare.get_or_insert_with(|| b.function.add_block());
                let next = b.function.add_block();
                b.branch(any, rare, next);
                b.block = next;
            }
            let outgoing = block.terminator.edges().get(edge);
            let outgoing = outgoing.map_or(block.terminator.operands(), |Edge { args, .. }| args);
            incoming = get(b, &vectors, outgoing);
        }
        incoming
    }
}

fn widens(function: &Function, inst: &Inst, callees: &mut FxHashMap<Name, Option<Plan>>) -> bool {
    let is_number = |&value: &Value| {
        let ty = function.ty(value);
        !ty.is_vector() && ty.scalar != Scalar::Ptr
    };
    let is_output = |value: &Value| function.params().contains(value);
    inst.results.iter().all(is_number)
        && match &inst.op {
            Op::Store(_) => is_output(&inst.args[0]) && is_number(&inst.args[1]),
            Op::Call(name) => {
                let plan = || archive::function(name).and_then(Plan::of);
                inst.args.iter().all(|arg| is_number(arg) || is_output(arg))
                    && callees.entry(name.clone()).or_insert_with(plan).is_some()
            }
            op => op.is_elementwise(1, 1) && inst.args.iter().all(is_number),
        }
}
