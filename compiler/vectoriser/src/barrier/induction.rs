//! Splits a loop variable into a start of its own and a distance that the group shares.
//!
//! In `for (i = lid; ...; i += step) { barrier(); }`, keeping `i` for each work-item would cost
//! memory and hide that neighbours hold neighbouring values. As `lid + distance` it is computed
//! again after the barrier, from a distance that is kept once. A pass may take any number of shared
//! steps, also in branches and inner loops that the whole group takes.

use std::collections::BTreeMap;

use ferrocl_ir::{BinaryOp, Block, Builder, Function, Inst, Op, Type, Value};
use ferrocl_passes::{Cfg, Dominators, Loop, Loops};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::counter::{self, Step};
use crate::definitions::{Definitions, rewrite_insts};
use crate::vector::Analysis;

/// A variable with more versions than this would be too costly to compute again step by step after
/// a barrier, so each of its versions is computed from the start.
const LONG_CHAIN: usize = 16;

/// How one version of a variable comes from the others.
#[derive(Clone, Copy)]
enum Origin {
    /// As a parameter of this block.
    Param(Block),
    /// By a step, which is the same in every pass or not.
    Step { step: Step, is_fixed: bool },
    /// By a select on a shared condition.
    Select,
}

/// A loop variable whose versions all lie a shared distance from its start.
struct Induction {
    preheader: Block,
    start: Value,
    versions: BTreeMap<Value, Origin>,
}

/// Rewrites the loops of a function in canonical form, and says whether any changed.
pub fn separate_uniform_steps(function: &mut Function, analysis: &Analysis) -> bool {
    let cfg = Cfg::new(function);
    let loops = Loops::new(function, &cfg, &Dominators::new(&cfg));
    let definitions = Definitions::new(function);
    let search = Search { function, analysis, cfg: &cfg, loops: &loops, definitions };
    let (mut inductions, mut taken) = (Vec::new(), FxHashSet::default());
    // An outer loop's variable comes first, as it may include that of an inner loop.
    for cycle in loops.all() {
        for &param in &function.blocks[loops.header(cycle)].params {
            if let Some(induction) = search.induction(cycle, param, &taken) {
                taken.extend(induction.versions.keys());
                inductions.push(induction);
            }
        }
    }
    if !inductions.is_empty() {
        separate(function, &cfg, &inductions);
    }
    !inductions.is_empty()
}

struct Search<'a> {
    function: &'a Function,
    analysis: &'a Analysis,
    cfg: &'a Cfg,
    loops: &'a Loops,
    definitions: Definitions<'a>,
}

impl Search<'_> {
    fn is_shared(&self, value: Value) -> bool {
        self.analysis.shape(value).is_uniform()
    }

    /// Follows a header's parameter back from the latch, unless that meets a version in `taken`.
    fn induction(&self, cycle: Loop, param: Value, taken: &FxHashSet<Value>) -> Option<Induction> {
        let header = self.loops.header(cycle);
        let &[preheader, latch] = self.cfg.predecessors(header) else { return None };
        let position = self.function.blocks[header].params.iter().position(|&it| it == param)?;
        let [start, advanced] = [preheader, latch]
            .map(|block| self.function.blocks[block].terminator.edges()[0].args[position]);
        if self.is_shared(param) || taken.contains(&param) {
            return None;
        }
        let home =
            |value| self.definitions.block(value).filter(|&it| self.loops.contains(cycle, it));
        let mut versions = BTreeMap::from([(param, Origin::Param(header))]);
        let mut work = vec![advanced];
        while let Some(value) = work.pop() {
            if versions.contains_key(&value) {
                continue;
            }
            let block = home(value).filter(|_| !taken.contains(&value))?;
            let origin = match self.definitions.inst(value) {
                None => {
                    let mut sources = self.cfg.predecessors(block).iter();
                    if block == header
                        || sources.any(|&it| self.analysis.flow.may_wait_at(it, block))
                    {
                        return None;
                    }
                    work.extend(self.definitions.incoming(value));
                    Origin::Param(block)
                }
                Some(Inst { op: Op::Select, args, .. }) if self.is_shared(args[0]) => {
                    work.extend(&args[1..]);
                    Origin::Select
                }
                Some(_) => {
                    let steps = Step::all(self.function, &self.definitions, value);
                    let step = steps.into_iter().find(|step| self.is_shared(step.by))?;
                    work.push(step.from);
                    Origin::Step { step, is_fixed: home(step.by).is_none() }
                }
            };
            versions.insert(value, origin);
        }
        let moves = versions.values().any(|origin| matches!(origin, Origin::Step { .. }));
        moves.then_some(Induction { preheader, start, versions })
    }
}

/// Gives every version a distance, and makes the block parameters carry the distances instead.
fn separate(function: &mut Function, cfg: &Cfg, inductions: &[Induction]) {
    let mut distances = FxHashMap::<Value, (Value, &Induction)>::default();
    for induction in inductions {
        for &version in induction.versions.keys() {
            let ty = Some(function.ty(version)).filter(|&ty| ty != Type::PTR).unwrap_or(Type::I64);
            distances.insert(version, (function.add_value(ty), induction));
        }
    }
    // A fixed step is worked out before the loop, where later passes can see that it is fixed.
    let mut fixed = FxHashMap::default();
    for induction in inductions {
        for (&version, origin) in &induction.versions {
            if let Origin::Step { step, is_fixed: true } = origin {
                let mut builder = Builder::new(function, induction.preheader);
                fixed.insert(version, step.distance(&mut builder, 1));
            }
        }
    }
    let from_start = |builder: &mut Builder, version: Value| {
        let (distance, induction) = distances[&version];
        builder.define(
            version,
            counter::addition(builder.ty(version)),
            &[induction.start, distance],
        );
    };

    rewrite_insts(function, |builder, inst| {
        let Some(&(distance, induction)) = inst.results.first().and_then(|it| distances.get(it))
        else {
            return builder.push(inst);
        };
        let (version, distance_of) = (inst.result(), |version: Value| distances[&version].0);
        if let Origin::Step { step, .. } = induction.versions[&version] {
            let further = fixed.get(&version).copied().unwrap_or_else(|| step.distance(builder, 1));
            let sum = Op::Binary(BinaryOp::Add, ferrocl_ir::Flags::NONE);
            builder.define(distance, sum, &[distance_of(step.from), further]);
        } else {
            let args = [inst.args[0], distance_of(inst.args[1]), distance_of(inst.args[2])];
            builder.define(distance, Op::Select, &args);
        }
        match induction.versions.len() > LONG_CHAIN {
            true => from_start(builder, version),
            false => builder.push(inst),
        }
    });

    for (&version, origin) in inductions.iter().flat_map(|induction| &induction.versions) {
        let Origin::Param(block) = *origin else { continue };
        let (distance, induction) = distances[&version];
        let params = &mut function.blocks[block].params;
        let position = params.iter().position(|&it| it == version).expect("it is a parameter");
        params[position] = distance;
        let zero = function.constant(function.ty(distance), 0);
        for &source in cfg.predecessors(block) {
            let edges = function.blocks[source].terminator.edges_mut().iter_mut();
            for edge in edges.filter(|edge| edge.target == block) {
                let arg = &mut edge.args[position];
                *arg = if source == induction.preheader { zero } else { distances[arg].0 };
            }
        }
        from_start(&mut Builder::new(function, block), version);
        function.blocks[block].insts.rotate_right(1);
    }
}
