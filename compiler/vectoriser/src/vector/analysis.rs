//! Finds the shapes of values and the flow of control together, since each depends on the other.

use cranelift_entity::SecondaryMap;
use ferrocl_ir::{AtomicOp, Block, Function, Inst, Name, Op, Type, Value};
use ferrocl_passes::Cfg;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::PacketConfig;
use super::flow::Flow;
use super::guard::{Guard, Speculator, Test};
use super::linear::Linear;
use super::pattern::Pattern;
use super::shape::{self, Certainty, Shape, Signature};
use crate::definitions::Definitions;
use crate::item::{CallSummary, Input, ItemFunction};
use crate::traits::is_alarm;

pub struct Analysis {
    shapes: SecondaryMap<Value, Shape>,
    pub flow: Flow,
    /// Whether the rows of a packet may have different masks.
    pub masks_per_row: bool,
    /// What the shapes rely on, operands before their users.
    pub guards: Vec<Guard>,
    /// The blocks that seldom run.
    pub rare: FxHashSet<Block>,
    /// The scattered addresses that rise by a constant from each row to the next, with that step.
    row_steps: FxHashMap<Value, i32>,
    /// The vectors that something needs whole, rather than component by component.
    whole: SecondaryMap<Value, bool>,
    /// The pointers into objects of at most [`SMALL`](crate::Specialisation::SMALL) bytes.
    small: SecondaryMap<Value, bool>,
}

impl Analysis {
    pub fn new(item: &ItemFunction, config: &PacketConfig) -> Self {
        let PacketConfig { packet, geometry, .. } = config;
        let seed = |_, input| match input {
            Input::Position(dimension) if dimension == geometry.axes[0] => Shape::strided(1),
            Input::Position(dimension) if dimension == geometry.axes[1] => {
                Shape::UNIFORM.with_rows(packet.rows > 1)
            }
            Input::Item | Input::Copy => Shape::strided(1).with_rows(packet.rows > 1),
            _ => Shape::UNIFORM,
        };
        let scope =
            Scope::Packet { has_rows: packet.rows > 1, small_objects: config.small_objects };
        let speculator = config.speculate.then(|| Speculator::new(item, config));
        let mut analysis = Solver::solve(item, seed, scope, speculator);
        if packet.rows > 1 && config.small_objects {
            analysis.find_row_steps(item, Input::Position(geometry.axes[1]));
        }
        analysis
    }

    /// The analysis of one version of a kept function.
    pub fn of_callee(item: &ItemFunction, config: &PacketConfig, signature: &Signature) -> Self {
        let scope = Scope::Packet { has_rows: false, small_objects: config.small_objects };
        Solver::solve(item, |position, _| signature.shapes[position], scope, None)
    }

    fn find_row_steps(&mut self, item: &ItemFunction, row: Input) {
        let Some((_, row)) = item.params().find(|&(input, _)| input == row) else { return };
        let (function, definitions) = (&item.function, Definitions::new(&item.function));
        for inst in function.insts().filter(|inst| matches!(inst.op, Op::Load(_) | Op::Store(_))) {
            let (address, shape) = (inst.args[0], self.shape(inst.args[0]));
            if !shape.per_row || shape.is_flat() {
                continue;
            }
            let mut sum = Linear::of(function, &definitions, address);
            if let Some(step) = sum.terms.remove(&row)
                && sum.terms.keys().chain([&sum.root]).all(|&term| !self.shape(term).per_row)
            {
                self.row_steps.insert(address, step);
            }
        }
    }

    /// The record that the rows make together at each lane of an access, as in a transposition.
    pub fn record_of_rows(
        &self,
        function: &Function,
        inst: &Inst,
        block: Block,
        rows: u16,
    ) -> Option<Type> {
        let (address, ty) = (inst.args[0], function.ty(inst.accessed()));
        let is_column =
            self.row_steps.get(&address) == Some(&(ty.bytes() as i32)) && !ty.is_vector();
        let is_scattered = Pattern::of(self.shape(address), ty) == Pattern::Scattered;
        let has_one_mask = self.flow.is_converged(block) || !self.masks_per_row;
        (is_column && is_scattered && has_one_mask).then(|| ty.with_lanes(rows))
    }

    /// Tells the values that a whole work-group agrees on from the others, as an estimate: it takes
    /// every plain load from one address to give one value.
    pub fn across_group(item: &ItemFunction) -> Self {
        Self::across_barriers(item, &FxHashSet::default())
    }

    /// The same exactly, given the results of the loads whose memory may change between work-items.
    pub fn across_barriers(item: &ItemFunction, unsteady: &FxHashSet<Value>) -> Self {
        Solver::solve(item, own_or_shared, Scope::Group { unsteady }, None)
    }

    /// Tells the values that any work-items in lock-step agree on from the others.
    pub fn in_lock_step(item: &ItemFunction) -> Self {
        let scope = Scope::Packet { has_rows: false, small_objects: false };
        Solver::solve(item, own_or_shared, scope, None)
    }

    pub fn is_whole(&self, value: Value) -> bool {
        self.whole[value]
    }

    /// Whether only the low 32 bits of an index matter to this pointer, if it is valid.
    pub fn is_in_small_object(&self, pointer: Value) -> bool {
        self.small[pointer]
    }

    pub fn shape(&self, value: Value) -> Shape {
        self.shapes[value]
    }
}

fn own_or_shared(_: usize, input: Input) -> Shape {
    match input {
        Input::Position(_) | Input::Item | Input::Copy | Input::Parameter => Shape::VARYING,
        _ => Shape::UNIFORM,
    }
}

/// The pointers into private or local memory, which is small whatever else a kernel reaches.
fn in_arenas(item: &ItemFunction, flow: &Flow) -> SecondaryMap<Value, bool> {
    let mut inside = SecondaryMap::new();
    for (input, param) in item.params() {
        inside[param] = input.is_in_arena();
    }
    let insts = flow.order.iter().flat_map(|&block| &item.function.blocks[block].insts);
    for inst in insts.filter(|inst| matches!(inst.op, Op::Offset { .. })) {
        inside[inst.result()] = inside[inst.args[0]];
    }
    inside
}

/// All vectors but those that are loaded only to be taken apart, or built only to be stored.
fn whole_vectors(function: &Function) -> SecondaryMap<Value, bool> {
    let mut whole = SecondaryMap::new();
    let mut origins = FxHashMap::default();
    for inst in
        function.insts().filter(|inst| matches!(inst.op, Op::Load(_) | Op::Build | Op::Splat))
    {
        origins.insert(inst.result(), &inst.op);
    }
    for data in function.blocks.values() {
        let uses =
            data.insts.iter().flat_map(|inst| inst.args.iter().map(|&arg| (arg, Some(&inst.op))));
        let uses = uses.chain(data.terminator.uses().map(|value| (value, None)));
        for (value, user) in uses.filter(|&(value, _)| function.ty(value).is_vector()) {
            whole[value] |= !matches!(
                (origins.get(&value), user),
                (Some(_), Some(Op::Extract(_))) | (Some(Op::Build | Op::Splat), Some(Op::Store(_)))
            );
        }
    }
    whole
}

#[derive(Clone, Copy)]
enum Scope<'f> {
    /// Work-items that run in lock-step.
    Packet { has_rows: bool, small_objects: bool },
    /// Work-items that run at different times.
    Group { unsteady: &'f FxHashSet<Value> },
}

/// Sweeps the blocks in order until nothing changes. Only the shapes of block parameters and what
/// back edges carry outlast a sweep, and those only grow.
struct Solver<'f> {
    function: &'f Function,
    callees: &'f FxHashMap<Name, CallSummary>,
    analysis: Analysis,
    /// The block parameters that some edge has given a shape.
    reached: SecondaryMap<Value, bool>,
    scope: Scope<'f>,
    speculator: Option<Speculator<'f>>,
    changed: bool,
}

impl<'f> Solver<'f> {
    fn solve(
        item: &'f ItemFunction,
        seed: impl Fn(usize, Input) -> Shape,
        scope: Scope<'f>,
        speculator: Option<Speculator<'f>>,
    ) -> Analysis {
        let function = &item.function;
        let mut shapes = SecondaryMap::new();
        for (position, (input, param)) in item.params().enumerate() {
            shapes[param] = seed(position, input);
        }
        let flow = Flow::new(function);
        let analysis = Analysis {
            small: match scope {
                Scope::Packet { small_objects: true, .. } => SecondaryMap::with_default(true),
                _ => in_arenas(item, &flow),
            },
            shapes,
            flow,
            masks_per_row: false,
            guards: Vec::new(),
            rare: FxHashSet::default(),
            row_steps: FxHashMap::default(),
            whole: whole_vectors(function),
        };
        let (reached, callees) = (SecondaryMap::new(), &item.callees);
        let mut solver =
            Self { function, callees, analysis, reached, scope, speculator, changed: true };
        while std::mem::take(&mut solver.changed) {
            solver.analysis.flow.restart();
            solver.analysis.guards.clear();
            for index in 0..solver.analysis.flow.order.len() {
                solver.visit(solver.analysis.flow.order[index]);
            }
        }
        solver.analysis.rare = rare_blocks(function, &solver.analysis.flow);
        solver.analysis
    }

    fn visit(&mut self, block: Block) {
        let data = &self.function.blocks[block];
        for inst in data.insts.iter().filter(|inst| !inst.results.is_empty()) {
            let shape = self.shape_of(inst);
            for (position, &result) in inst.results.iter().enumerate() {
                let is_uniform = self.returns_uniform(inst, position);
                self.analysis.shapes[result] = if is_uniform { Shape::UNIFORM } else { shape };
            }
        }

        let analysis = &mut self.analysis;
        let condition = data.terminator.operands().first().map(|&value| analysis.shapes[value]);
        let condition = condition.unwrap_or_default();
        if condition.per_row && !analysis.masks_per_row {
            (analysis.masks_per_row, self.changed) = (true, true);
        }
        let targets: SmallVec<[Block; 2]> = data.terminator.successors().collect();
        self.changed |= analysis.flow.advance(block, &targets, !condition.is_uniform());

        for edge in data.terminator.edges() {
            let blends = analysis.flow.may_wait_at(block, edge.target);
            let params = &self.function.blocks[edge.target].params;
            for (&param, &arg) in params.iter().zip(&edge.args) {
                let mut shape = analysis.shapes[arg];
                if blends {
                    let per_row = shape.per_row || analysis.masks_per_row;
                    shape = shape.at_best(Certainty::Likely).with_rows(per_row);
                }
                if std::mem::replace(&mut self.reached[param], true) {
                    shape = shape.join(analysis.shapes[param]);
                }
                let is_new = std::mem::replace(&mut analysis.shapes[param], shape) != shape;
                self.changed |= is_new && analysis.flow.is_back_edge(block, edge.target);
            }
        }
    }

    /// Whether a result of a call depends on uniform arguments alone.
    fn returns_uniform(&self, inst: &Inst, position: usize) -> bool {
        let (Op::Call(name), Scope::Packet { has_rows: false, .. }) = (&inst.op, self.scope) else {
            return false;
        };
        let sources = self.callees.get(name).and_then(|callee| callee.sources.as_ref());
        let is_uniform = |&at: &usize| self.analysis.shapes[inst.args[at]].is_uniform();
        sources.is_some_and(|sources| sources[position].iter().all(is_uniform))
    }

    fn shape_of(&mut self, inst: &'f Inst) -> Shape {
        let Analysis { shapes, guards, small, .. } = &mut self.analysis;
        let per_row = inst.args.iter().any(|&arg| shapes[arg].per_row);
        let is_flat = inst.args.iter().all(|&arg| shapes[arg].is_flat());
        let in_lock_step = matches!(self.scope, Scope::Packet { .. });
        let flat_if = |flat| if flat { Shape::UNIFORM } else { Shape::VARYING }.with_rows(per_row);
        match inst.op {
            Op::Load(_)
                if self.speculator.as_ref().is_some_and(|it| it.alive == Some(inst.result())) =>
            {
                guards.push(Guard { value: inst.result(), test: Test::Alive, is_local: false });
                Shape::UNIFORM
            }
            Op::Load(access) => flat_if(match self.scope {
                Scope::Packet { .. } => is_flat,
                Scope::Group { unsteady } => {
                    is_flat && !access.volatile && !unsteady.contains(&inst.result())
                }
            }),
            Op::Atomic(AtomicOp::Load, _) if is_flat && in_lock_step => flat_if(true),
            Op::SubGroupBallot => flat_if(in_lock_step),
            Op::SubGroupShuffle => {
                flat_if(in_lock_step && inst.args.iter().any(|&arg| shapes[arg].is_flat()))
            }
            Op::Atomic(..) | Op::Call(_) => {
                Shape::VARYING.with_rows(matches!(self.scope, Scope::Packet { has_rows: true, .. }))
            }
            _ if !inst.op.is_elementwise(1, 1) || self.function.ty(inst.result()).is_vector() => {
                flat_if(is_flat)
            }
            _ => {
                let shape_of = |value| shapes[value];
                let is_small = small[inst.result()];
                let proven = shape::transfer(self.function, inst, shape_of, is_small);
                let proven = proven.with_rows(per_row);
                let speculator = self.speculator.as_ref();
                match speculator.and_then(|speculator| speculator.propose(inst, shape_of, proven)) {
                    Some((guard, shape)) => {
                        guards.push(guard);
                        shape
                    }
                    None => proven,
                }
            }
        }
    }
}

/// The blocks that are marked as rare or report a fault, and those that only such blocks lead to.
fn rare_blocks(function: &Function, flow: &Flow) -> FxHashSet<Block> {
    let cfg = Cfg::new(function);
    let mut rare = FxHashSet::default();
    for &block in &flow.order {
        let (before, data) = (cfg.predecessors(block), &function.blocks[block]);
        let is_behind_rare = !before.is_empty()
            && before.iter().all(|&from| rare.contains(&from) || flow.is_back_edge(from, block));
        if is_behind_rare || data.is_rare || is_alarm(data) {
            rare.insert(block);
        }
    }
    rare
}
