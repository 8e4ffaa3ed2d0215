//! Vectorises the inner loops of a region that runs one work-item at a time.
//!
//! One [`pass`] of a loop becomes a function, which is widened as if the passes were work-items. A
//! new loop calls that while a whole packet of passes is left, and the old loop does the rest.

mod pass;
mod sums;
mod survey;

use ferrocl_ir::{
    BinaryOp, Builder, Cfg, Dominators, Edge, Function, Inst, Name, Op, Predicate, Scalar, Type,
    Value,
};
use ferrocl_passes::Loops;
use sums::Sum;
use survey::{CountedLoop, Surveyor, Variable};

use crate::assumptions::{Packing, Rival, Target};
use crate::candidates::widest_record;
use crate::definitions::Definitions;
use crate::item::{CallSummary, Input, ItemFunction};
use crate::lowering::{Candidate, Lowering};
use crate::regions::scalar_cycles;
use crate::remark::{Remark, RemarkKind, SourceLine};
use crate::vector::{self, Analysis, Costs, Geometry, Packet, PacketConfig, Versions};

/// What the names of the functions that run a packet of passes start with.
pub const LOOP_PREFIX: &str = "__ferrocl_loop_";

/// A loop, and the function that runs a packet of its passes in about these cycles.
struct Plan {
    counted: CountedLoop,
    function: Function,
    cycles: f64,
}

/// Vectorises the inner loops of the regions at width 1, where the estimate gains enough by that.
pub fn widen_inner_loops(lowering: &mut Lowering) {
    let Lowering { module, candidates, facts, target, layout, remarks, .. } = lowering;
    if !facts.small_objects || facts.packing == Packing::Smaller {
        return;
    }
    let lanes = (target.vector_bits / 32) as u16;
    for Candidate { regions, outlined, .. } in candidates {
        for region in regions.iter_mut().filter(|region| !region.is_wide()) {
            let Some(mut item) = split(&region.item, target) else { continue };
            let is_forced = facts.packing == Packing::Larger;
            let (mut functions, mut notes) = (Vec::new(), Vec::new());
            for Plan { counted, function, cycles } in plan(&item, lanes, target, is_forced) {
                let name = Name::from(format!("{LOOP_PREFIX}{}", outlined.len() + functions.len()));
                let last = &item.function.blocks[counted.blocks[counted.blocks.len() - 1]];
                notes.push(Remark {
                    location: SourceLine::of(module, last.location),
                    kind: RemarkKind::Vectorised,
                    text: format!("{lanes} passes of the loop at a time"),
                });
                // The call is inlined in the end.
                let scalar_cycles = cycles - Costs::of(target).kept_call;
                let summary = CallSummary { scalar_cycles, ..CallSummary::default() };
                item.callees.insert(name.clone(), summary);
                insert(&mut item, &counted, (&name, &function.results), lanes);
                functions.push((name, function));
            }
            let most = || scalar_cycles(&region.item, target) * Costs::of(target).inner_loop_share;
            if functions.is_empty() || !is_forced && scalar_cycles(&item, target) > most() {
                continue;
            }
            ferrocl_passes::simplify(&mut item.function);
            region.item = item;
            outlined.extend(functions);
            remarks.extend(notes);
            let is_new = layout.rivals.iter().all(|rival| rival.packing != Packing::Smaller);
            if is_new && facts.packing == Packing::Estimated {
                layout.rivals.push(Rival { packing: Packing::Smaller, is_promising: false });
            }
        }
    }
}

/// The region in scalars and in canonical form, if it has loops and its vectors leave registers part empty.
fn split(region: &ItemFunction, target: &Target) -> Option<ItemFunction> {
    let function = &region.function;
    let can_split = |(input, param): (Input, Value)| {
        matches!(input, Input::Argument { .. }) || !function.ty(param).is_vector()
    };
    // The callees are not split.
    let passes_vectors = |inst: &Inst| {
        let mut values = inst.args.iter().chain(&inst.results);
        matches!(inst.op, Op::Call(_)) && values.any(|&value| function.ty(value).is_vector())
    };
    let is_fit = crate::traits::has_cycle(function)
        && !function.insts().any(passes_vectors)
        && widest_record(function).is_none_or(|bits| bits < target.vector_bits.max(256))
        && region.params().all(can_split);
    is_fit.then(|| {
        let mut item = region.clone();
        item.split_vectors();
        vector::canonicalise(&mut item.function);
        item
    })
}

fn plan(item: &ItemFunction, lanes: u16, target: &Target, is_forced: bool) -> Vec<Plan> {
    let (function, costs) = (&item.function, Costs::of(target));
    let cfg = Cfg::new(function);
    let loops = &Loops::new(function, &cfg, &Dominators::new(&cfg));
    let surveyor = Surveyor { function, definitions: Definitions::new(function), loops };
    let config = PacketConfig {
        packet: Packet { lanes, rows: 1 },
        geometry: Geometry::new(None),
        small_objects: true,
        speculate: false,
        partial: false,
    };
    let plan = |counted: CountedLoop| {
        let sums = counted.variables.iter().filter_map(|variable| match variable {
            (Variable::Sum(sum), next) if function.ty(*next).scalar.is_float() => Some(sum),
            _ => None,
        });
        let terms: usize = sums.flat_map(|sum| &sum.additions).map(|it| it.neutral.len()).sum();
        // LLVM vectorises a loop that has neither a branch nor a sum of floats.
        if terms == 0 && counted.blocks.len() == 1 && !is_forced {
            return None;
        }
        let mut pass = pass::outline(item, &counted);
        vector::canonicalise(&mut pass.function);
        let alone = scalar_cycles(&pass, target) * f64::from(lanes);
        let analysis = Analysis::new(&pass, &config);
        vector::coalesce(&mut pass.function, &analysis);
        let analysis = Analysis::new(&pass, &config);
        let cycles = vector::estimate(&pass, &analysis, Some(config.packet), target);
        let adding = terms as f64 * f64::from(lanes) * (costs.load + costs.vector_op);
        (is_forced || cycles + adding < alone * costs.inner_loop_share).then(|| {
            let widened = vector::widen(&pass, &analysis, &config, target, &Versions::default());
            Plan { counted, function: widened.function, cycles }
        })
    };
    loops.all().filter_map(|cycle| surveyor.survey(cycle, cfg.order())).filter_map(plan).collect()
}

/// Puts the loop over packets of passes in front of a loop.
fn insert(item: &mut ItemFunction, counted: &CountedLoop, callee: (&Name, &[Type]), lanes: u16) {
    let (function, header) = (&mut item.function, counted.blocks[0]);
    let [head, body] = [(); 2].map(|()| function.add_block());
    for (_, data) in function.blocks.iter_mut().filter(|it| it.0 != counted.latch) {
        let edges = data.terminator.edges_mut().iter_mut();
        edges.filter(|edge| edge.target == header).for_each(|edge| edge.target = head);
    }
    let params = function.blocks[header].params.clone();
    let variables =
        Vec::from_iter(params.iter().map(|&it| function.add_param(head, function.ty(it))));
    let share = 1.0 / f64::from(lanes);
    item.frequencies.extend(counted.blocks.iter().chain(&[head, body]).map(|&it| (it, share)));

    let (counter, predicate, limit) = counted.test;
    let mut builder = Builder::new(function, head);
    let left = builder.binary(BinaryOp::Sub, limit, variables[counter]);
    let least = builder.constant(builder.ty(left), lanes.into());
    let is_enough = builder.compare(Predicate::ULe, least, left);
    let is_before = builder.compare(predicate, variables[counter], limit);
    let has_room = builder.binary(BinaryOp::And, is_enough, is_before);
    builder.branch(has_room, body, Edge::new(header, variables.clone()));

    builder.block = body;
    let [first, passes] = [0, lanes].map(|number| builder.constant(Type::I64, number.into()));
    let args = [&[first][..], &variables, &counted.inputs].concat();
    let mut results = builder.call(callee.0.clone(), &args, callee.1).into_iter();
    let next =
        variables.iter().zip(&counted.variables).map(|(&value, variable)| match &variable.0 {
            &Variable::Counter(step) => pass::advance(&mut builder, value, passes, step),
            Variable::Sum(sum) => add_up(&mut builder, sum, value, &mut results, lanes),
        });
    let next = Vec::from_iter(next);
    let mut exit = counted.exit.clone();
    for arg in &mut exit.args {
        *arg = counted.variables.iter().position(|it| it.1 == *arg).map_or(*arg, |at| next[at]);
    }
    let goes_on = builder.compare(predicate, next[counter], limit);
    builder.branch(goes_on, Edge::new(head, next), exit);
}

/// Appends the additions of a packet of passes to a sum, from the results of their function.
fn add_up(
    builder: &mut Builder,
    sum: &Sum,
    start: Value,
    results: &mut impl Iterator<Item = Value>,
    lanes: u16,
) -> Value {
    let ty = builder.ty(start);
    let terms = sum.additions.iter().map(|it| Vec::from_iter(results.take(it.neutral.len())));
    let terms = Vec::from_iter(terms);
    let mut total = start;
    for lane in 0..lanes {
        for (addition, terms) in sum.additions.iter().zip(&terms) {
            let mut args = Vec::new();
            for &term in terms {
                let term = vector::decode(builder, term, ty.scalar);
                args.push(builder.extract(term, lane));
            }
            args.insert(addition.position, total);
            total = builder.value(addition.inst.op.without_promises(), &args, ty);
        }
    }
    // Adding nothing would still change a NaN, and may flush a subnormal number.
    let have_added = results.next().expect("each sum has its flags");
    let have_added = vector::decode(builder, have_added, Scalar::Bool);
    let has_added = builder.value(Op::Reduce(BinaryOp::Or), &[have_added], Type::BOOL);
    builder.select(has_added, total, start)
}
