//! A function's blocks, values and calls. Other instructions are handed on by kind.

use std::cell::RefCell;

use ferrocl_ir::{Block, Edge, Function, Inst, Location, Op, Scalar, Terminator, Type, Value};
use ferrocl_llvm::{Attribute, BasicBlock, Builder, Ty, Val, constant_vector};
use ferrocl_passes::{ExposedFloats, ObservedNans, is_float_arithmetic};
use rustc_hash::FxHashMap;

use super::{Exporter, Purpose, unroll};

pub(super) struct Body<'a, 'e> {
    pub exporter: &'e mut Exporter<'a>,
    pub llvm: &'a Builder<'a>,
    pub function: &'a Function,
    pub handle: Val,
    values: Vec<Option<Val>>,
    blocks: FxHashMap<Block, BasicBlock>,
    temporaries: RefCell<FxHashMap<(&'static str, u32), Val>>,
    pub slots: Vec<Val>,
    /// The vectors of addresses that are 32-bit indices into one array.
    pub arrays: FxHashMap<Value, Array>,
    /// Known only for the round trip, since a lowered module has its NaNs settled.
    nans: Option<ObservedNans>,
    /// Known only if subnormal numbers are flushed.
    exposed: Option<ExposedFloats>,
}

#[derive(Clone, Copy)]
pub(super) struct Array {
    pub base: Val,
    pub indices: Val,
    pub scale: i64,
}

pub(super) fn export<'a>(
    exporter: &mut Exporter<'a>,
    function: &'a Function,
    handle: Val,
    flushes: bool,
) {
    let llvm = exporter.llvm;
    if let Some(debug) = &mut exporter.debug {
        debug.start_function(handle);
    }
    let cfg = ferrocl_passes::Cfg::new(function);
    let order = cfg.order();
    let nans = (exporter.purpose == Purpose::RoundTrip).then(|| ObservedNans::of(function));
    let mut body = Body {
        nans,
        exposed: flushes.then(|| ExposedFloats::of(function)),
        exporter,
        llvm,
        function,
        handle,
        values: vec![None; function.values().len()],
        blocks: order.iter().map(|&block| (block, llvm.add_block(handle))).collect(),
        temporaries: RefCell::default(),
        slots: Vec::new(),
        arrays: FxHashMap::default(),
    };
    for &block in order {
        body.open(block);
    }
    let mut terminators = FxHashMap::default();
    for &block in order {
        llvm.position_at_end(body.blocks[&block]);
        let data = &function.blocks[block];
        for inst in &data.insts {
            body.locate(inst.location);
            body.inst(inst);
        }
        body.locate(data.location);
        terminators.insert(block, body.terminator(&data.terminator));
    }
    if body.exporter.purpose == Purpose::RoundTrip {
        for latches in unroll::loops_that_index_slots(function, &cfg) {
            let latches: Vec<_> = latches.iter().map(|latch| terminators[latch]).collect();
            llvm.set_loop_hint(&latches, "llvm.loop.unroll.full");
        }
    }
}

impl Body<'_, '_> {
    pub fn value(&mut self, value: Value) -> Val {
        let (llvm, function) = (self.llvm, self.function);
        *self.values[value.as_u32() as usize].get_or_insert_with(|| {
            let ty = function.ty(value);
            let words = function.lanes(value).expect("a value is defined before it is used");
            let lanes: Vec<_> = words.iter().map(|&bits| llvm.scalar(ty.scalar, bits)).collect();
            if let [lane] = lanes[..] {
                llvm.splat(lane, ty.lanes)
            } else {
                constant_vector(&lanes)
            }
        })
    }

    /// A constant with these bits in every lane.
    pub fn constant(&self, ty: Type, bits: u64) -> Val {
        self.llvm.splat(self.llvm.scalar(ty.scalar, bits), ty.lanes)
    }

    /// Memory for use within one instruction. All that ask for the same role and size share it.
    pub fn temporary(&self, role: &'static str, bytes: u32) -> Val {
        *self.temporaries.borrow_mut().entry((role, bytes)).or_insert_with(|| {
            let current = self.llvm.current_block();
            self.llvm.position_at_start(self.blocks[&self.function.entry()]);
            let address = self.llvm.allocate(bytes.into(), 16);
            self.llvm.position_at_end(current);
            address
        })
    }

    /// Branches to the code that one closure or the other appends, and merges their values.
    pub fn either(&self, condition: Val, usual: impl Fn() -> Val, rare: impl Fn() -> Val) -> Val {
        let llvm = self.llvm;
        let [first, second, join] = [(); 3].map(|()| llvm.add_block(self.handle));
        llvm.set_weights(llvm.branch(condition, first, second), [31, 1]);
        let arms: [(_, &dyn Fn() -> _); 2] = [(first, &usual), (second, &rare)];
        let ends = arms.map(|(block, append)| {
            llvm.position_at_end(block);
            let end = (append(), llvm.current_block());
            llvm.jump(join);
            end
        });
        llvm.position_at_end(join);
        let merged = llvm.phi(ends[0].0.ty());
        ends.into_iter().for_each(|(value, block)| merged.add_incoming(value, block));
        merged
    }

    fn define(&mut self, value: Value, handle: Val) {
        self.values[value.as_u32() as usize] = Some(handle);
    }

    fn locate(&mut self, location: Location) {
        if let Some(debug) = &mut self.exporter.debug {
            debug.set_location(location);
        }
    }

    /// Defines a block's parameters, and in the entry block the slots.
    fn open(&mut self, block: Block) {
        let (llvm, function) = (self.llvm, self.function);
        let is_entry = block == function.entry();
        llvm.position_at_end(self.blocks[&block]);
        for (position, &param) in (0..).zip(&function.blocks[block].params) {
            let ty = llvm.ty(function.ty(param));
            self.define(
                param,
                if is_entry { self.handle.parameter(position) } else { llvm.phi(ty) },
            );
        }
        if is_entry {
            self.slots = function.slots.values().map(|s| llvm.allocate(s.size, s.align)).collect();
        }
    }

    fn inst(&mut self, inst: &Inst) {
        let mut args: Vec<_> = inst.args.iter().map(|&arg| self.value(arg)).collect();
        // Our own passes leave arithmetic on constants only where subnormal numbers occur. LLVM's
        // builder and code generator would fold it with no regard to a mode that flushes those.
        if inst.op.is_elementwise(1, 1)
            && args.iter().all(|arg| arg.is_constant())
            && matches!(self.function.ty(inst.args[0]).scalar, Scalar::F32 | Scalar::F64)
        {
            args[0] = self.llvm.simple("llvm.arithmetic.fence", &args[..1]);
        }
        // LLVM would replace `x * 1.0` or `x * -NAN` by an operand, whose sign a NaN result must not
        // have. Fences count as free when it sizes a loop for unrolling, and the import drops them.
        let shows_nan = is_float_arithmetic(&inst.op)
            && self.nans.as_ref().is_some_and(|nans| nans.contains(inst.result()));
        for (arg, &operand) in args.iter_mut().zip(&inst.args) {
            let hides = |exposed: &ExposedFloats| exposed.must_hide(self.function, inst, operand);
            if shows_nan || self.exposed.as_ref().is_some_and(hides) {
                *arg = self.llvm.simple("llvm.arithmetic.fence", &[*arg]);
            }
        }
        let result = match &inst.op {
            _ if self.is_opaque(inst) => Some(self.opaque(inst, args)),
            Op::Call(callee) => Some(self.call(callee, inst, &args)),
            op if op.is_pure() => Some(self.pure(inst, &args)),
            _ => self.memory(inst, &args),
        };
        match (&inst.results[..], result) {
            (&[only], Some(result)) => self.define(only, result),
            (results, Some(aggregate)) => {
                for (position, &result) in (0..).zip(results) {
                    self.define(result, self.llvm.field(aggregate, position));
                }
            }
            (_, None) => {}
        }
    }

    pub fn return_type(&self, inst: &Inst) -> Ty {
        let types = inst.results.iter().map(|&result| self.llvm.ty(self.function.ty(result)));
        self.llvm.return_type(&types.collect::<Vec<_>>())
    }

    fn call(&mut self, name: &ferrocl_ir::Name, inst: &Inst, args: &[Val]) -> Val {
        let result = self.return_type(inst);
        let params: Vec<_> = args.iter().map(|arg| arg.ty()).collect();
        let callee = self.exporter.callee(name, result.function(&params));
        let call = self.llvm.call(callee, args, result);
        if !self.exporter.module.functions.contains_key(name) {
            for (position, &arg) in (0..).zip(&inst.args) {
                if matches!(self.function.ty(arg), Type::BOOL | Type::I8 | Type::I16) {
                    call.set_argument_attribute(position, Attribute::ZeroExtend);
                }
            }
        }
        call
    }

    fn terminator(&mut self, terminator: &Terminator) -> Val {
        let llvm = self.llvm;
        let targets = self.edges(terminator.edges());
        let operands: Vec<_> = terminator.operands().iter().map(|&v| self.value(v)).collect();
        match terminator {
            Terminator::Jump(_) => llvm.jump(targets[0]),
            Terminator::Branch(_, edges) => {
                let branch = llvm.branch(operands[0], targets[0], targets[1]);
                let rare = edges.each_ref().map(|edge| self.function.blocks[edge.target].is_rare);
                if rare[0] != rare[1] {
                    llvm.set_weights(branch, rare.map(|is_rare| if is_rare { 1 } else { 1000 }));
                }
                branch
            }
            Terminator::Switch { value, cases, .. } => {
                let switch = llvm.switch(operands[0], targets[cases.len()]);
                for (&case, &target) in cases.iter().zip(&targets) {
                    switch.add_case(self.constant(self.function.ty(*value), case), target);
                }
                switch
            }
            Terminator::Return(_) => llvm.return_values(&operands),
            Terminator::Unreachable => {
                let zeros = self.function.results.iter().map(|&ty| llvm.ty(ty).zero());
                llvm.return_values(&zeros.collect::<Vec<_>>())
            }
        }
    }

    /// Feeds the targets' phi nodes, and gives the block that each edge is to go to. A phi node has
    /// one value for each predecessor, so a second edge to a target goes by a block of its own.
    fn edges(&mut self, edges: &[Edge]) -> Vec<BasicBlock> {
        let (llvm, function) = (self.llvm, self.function);
        let source = llvm.current_block();
        let mut seen = rustc_hash::FxHashSet::default();
        let mut targets = Vec::new();
        for edge in edges {
            let (mut from, mut target) = (source, self.blocks[&edge.target]);
            if !edge.args.is_empty() && !seen.insert(edge.target) {
                from = llvm.add_block(self.handle);
                llvm.position_at_end(from);
                llvm.jump(std::mem::replace(&mut target, from));
                llvm.position_at_end(source);
            }
            for (&param, &arg) in function.blocks[edge.target].params.iter().zip(&edge.args) {
                self.value(param).add_incoming(self.value(arg), from);
            }
            targets.push(target);
        }
        targets
    }
}
