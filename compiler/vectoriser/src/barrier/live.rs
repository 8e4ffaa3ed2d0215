//! Finds the values that live across each barrier, and decides how each one gets across.

use cranelift_entity::SecondaryMap;
use ferrocl_ir::{BinaryOp, Block, Function, Inst, Op, Type, UnaryOp, Value};
use ferrocl_passes::Cfg;
use rustc_hash::{FxHashMap, FxHashSet};

use super::storage::reserve;
use crate::definitions::Definitions;
use crate::item::ItemFunction;
use crate::vector::Analysis;

/// The most instructions that computing a value again may take, shared ones counted each time.
const RECOMPUTE_LIMIT: u32 = 48;

/// How a value gets across a barrier.
#[derive(Clone)]
pub enum Crossing {
    /// At this offset of the group's shared memory.
    Shared(u64),
    /// In the array that starts at this offset, times the number of copies.
    Kept(u64),
    /// By running its instruction again.
    Recomputed(Inst),
}

pub struct CrossingPlan {
    /// The block after each barrier.
    pub resumes: Vec<Block>,
    /// The number of the region that starts at each of them.
    pub numbers: FxHashMap<Block, u32>,
    /// What crosses each barrier, operands before what is computed from them.
    pub crossings: Vec<Vec<(Value, Crossing)>>,
    /// The array that says which work-items have not returned, if some may return before a
    /// barrier that others reach. The spec forbids that, but GPUs allow it and programs do it.
    pub alive: Option<u64>,
    pub kept_bytes: u64,
    pub shared_bytes: u64,
}

impl CrossingPlan {
    pub fn new(item: &ItemFunction, analysis: &Analysis, resumes: &[Block]) -> Self {
        let function = &item.function;
        let cfg = Cfg::new(function);
        let definitions = Definitions::new(function);
        let costs = recompute_costs(function, &cfg, |value| analysis.shape(value).is_uniform());
        let mut layout = Offsets::new(function);
        let mut crossings = Vec::new();
        for live in live_values(function, &cfg, &definitions, resumes) {
            let mut crossing = Vec::new();
            let mut seen = FxHashSet::default();
            let mut taken = FxHashMap::default();
            let mut work: Vec<_> = live.into_iter().map(|value| (value, false)).collect();
            while let Some((value, operands_done)) = work.pop() {
                let inst = definitions.inst(value).filter(|_| costs[value].is_some());
                if let (Some(inst), true) = (inst, operands_done) {
                    crossing.push((value, Crossing::Recomputed(inst.clone())));
                } else if is_everywhere(function, value) || !seen.insert(value) {
                    continue;
                } else if let Some(inst) = inst {
                    work.push((value, true));
                    work.extend(inst.args.iter().map(|&arg| (arg, false)));
                } else if analysis.shape(value).is_uniform() {
                    crossing.push((value, Crossing::Shared(layout.shared(value))));
                } else {
                    crossing.push((value, Crossing::Kept(layout.kept(value, &mut taken))));
                }
            }
            crossings.push(crossing);
        }
        let may_part = resumes.iter().any(|&resume| !analysis.flow.is_converged(resume));
        let alive = may_part.then(|| reserve(&mut layout.kept_bytes, Type::I32));
        Self {
            resumes: resumes.to_vec(),
            numbers: resumes.iter().copied().zip(1..).collect(),
            crossings,
            alive,
            kept_bytes: layout.kept_bytes.next_multiple_of(8),
            shared_bytes: layout.shared_bytes,
        }
    }
}

/// Lets a value that follows from the function's parameters leave its loop as it is. Through the
/// parameter of an exit block it could not be computed again, and would lose its stride.
pub fn forward_invariants(function: &mut Function) {
    let definitions = Definitions::new(function);
    let mut origins = SecondaryMap::<Value, Option<Value>>::new();
    let origin = |origins: &SecondaryMap<_, _>, value| {
        if is_everywhere(function, value) { Some(value) } else { origins[value] }
    };
    for data in Cfg::new(function).order().iter().map(|&block| &function.blocks[block]) {
        for &param in &data.params {
            let passed = definitions.incoming(param).iter().map(|&it| origin(&origins, it));
            origins[param] = passed.reduce(|a, b| a.filter(|_| a == b)).flatten();
        }
        for inst in data.insts.iter().filter(|inst| inst.op.is_pure()) {
            if inst.args.iter().all(|&arg| origin(&origins, arg).is_some()) {
                origins[inst.result()] = Some(inst.result());
            }
        }
    }
    function.replace_uses(|value| origins[value].unwrap_or(value));
}

/// Whether every region has the value as it is.
pub fn is_everywhere(function: &Function, value: Value) -> bool {
    function.is_constant(value) || function.params().contains(&value)
}

/// The values that are live at the start of each of the blocks.
pub fn live_values(
    function: &Function,
    cfg: &Cfg,
    definitions: &Definitions,
    blocks: &[Block],
) -> Vec<Vec<Value>> {
    let mut users = SecondaryMap::<Value, Vec<Block>>::new();
    for &block in cfg.order() {
        for value in function.blocks[block].uses() {
            if definitions.block(value).is_some_and(|home| home != block) {
                users[value].push(block);
            }
        }
    }
    let index: FxHashMap<_, _> = blocks.iter().copied().zip(0..).collect();
    let mut live = vec![Vec::new(); blocks.len()];
    let mut visitor = SecondaryMap::<Block, Option<Value>>::new();
    for (value, work) in users.iter_mut() {
        if work.is_empty() || is_everywhere(function, value) {
            continue;
        }
        while let Some(block) = work.pop() {
            if Some(block) != definitions.block(value)
                && visitor[block].replace(value) != Some(value)
            {
                work.extend(cfg.predecessors(block));
                if let Some(&index) = index.get(&block) {
                    let list: &mut Vec<Value> = &mut live[index];
                    list.push(value);
                }
            }
        }
    }
    live
}

/// The cost of each value that is better computed again than kept.
///
/// These are ids, indices and addresses: keeping them would hide their strides. `is_shared` says
/// which values can be kept once for the whole group.
pub fn recompute_costs(
    function: &Function,
    cfg: &Cfg,
    is_shared: impl Fn(Value) -> bool,
) -> SecondaryMap<Value, Option<u32>> {
    let mut costs = SecondaryMap::<Value, Option<u32>>::new();
    for inst in cfg.order().iter().flat_map(|&block| &function.blocks[block].insts) {
        let is_dear = matches!(inst.op, Op::Unary(UnaryOp::Sqrt) | Op::Binary(BinaryOp::FDiv, _));
        if !inst.op.is_pure() || is_dear {
            continue;
        }
        let result = inst.result();
        let is_uniform = is_shared(result);
        let operand = |&arg: &Value| match costs[arg] {
            _ if is_everywhere(function, arg) => Some(0),
            Some(cost) => Some(if !is_uniform && is_shared(arg) { 0 } else { cost }),
            // A work-item's own value may be computed from a shared one that is kept. A shared
            // value gains nothing from that, as it can be kept itself.
            None => (!is_uniform && is_shared(arg)).then_some(0),
        };
        let own = if function.ty(result).scalar.is_float() { RECOMPUTE_LIMIT / 3 } else { 1 };
        let cost = inst.args.iter().map(operand).sum::<Option<u32>>().map(|cost| cost + own);
        costs[result] = cost.filter(|&cost| cost <= RECOMPUTE_LIMIT);
    }
    costs
}

/// Gives values their offsets. The versions of one variable share an array, so that a region
/// which only passes the variable on has nothing to copy.
struct Offsets<'f> {
    function: &'f Function,
    /// A union-find forest that joins block parameters with their arguments.
    variables: SecondaryMap<Value, Option<Value>>,
    arrays: FxHashMap<(Value, u32), u64>,
    shared: FxHashMap<Value, u64>,
    kept_bytes: u64,
    shared_bytes: u64,
}

impl<'f> Offsets<'f> {
    fn new(function: &'f Function) -> Self {
        let mut layout = Self {
            function,
            variables: SecondaryMap::new(),
            arrays: FxHashMap::default(),
            shared: FxHashMap::default(),
            kept_bytes: 0,
            shared_bytes: super::NEXT_REGION as u64 + 4,
        };
        for edge in function.blocks.values().flat_map(|block| block.terminator.edges()) {
            for (&param, &arg) in function.blocks[edge.target].params.iter().zip(&edge.args) {
                let (param, arg) = (layout.variable(param), layout.variable(arg));
                if param != arg && !function.is_constant(arg) {
                    layout.variables[param] = Some(arg);
                }
            }
        }
        layout
    }

    fn variable(&mut self, mut value: Value) -> Value {
        while let Some(parent) = self.variables[value] {
            self.variables[value] = self.variables[parent].or(Some(parent));
            value = parent;
        }
        value
    }

    fn shared(&mut self, value: Value) -> u64 {
        let ty = self.function.ty(value);
        *self.shared.entry(value).or_insert_with(|| reserve(&mut self.shared_bytes, ty))
    }

    /// `taken` counts the versions of each variable that cross the same barrier.
    fn kept(&mut self, value: Value, taken: &mut FxHashMap<Value, u32>) -> u64 {
        let (variable, ty) = (self.variable(value), self.function.ty(value));
        let version = taken.entry(variable).or_default();
        *version += 1;
        *self
            .arrays
            .entry((variable, *version))
            .or_insert_with(|| reserve(&mut self.kept_bytes, ty))
    }
}
