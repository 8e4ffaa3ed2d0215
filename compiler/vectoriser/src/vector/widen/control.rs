//! Writes the blocks in the order of the flow, with the masks that steer work-items through them.
//!
//! Each block has slots for the lanes that wait at it and for its parameters. An edge adds its
//! lanes and blends its arguments in; the block empties the slots when it runs. A block that may
//! find no lane waiting is skipped unless it is short and has no effect, so nothing ever loads or
//! stores under an empty mask.

use cranelift_entity::SecondaryMap;
use ferrocl_ir::{BinaryOp, Block, Edge, Op, Scalar, Slot, Terminator, Type, Value};
use smallvec::SmallVec;

use super::{Form, Rows, Widener, at, calls};

/// A block with at most this many instructions costs less to run than to skip.
const SHORT_BLOCK: usize = 12;

/// A variable of the widened function, for each row that needs one.
#[derive(Clone, Default)]
struct Variable(SmallVec<[(Slot, Type); 2]>);

#[derive(Clone, Default)]
struct BlockState {
    /// Where the block's code starts.
    start: Option<Block>,
    waiting: Variable,
    /// The scalars and the vectors of each parameter.
    params: Vec<[Variable; 2]>,
    /// Whether the packet may arrive with no lane waiting.
    may_be_empty: bool,
}

/// What the blocks of the source have become so far.
struct Route {
    blocks: SecondaryMap<Block, BlockState>,
    entry_mask: Option<Value>,
}

impl Route {
    /// The start of a block, which the packet is about to reach with or without a lane for it.
    fn arrive(&mut self, block: Block, may_be_empty: bool) -> Block {
        self.blocks[block].may_be_empty |= may_be_empty;
        self.blocks[block].start.expect("every block in the flow has a start")
    }
}

impl Widener<'_> {
    pub(super) fn write_blocks(&mut self, entry_mask: Option<Value>) {
        let (source, flow) = (self.source, &self.analysis.flow);
        let mut route = Route { blocks: SecondaryMap::new(), entry_mask };
        route.blocks[source.entry()].start = Some(self.builder.block);
        for &block in &flow.order[1..] {
            route.blocks[block] = self.state(block);
        }
        for &block in &flow.order {
            let may_be_empty = self.enter(block, &mut route);
            for inst in &source.blocks[block].insts {
                self.write_inst(inst, block);
            }
            self.builder.location = source.blocks[block].location;
            self.leave(block, may_be_empty, &mut route);
        }
    }

    fn variable(&mut self, ty: Type, rows: usize) -> Variable {
        let slot = |_| (self.builder.function.add_slot(ty.bytes().into(), ty.scalar.bytes()), ty);
        Variable((0..rows).map(slot).collect())
    }

    fn read(&mut self, variable: &Variable) -> Rows {
        let read = |&(slot, ty): &(Slot, Type)| {
            let address = self.builder.slot_address(slot);
            self.builder.load(ty, address)
        };
        variable.0.iter().map(read).collect()
    }

    fn write(
        &mut self,
        variable: &Variable,
        mut value: impl FnMut(&mut Self, usize, Type) -> Value,
    ) {
        for (row, &(slot, ty)) in variable.0.iter().enumerate() {
            let value = value(self, row, ty);
            let address = self.builder.slot_address(slot);
            self.builder.store(address, value);
        }
    }

    /// Reads a variable and leaves zero in it, as it was at the start.
    fn take(&mut self, variable: &Variable) -> Rows {
        let values = self.read(variable);
        self.write(variable, |this, _, ty| this.builder.constant(ty, 0));
        values
    }

    fn state(&mut self, block: Block) -> BlockState {
        let mask_rows = match self.analysis.flow.is_converged(block) {
            true => 0,
            false if self.analysis.masks_per_row => self.config.packet.rows.into(),
            false => 1,
        };
        let waiting = self.variable(self.wide(Scalar::Bool), mask_rows);
        let mut params = Vec::new();
        for &param in &self.source.blocks[block].params {
            let (shape, ty) = (self.shape(param), self.source.ty(param));
            let rows = self.rows_of(shape);
            params.push([
                self.variable(ty, if shape.has_scalar() { rows } else { 0 }),
                self.variable(self.whole(ty), if shape.is_exact() { 0 } else { rows }),
            ]);
        }
        let start = Some(self.builder.function.add_block());
        BlockState { start, waiting, params, may_be_empty: false }
    }

    /// Starts a block, and says whether its code may run with no lane.
    fn enter(&mut self, block: Block, route: &mut Route) -> bool {
        let flow = &self.analysis.flow;
        let state = route.blocks[block].clone();
        self.builder.block = route.arrive(block, false);
        for (&param, [scalars, vectors]) in
            self.source.blocks[block].params.iter().zip(&state.params)
        {
            self.forms[param] = Form { scalars: self.take(scalars), vectors: self.take(vectors) };
        }
        let Some(waiting_next) = flow.next(block, &[]) else {
            self.mask = route.entry_mask.map(|mask| [mask][..].into());
            return false;
        };
        let mask = self.take(&state.waiting);
        let skips = state.may_be_empty && !self.runs_harmlessly(block);
        if skips {
            let lanes = self.union(&mask);
            let any = self.any(lanes);
            let body = self.builder.function.add_block();
            self.builder.function.blocks[body].is_rare = self.analysis.rare.contains(&block);
            self.builder.branch(any, body, route.arrive(waiting_next, true));
            self.builder.block = body;
        }
        self.mask = Some(mask);
        state.may_be_empty && !skips
    }

    /// Whether it is safe and cheap to run a block with no lane.
    fn runs_harmlessly(&self, block: Block) -> bool {
        let (data, flow) = (&self.source.blocks[block], &self.analysis.flow);
        let is_cheap = |op: &Op| {
            use BinaryOp::*;
            op.is_pure()
                && !matches!(op, Op::Binary(SDiv | UDiv | SRem | URem | FDiv, _))
                && *op != Op::Unary(ferrocl_ir::UnaryOp::Sqrt)
        };
        let goes_forward = match &data.terminator {
            // A loop is entered, and goes round, only with a lane.
            Terminator::Jump(edge) => flow
                .loops
                .of(edge.target)
                .is_none_or(|cycle| flow.loops.header(cycle) != edge.target),
            _ => flow.is_divergent(block),
        };
        let scalar_work = data
            .insts
            .iter()
            .filter(|inst| inst.results.iter().any(|&r| self.shape(r).is_uniform()));
        goes_forward
            && data.insts.len() <= SHORT_BLOCK
            && data.insts.iter().all(|inst| is_cheap(&inst.op))
            && scalar_work.count() <= SHORT_BLOCK / 2
    }

    fn leave(&mut self, block: Block, may_be_empty: bool, route: &mut Route) {
        let (source, flow) = (self.source, &self.analysis.flow);
        let next = |targets: &[Block]| flow.next(block, targets).expect("there is a target");
        match &source.blocks[block].terminator {
            Terminator::Branch(condition, edges) if flow.is_divergent(block) => {
                let mask = self.mask.clone();
                let rows =
                    self.rows_of(self.shape(*condition)).max(mask.as_ref().map_or(1, Rows::len));
                for (edge, negated) in edges.iter().zip([false, true]) {
                    let mut lanes = Rows::new();
                    for row in 0..rows {
                        let mut taken = self.vector(*condition, row);
                        if negated {
                            taken = self.builder.not(taken);
                        }
                        if let Some(mask) = &mask {
                            // A select, since the condition means nothing outside the mask.
                            let never = self.builder.constant(self.wide(Scalar::Bool), 0);
                            taken = self.builder.select(at(mask, row), taken, never);
                        }
                        lanes.push(taken);
                    }
                    self.follow(block, edge, Some(lanes), route);
                }
                self.builder.jump(route.arrive(next(&[edges[0].target, edges[1].target]), true));
            }
            terminator @ (Terminator::Branch(..) | Terminator::Jump(_)) => {
                let mut starts = vec![self.builder.block];
                if let Terminator::Branch(condition, _) = *terminator {
                    starts =
                        vec![self.builder.function.add_block(), self.builder.function.add_block()];
                    let condition = self.scalar(condition, 0);
                    self.builder.branch(condition, starts[0], starts[1]);
                }
                for (edge, start) in terminator.edges().iter().zip(starts) {
                    self.builder.block = start;
                    self.follow(block, edge, self.mask.clone(), route);
                    let next = next(&[edge.target]);
                    self.builder.jump(route.arrive(next, may_be_empty || next != edge.target));
                }
            }
            Terminator::Return(values) if !values.is_empty() => {
                let encode = |&value: &Value| {
                    let vector = self.vector(value, 0);
                    calls::encode(&mut self.builder, vector)
                };
                let results = values.iter().map(encode).collect();
                self.builder.terminate(Terminator::Return(results));
            }
            _ => {
                let guarded = !self.analysis.guards.is_empty();
                let ran = guarded.then(|| self.builder.constant(Type::BOOL, 1));
                self.builder.terminate(Terminator::Return(ran.into_iter().collect()));
            }
        }
    }

    /// Sends some lanes along an edge.
    fn follow(&mut self, block: Block, edge: &Edge, lanes: Option<Rows>, route: &Route) {
        let state = &route.blocks[edge.target];
        let lanes = lanes.unwrap_or_else(|| [self.mask_or_all(None)][..].into());
        let blends = self.analysis.flow.may_wait_at(block, edge.target);

        let waiting = self.read(&state.waiting);
        self.write(&state.waiting, |this, row, _| match blends {
            true => this.builder.binary(BinaryOp::Or, waiting[row], at(&lanes, row)),
            false => at(&lanes, row),
        });
        // A lane that goes the other way gets its arguments again if it ever comes to the target. So
        // the block's own mask serves, and a loop's exit often needs no mask of its own.
        let successors = self.source.blocks[block].terminator.successors();
        let is_only_edge = successors.filter(|&target| target == edge.target).count() == 1;
        let lanes = self.mask.clone().filter(|_| is_only_edge).unwrap_or(lanes);
        for (&arg, [scalars, vectors]) in edge.args.iter().zip(&state.params) {
            self.write(scalars, |this, row, _| this.scalar(arg, row));
            let earlier = self.read(vectors);
            self.write(vectors, |this, row, _| {
                let new = this.vector(arg, row);
                if !blends {
                    return new;
                }
                let lanes = this.for_each_component(at(&lanes, row), this.source.ty(arg).lanes);
                this.builder.select(lanes, new, earlier[row])
            });
        }
    }
}
