//! Retypes a scalar function to vectors.
//!
//! Elementwise operations, stores through the function's pointer parameters and calls of functions
//! like it are *plain*. Each side of a branch runs if some lane takes it, and selections merge the
//! two. A side that loops, stores or is not plain is taken to be rare: if a lane gets there, the
//! caller starts again lane by lane. That is safe, since the only effects so far are stores that
//! will be made again.

use ferrocl_ir::{
    BinaryOp, Block, Builder, Edge, Function, Inst, Name, Op, Scalar, Terminator, Type, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::archive;

/// A function whose blocks that always run are plain.
pub struct Plan {
    function: Function,
    /// The plain blocks outside loops, each with the next block that always follows it, if any.
    joins: FxHashMap<Block, Option<Block>>,
    /// A plan for each callee, if it has one.
    callees: FxHashMap<Name, Option<Plan>>,
}

impl Plan {
    pub fn of(function: Function) -> Option<Self> {
        let (mut callees, mut joins) = (FxHashMap::default(), FxHashMap::default());
        for (block, data) in &function.blocks {
            let later = reached(&function, block, None);
            let is_plain = data.insts.iter().all(|inst| is_plain(&function, inst, &mut callees))
                && !matches!(data.terminator, Terminator::Switch { .. } | Terminator::Unreachable);
            if is_plain && !later.contains(&block) {
                joins.insert(block, join(&function, block, &later));
            }
        }
        let mut always = Some(function.entry());
        while let Some(block) = always {
            always = *joins.get(&block)?;
        }
        Some(Self { function, joins, callees })
    }

    /// Appends the function. Pointers among the arguments point to vectors. Gives the results, and
    /// the empty block to which rare paths lead if there are any.
    pub fn emit(&self, b: &mut Builder, lanes: u16, args: &[Value]) -> (Vec<Value>, Option<Block>) {
        let mut rare = None;
        let results = self.inline(b, lanes, &mut rare, args, None);
        (results, rare)
    }

    fn inline(
        &self,
        b: &mut Builder,
        lanes: u16,
        rare: &mut Option<Block>,
        args: &[Value],
        mask: Option<Value>,
    ) -> Vec<Value> {
        let mut copy = Widening { plan: self, b, lanes, rare, vectors: FxHashMap::default() };
        copy.run(self.function.entry(), args.to_vec(), None, mask)
    }
}

/// The blocks that follow `start`, on paths that do not go through `wall`.
fn reached(function: &Function, start: Block, wall: Option<Block>) -> FxHashSet<Block> {
    let (mut seen, mut open) = (FxHashSet::default(), vec![start]);
    while let Some(block) = open.pop() {
        let successors = function.blocks[block].terminator.successors();
        open.extend(successors.filter(|&next| Some(next) != wall && seen.insert(next)));
    }
    seen
}

/// The immediate post-dominator: the wall that keeps every return, and most blocks, out of reach.
fn join(function: &Function, block: Block, later: &FxHashSet<Block>) -> Option<Block> {
    let ends = |block: &Block| function.blocks[*block].terminator.edges().is_empty();
    let walls = later.iter().map(|&wall| (reached(function, block, Some(wall)), wall));
    let walls = walls.filter(|(before, _)| !before.iter().any(ends));
    walls.min_by_key(|(before, _)| before.len()).map(|(_, wall)| wall)
}

fn is_plain(function: &Function, inst: &Inst, callees: &mut FxHashMap<Name, Option<Plan>>) -> bool {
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

struct Widening<'a, 'f> {
    plan: &'a Plan,
    b: &'a mut Builder<'f>,
    lanes: u16,
    rare: &'a mut Option<Block>,
    vectors: FxHashMap<Value, Value>,
}

impl Widening<'_, '_> {
    fn get(&mut self, values: &[Value]) -> Vec<Value> {
        let source = &self.plan.function;
        let vector = |value: &Value| match source.bits(*value) {
            Some(bits) => self.b.constant(source.ty(*value).with_lanes(self.lanes), bits),
            None => self.vectors[value],
        };
        values.iter().map(vector).collect()
    }

    /// Zeros in place of what reaches `end`: its parameters, or else the function's results.
    fn zeros(&mut self, end: Option<Block>) -> Vec<Value> {
        let source = &self.plan.function;
        let params = |end: Block| source.blocks[end].params.iter().map(|&v| source.ty(v)).collect();
        let types = end.map_or_else(|| source.results.clone(), params);
        types.into_iter().map(|ty| self.b.constant(ty.with_lanes(self.lanes), 0)).collect()
    }

    /// Appends the code from `block` up to `end` for the lanes of the mask, and gives what reaches
    /// `end`. Where there is a mask, some lane of it is set.
    fn run(
        &mut self,
        mut block: Block,
        mut incoming: Vec<Value>,
        end: Option<Block>,
        mask: Option<Value>,
    ) -> Vec<Value> {
        let plan = self.plan;
        while Some(block) != end {
            let data = &plan.function.blocks[block];
            let stores = || data.insts.iter().any(|inst| matches!(inst.op, Op::Store(_)));
            let Some(&join) = plan.joins.get(&block).filter(|_| mask.is_none() || !stores()) else {
                let rare = *self.rare.get_or_insert_with(|| self.b.function.add_block());
                self.b.jump(rare);
                self.b.block = self.b.function.add_block();
                return self.zeros(end);
            };
            self.vectors.extend(data.params.iter().copied().zip(incoming));
            data.insts.iter().for_each(|inst| self.instruction(inst, mask));
            incoming = match &data.terminator {
                Terminator::Jump(edge) => self.get(&edge.args),
                Terminator::Branch(condition, [if_true, if_false]) => {
                    let holds = self.get(&[*condition])[0];
                    let fails = self.b.not(holds);
                    let if_true = self.side(if_true, join, mask, holds);
                    let pairs = if_true.into_iter().zip(self.side(if_false, join, mask, fails));
                    pairs
                        .map(|(if_true, if_false)| self.b.select(holds, if_true, if_false))
                        .collect()
                }
                other => self.get(other.operands()),
            };
            let Some(join) = join else { break };
            block = join;
        }
        incoming
    }

    /// Appends one side of a branch, which is skipped if no lane takes it.
    fn side(
        &mut self,
        edge: &Edge,
        join: Option<Block>,
        mask: Option<Value>,
        taken: Value,
    ) -> Vec<Value> {
        let args = self.get(&edge.args);
        if Some(edge.target) == join {
            return args;
        }
        let mask = mask.map_or(taken, |mask| self.b.binary(BinaryOp::And, mask, taken));
        let any = self.b.value(Op::Reduce(BinaryOp::Or), &[mask], Type::BOOL);
        let (body, after) = (self.b.function.add_block(), self.b.function.add_block());
        let skipped = self.zeros(join);
        self.b.branch(any, body, Edge::new(after, skipped.clone()));
        self.b.block = body;
        let results = self.run(edge.target, args, join, Some(mask));
        self.b.jump(Edge::new(after, results));
        self.b.block = after;
        let function = &mut *self.b.function;
        skipped.into_iter().map(|zero| function.add_param(after, function.ty(zero))).collect()
    }

    fn instruction(&mut self, inst: &Inst, mask: Option<Value>) {
        let args = self.get(&inst.args);
        let results = match &inst.op {
            Op::Call(name) => {
                let callee = self.plan.callees[name].as_ref().expect("a plain call has a plan");
                callee.inline(self.b, self.lanes, self.rare, &args, mask)
            }
            op => {
                let widened = |&value| self.plan.function.ty(value).with_lanes(self.lanes);
                let types: Vec<Type> = inst.results.iter().map(widened).collect();
                self.b.inst(op.clone(), &args, &types).to_vec()
            }
        };
        self.vectors.extend(inst.results.iter().copied().zip(results));
    }
}
