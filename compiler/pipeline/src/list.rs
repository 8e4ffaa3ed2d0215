//! Every pass, in the order in which it runs.
//!
//! A pass that `needs` another makes no sense before that one has run. The order here sees to that,
//! and [`run_by_name`](crate::run_by_name) uses it to run one pass on its own.

use ferrocl_ir::{Function, Module};
use ferrocl_passes::{
    drop_unread_slots, narrow_flags, promote, scalarise, select_bits, simplify, widen_indices,
    wrap_integers,
};
use ferrocl_vectoriser::{Goal, Lowering, passes as vectoriser};

use crate::limits;
use crate::linking::{self, Linking};
use crate::pass::Pass;

/// From a kernel of a program to a module that holds all its code. It runs in the application.
pub const LINK: &[Pass<Linking>] = &[
    Pass::new("pass_members", linking::pass_members),
    Pass::new("add_probes", linking::add_probes),
    Pass::new("wrap_integers", |it| each_function(&mut it.module, wrap_integers)),
    Pass::new("find_pointer_sources", linking::find_pointer_sources),
    Pass::new("cancel_terms", linking::cancel_terms),
    Pass::fallible("link_builtins", linking::link_builtins),
    Pass::new("share_tables", linking::share_tables).needs("link_builtins"),
    Pass::fallible("check_size", |it| limits::check_size(&it.module)),
    Pass::new("count_live_words", linking::count_live_words).needs("link_builtins"),
    Pass::fallible("instrument", linking::instrument).needs("link_builtins"),
    Pass::new("keep_in_step", linking::keep_in_step).needs("link_builtins"),
    Pass::new("order_atomics", linking::order_atomics).needs("link_builtins"),
];

/// From a linked kernel to functions that are specialised for some launches.
pub const PREPARE: &[Pass<Lowering>] = &[
    Pass::new("settle", |it| vectoriser::settle(&mut it.module, &it.target)),
    Pass::new("inline_calls", |it| vectoriser::inline_calls(&mut it.module, it.goal, &it.facts)),
    // This brings the loads of an image's layout to the argument itself, where a fact replaces them.
    SIMPLIFY.only_if(is_for_llvm),
    Pass::new("apply_facts", |it| vectoriser::apply_facts(&mut it.module, &it.facts)),
    Pass::new("promote", |it| promote(kernel(it))),
    SIMPLIFY,
    // Only a large kernel has calls left by now.
    Pass::<Lowering>::new("specialise_calls", |it| {
        vectoriser::specialise_calls(&mut it.module, &it.facts)
    })
    .only_if(is_for_llvm),
    Pass::<Lowering>::new("inline_by_cost", |it| vectoriser::inline_by_cost(&mut it.module))
        .only_if(is_for_llvm),
    Pass::<Lowering>::new("mark_polls", |it| vectoriser::mark_polls(kernel(it)))
        .only_if(|it| it.goal == Goal::Speed && !it.facts.never_waits),
];

/// Between [`PREPARE`] and [`LOWER`], the helper has LLVM simplify each function.
pub const SIMPLIFY_WITH_LLVM: &str = "simplify_with_llvm";

/// From a prepared kernel to the entry function.
pub const LOWER: &[Pass<Lowering>] = &[
    Pass::new("unmark_polls", |it| vectoriser::unmark_polls(kernel(it))),
    Pass::new("end_grid_strides", |it| vectoriser::end_grid_strides(&mut it.module, &it.facts)),
    Pass::<Lowering>::new("drop_unread_slots", |it| {
        each_function(&mut it.module, drop_unread_slots)
    })
    .only_if(is_for_llvm),
    Pass::<Lowering>::new("outline_pieces", |it| vectoriser::outline_pieces(&mut it.module))
        .only_if(is_for_llvm),
    Pass::<Lowering>::new("narrow_flags", |it| each_function(&mut it.module, narrow_flags))
        .only_if(is_for_llvm),
    Pass::new("make_inputs_explicit", vectoriser::make_inputs_explicit),
    // Each way to run the kernel in packets is worked out far enough to estimate its cost.
    Pass::new("propose_candidates", vectoriser::propose_candidates).needs("make_inputs_explicit"),
    Pass::new("expand_memory_ops", vectoriser::expand_memory_ops).needs("propose_candidates"),
    SPLIT_VECTORS,
    RELOCATE_PRIVATE,
    SPLIT_VECTORS,
    CUT_AT_BARRIERS,
    YIELD_IN_WAITING_LOOPS,
    SPLIT_VECTORS,
    Pass::new("canonicalise", vectoriser::canonicalise).needs("propose_candidates"),
    Pass::new("choose_geometry", vectoriser::choose_geometry).needs("canonicalise"),
    Pass::new("outline_retries", vectoriser::outline_retries).needs("canonicalise"),
    Pass::new("unroll_walks", vectoriser::unroll_walks).needs("canonicalise"),
    Pass::new("coalesce", vectoriser::coalesce).needs("canonicalise"),
    Pass::new("prefetch", vectoriser::prefetch).needs("canonicalise"),
    Pass::new("plan_calls", vectoriser::plan_calls).needs("canonicalise"),
    FIND_REACH,
    Pass::new("choose_packets", vectoriser::choose_packets).needs("plan_calls"),
    Pass::new("choose_candidate", vectoriser::choose_candidate).needs("choose_packets"),
    // If width 1 has won, its candidate is new and still needs these four.
    RELOCATE_PRIVATE,
    CUT_AT_BARRIERS,
    YIELD_IN_WAITING_LOOPS,
    FIND_REACH,
    Pass::new("widen", vectoriser::widen).needs("choose_candidate"),
    Pass::new("widen_inner_loops", vectoriser::widen_inner_loops)
        .needs("widen")
        .only_if(is_for_llvm),
    Pass::new("stream_outputs", vectoriser::stream_outputs)
        .needs("widen")
        .only_if(|it| !it.facts.large_outputs.is_empty()),
    Pass::new("unlock_local_atomics", vectoriser::unlock_local_atomics).needs("widen"),
    Pass::new("build_entry", vectoriser::build_entry).needs("widen"),
    Pass::<Lowering>::new("widen_indices", |it| each_function(&mut it.module, widen_indices))
        .only_if(|it| it.goal == Goal::Speed && it.facts.small_objects),
    // Cranelift inlines nothing, and gets no vectors.
    Pass::<Lowering>::new("inline_regions", |it| vectoriser::inline_regions(&mut it.module))
        .needs("build_entry")
        .only_if(is_for_cranelift),
    Pass::<Lowering>::fallible("check_lanes", |it| limits::check_lanes(&it.module))
        .only_if(is_for_cranelift),
    Pass::new("scalarise", scalarise_all).only_if(is_for_cranelift),
    Pass::new("canonicalise_nans", |it| {
        it.module.functions.values_mut().for_each(ferrocl_passes::canonicalise_nans)
    }),
    Pass::<Lowering>::new("select_bits", |it| each_function(&mut it.module, select_bits))
        .only_if(|it| is_for_cranelift(it) && it.facts.flushes_denormals),
];

const SIMPLIFY: Pass<Lowering> = Pass::new("simplify", |it| simplify(kernel(it)));
const SPLIT_VECTORS: Pass<Lowering> =
    Pass::new("split_vectors", vectoriser::split_vectors).needs("propose_candidates");
const RELOCATE_PRIVATE: Pass<Lowering> =
    Pass::new("relocate_private", vectoriser::relocate_private).needs("propose_candidates");
const CUT_AT_BARRIERS: Pass<Lowering> =
    Pass::new("cut_at_barriers", vectoriser::cut_at_barriers).needs("propose_candidates");
const YIELD_IN_WAITING_LOOPS: Pass<Lowering> =
    Pass::new("yield_in_waiting_loops", vectoriser::yield_in_waiting_loops)
        .needs("cut_at_barriers");
const FIND_REACH: Pass<Lowering> =
    Pass::new("find_reach", vectoriser::find_reach).needs("cut_at_barriers").only_if(is_for_llvm);

fn is_for_cranelift(lowering: &Lowering) -> bool {
    lowering.goal == Goal::Latency
}

fn is_for_llvm(lowering: &Lowering) -> bool {
    lowering.goal == Goal::Speed
}

fn kernel(Lowering { module, .. }: &mut Lowering) -> &mut Function {
    module.functions.get_mut(&module.kernels[0].name).expect("a kernel has a function")
}

fn each_function(module: &mut Module, pass: fn(&mut Function)) {
    module.functions.values_mut().for_each(pass);
}

fn scalarise_all(lowering: &mut Lowering) {
    lowering.module.functions.values_mut().for_each(|function| scalarise(function, false));
}
