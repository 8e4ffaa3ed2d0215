//! Barriers and fences: whether all work-items meet at them, and what order they give to memory.

use ferrocl_ir::{
    BinaryOp, Builder, Conversion, Function, Inst, Op, Predicate, Query, Scalar, Type, UnaryOp,
    Value,
};

use crate::emit::{Mark, call, callee, query, rewrite, when, word};
use crate::emitter::Emitter;
use crate::ordering::{Flags, Kind, classify};
use crate::protocol::Hook;
use crate::{Action, Site};

/// `memory_order_release`. The orders above it release too.
const RELEASE: u64 = 3;

/// With `may_part`, it is not certain that all work-items of a group meet at the same barriers.
pub fn check(function: &mut Function, emitter: &mut Emitter, may_part: bool) {
    let (options, item) = (emitter.options, emitter.item);
    rewrite(function, |builder, inst| {
        let Some((kind, flags)) = classify(&inst) else { return builder.push(inst) };
        let flags = match flags {
            Flags::FirstOperand => {
                builder.resize(Conversion::ZeroExtend, inst.args[0], Scalar::I64)
            }
            Flags::Fixed(flags) => word(builder, flags),
        };
        match kind {
            Kind::Group if may_part => {
                // Each inlined copy of a barrier is a barrier of its own.
                let site =
                    Site { location: inst.location, action: Action::Barrier, bytes: 0, step: None };
                let site = word(builder, emitter.distinct_site(site));
                call(builder, Hook::Arrive, &[item, site, flags]);
                builder.effect(Op::Barrier, &[]);
                let id = query(builder, Query::LocalLinearId);
                call(builder, Hook::Resume, &[id]);
                if inst.op == Op::Barrier || (callee(&inst) == Some("barrier")) {
                    return;
                }
            }
            Kind::Group if options.race => {
                builder.push(inst);
                let id = query(builder, Query::LocalLinearId);
                let is_first = builder.compare_constant(Predicate::Eq, id, 0);
                return when(builder, is_first, |builder| {
                    call(builder, Hook::Pass, &[item, flags])
                });
            }
            Kind::SubGroup | Kind::Exchange => {
                if options.barrier && kind == Kind::SubGroup {
                    check_sub_group(builder, emitter);
                }
                if options.race {
                    call(builder, Hook::Meet, &[item, flags]);
                }
            }
            Kind::Fence if options.race => {
                let releases = releases(builder, &inst);
                when(builder, releases, |builder| call(builder, Hook::Fence, &[item, flags]));
                // A fence keeps the compiler from moving accesses, and lock-step does the rest.
                if emitter.in_lock_step && callee(&inst).is_some_and(|it| it.ends_with("mem_fence"))
                {
                    ferrocl_vectoriser::mark_step(builder);
                    call(builder, Hook::Meet, &[item, flags]);
                }
            }
            Kind::Group | Kind::Fence => {}
        }
        builder.push(inst);
    });
}

fn releases(builder: &mut Builder, fence: &Inst) -> Value {
    let order = fence.args.get(usize::from(!Mark::Order.is(fence)));
    let Some(&order) = order else { return builder.constant(Type::BOOL, 1) };
    let least = builder.constant(builder.ty(order), RELEASE);
    builder.compare(Predicate::ULe, least, order)
}

fn check_sub_group(builder: &mut Builder, emitter: &mut Emitter) {
    let always = builder.constant(Type::BOOL, 1);
    let present = builder.value(Op::SubGroupBallot, &[always], Type::I64);
    let present = builder.value(Op::Unary(UnaryOp::Popcount), &[present], Type::I64);

    let [x, y, z] = [0, 1, 2].map(|dimension| query(builder, Query::LocalSize(dimension)));
    let area = builder.binary(BinaryOp::Mul, x, y);
    let items = builder.binary(BinaryOp::Mul, area, z);
    let (id, most) = (query(builder, Query::LocalLinearId), query(builder, Query::MaxSubGroupSize));
    let lane = builder.binary(BinaryOp::URem, id, most);
    let first = builder.binary(BinaryOp::Sub, id, lane);
    let rest = builder.binary(BinaryOp::Sub, items, first);
    let expected = builder.binary(BinaryOp::UMin, rest, most);

    let has_parted = builder.compare(Predicate::Ne, present, expected);
    when(builder, has_parted, |builder| {
        let site = emitter.site(builder.location, Action::SubGroupBarrier, 0);
        let site = word(builder, site);
        emitter.report(builder, Hook::Parted, &[site]);
    });
}
