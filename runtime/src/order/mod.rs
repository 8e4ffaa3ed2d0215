//! The `order` check: commands that touch the same bytes with nothing to order them, and the host's
//! use of memory that a non-blocking transfer owns.
//!
//! It follows the order that the program has asked for, whatever order commands happened to run
//! in. `docs/internals/order.md` has the method. Reports are made with no lock held.

mod ledger;
mod loans;
mod report;

use std::sync::Arc;

use ferrocl_system::sync::{Mutex, MutexGuard};
use ledger::Ledger;
pub(crate) use ledger::QueueClocks;
use loans::{Breach, Loans};

use crate::block::Block;
use crate::fork::PerProcess;
use crate::stamp::{Enqueue, Stamp, now};
use crate::touch::Trace;
use crate::views::Use;
use crate::{Command, Context, Result, Scheduler, Stopwatch};

/// One for all contexts, since they share the host and its memory.
#[derive(Default)]
struct State {
    ledger: Ledger,
    loans: Loans,
}

static STATE: PerProcess<Mutex<State>> = PerProcess::new();

fn state() -> MutexGuard<'static, State> {
    STATE.get_or_init(Mutex::default).lock()
}

impl State {
    fn learn(&mut self, commands: impl IntoIterator<Item = (u64, u64)>) -> Vec<Breach> {
        self.ledger.learn(commands);
        let breaches = self.loans.end(|chain| self.ledger.known(chain));
        self.ledger.tidy();
        breaches
    }
}

/// Does something with the state, if there is any, and reports the breaches that it finds.
fn check(action: impl FnOnce(&mut State) -> Vec<Breach>) {
    let breaches = STATE.get().map(|state| action(&mut state.lock()));
    breaches.into_iter().flatten().for_each(report::breach);
}

/// Gives a new command its place. `order` is as for [`Ledger::stamp`].
pub(crate) fn stamp<'a>(
    (function, queue, is_blocking): (&'static str, usize, bool),
    clocks: &mut QueueClocks,
    order: [bool; 2],
    wait_list: impl Iterator<Item = &'a Stamp>,
) -> Box<Stamp> {
    let mut state = state();
    let enqueue = Enqueue { function, queue, time: now(), is_blocking };
    Box::new(state.ledger.stamp(enqueue, clocks, order, wait_list))
}

/// Ends the enqueue of a command, which has not been let go yet.
pub(crate) fn submit(stamp: &Stamp, context: &Arc<Context>, uses: &[Use]) {
    // A user event that it waits for may have been set since it got its stamp.
    stamp.follow(None);
    state().loans.lend(stamp, context, uses);
}

/// Runs a command, and checks it. `has_rivals` says whether any other could be unordered with it.
pub(crate) fn run(
    stamp: &Stamp,
    context: &Arc<Context>,
    has_rivals: bool,
    command: &dyn Command,
    scheduler: &Scheduler,
    stopwatch: &Stopwatch,
) -> Result<()> {
    let (mut uses, trace) = (Vec::new(), Trace::new(has_rivals));
    command.reach(&mut uses);
    if command.meets_host() {
        learn(stamp.with_earlier());
    }
    check(|state| state.loans.start(stamp, &uses));
    let result = command.run_traced(scheduler, stopwatch, &trace);
    let (touches, within) = trace.finish();
    let mut state = state();
    state.loans.finish(stamp, context, &uses);
    let across = state.ledger.add(stamp, context, touches);
    drop(state);
    let within = within.into_iter().map(|parties| ([stamp.enqueue; 2], parties));
    within.chain(across).for_each(|clash| report::clash(context, clash));
    result
}

/// Notes that a command ends, whether or not it has run.
pub(crate) fn end(stamp: &Stamp, has_failed: bool) {
    let mut state = state();
    state.ledger.end(stamp);
    if has_failed {
        state.loans.cancel(stamp);
    }
}

/// Notes that the host is about to learn that some commands are complete.
pub(crate) fn learn(commands: impl IntoIterator<Item = (u64, u64)>) {
    check(|state| state.learn(commands));
}

/// Notes that the host is about to hear that an object is gone. That tells it of the end of the
/// object's commands, which may be any that have run.
pub fn learn_of_destruction() {
    check(|state| state.learn(state.ledger.past()));
}

/// Notes that the host has some of its bytes copied into a new memory object.
pub(crate) fn copy_from_host(block: &Block) {
    check(|state| state.loans.copy(block));
}
