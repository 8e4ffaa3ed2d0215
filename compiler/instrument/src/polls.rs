//! Has a kernel look, at its start and in every pass of a loop, whether it must stop.

use ferrocl_ir::{
    Access, BinaryOp, Block, Cfg, Function, Location, Op, Predicate, Terminator, Type,
};
use ferrocl_vectoriser::Definitions;

use crate::Action;
use crate::emit::{prepend, when, word};
use crate::emitter::Emitter;
use crate::protocol::{Hidden, Hook};

/// An innermost loop that plainly goes round no more often than this is left free to be unrolled.
const SHORT_LOOP: u64 = 256;

pub fn insert(function: &mut Function, emitter: &mut Emitter) {
    let (cfg, definitions) = (Cfg::new(function), Definitions::new(function));
    // Every cycle has an edge that does not go forward in this order.
    let latches = |header: Block| {
        let sources = cfg.predecessors(header).iter().copied();
        sources.filter(|&from| cfg.position(from) >= cfg.position(header)).collect::<Vec<_>>()
    };
    let headers: Vec<Block> =
        cfg.order().iter().copied().filter(|&it| !latches(it).is_empty()).collect();
    let is_exempt = |&header: &Block| {
        let &[latch] = &latches(header)[..] else { return false };
        let body = cfg.position(header) + 1..=cfg.position(latch);
        !headers.iter().any(|&other| body.contains(&cfg.position(other)))
            && is_short(function, &definitions, &cfg, header, latch)
    };
    let polled = headers.iter().filter(|header| !is_exempt(header));
    let mut polls: Vec<_> =
        polled.map(|&it| (it, Action::Loop, location(function, &cfg, it))).collect();
    polls.push((function.entry(), Action::Start, location(function, &cfg, function.entry())));

    for (block, action, location) in polls {
        prepend(function, block, |builder| {
            let load = Op::Load(Access { align: 4, volatile: true });
            let flag = builder.value(load, &[emitter.hidden.get(Hidden::Stop)], Type::I32);
            let must_stop = builder.compare_constant(Predicate::Ne, flag, 0);
            when(builder, must_stop, |builder| {
                let site = word(builder, emitter.site(location, action, 0));
                emitter.report(builder, Hook::Stop, &[site]);
            });
        });
    }
}

/// The first source location that is reached from the start of a block.
fn location(function: &Function, cfg: &Cfg, block: Block) -> Location {
    let onward = cfg.order()[cfg.position(block)..].iter().map(|&block| &function.blocks[block]);
    let mut locations =
        onward.flat_map(|data| data.insts.iter().map(|it| it.location).chain([data.location]));
    locations.find(|location| location.line != 0).unwrap_or_default()
}

/// Whether a loop is `for (i = a; i < b; i += c)` with small constants.
fn is_short(
    function: &Function,
    definitions: &Definitions,
    cfg: &Cfg,
    header: Block,
    latch: Block,
) -> bool {
    let small = |value| function.signed(value).filter(|number| number.unsigned_abs() <= SHORT_LOOP);
    let counts = || {
        let Terminator::Branch(condition, [_, exit]) = &function.blocks[header].terminator else {
            return None;
        };
        let (test, is_exit) =
            (definitions.inst(*condition)?, cfg.position(exit.target) > cfg.position(latch));
        let Op::Compare(Predicate::SLt | Predicate::SLe | Predicate::ULt | Predicate::ULe) =
            test.op
        else {
            return None;
        };
        let counter = test.args[0];
        let rises = |&next: &_| {
            definitions.inst(next).is_some_and(|inst| {
                matches!(inst.op, Op::Binary(BinaryOp::Add, _))
                    && inst.args[0] == counter
                    && small(inst.args[1]).is_some_and(|step| step > 0)
            })
        };
        let &[a, b] = definitions.incoming(counter) else { return None };
        let is_wide = function.ty(counter).scalar.bits() >= 32;
        small(test.args[1]).filter(|&bound| bound >= 0 && is_exit && is_wide)?;
        let is_own = definitions.block(counter) == Some(header);
        Some(
            is_own
                && [(a, b), (b, a)]
                    .iter()
                    .any(|(start, next)| small(*start).is_some() && rises(next)),
        )
    };
    counts().unwrap_or(false)
}
