//! Starts commands as late as they may, for shaking.
//!
//! A command is held until it is *wanted*: the host waits for it or for one that follows it, or its
//! deadline passes. The deadlines serve programs that wait in ways which the device cannot see, such
//! as for a callback. Wanted commands run one at a time, the newest first, on threads of this
//! module. A command that takes long loses its turn, since it may be waiting for another.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use ferrocl_system::shaking::mix;
use ferrocl_system::sync::{Condvar, Mutex, MutexGuard};
use ferrocl_system::{report, settings};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::block::Block;
use crate::event::Event;
use crate::fork::PerProcess;
use crate::process;
use crate::views::{Effect, Use};

/// The deadlines after an enqueue, after a flush, and once the host has shown that it watches.
const AFTER_ENQUEUE: Duration = Duration::from_secs(2);
const AFTER_FLUSH: Duration = Duration::from_millis(100);
const WHEN_WATCHED: Duration = Duration::from_millis(10);

/// How long a command keeps the others from starting.
const TURN: Duration = Duration::from_secs(1);

/// The most commands that are held and not wanted.
const MOST_HELD: usize = 10_000;

/// How many commands a wait looks through for those that could overtake.
const LOOKAHEAD: usize = 256;

/// A command that has not started. Commands are numbered in the order of their enqueues.
struct Held {
    event: Arc<Event>,
    /// The held commands that it waits for.
    earlier: SmallVec<[u64; 2]>,
    /// The memory that it uses, and whether it may write that.
    memory: Vec<(Block, bool)>,
    /// `None` once it is wanted.
    deadline: Option<Instant>,
    is_ready: bool,
}

impl Held {
    fn clashes_with(&self, other: &Self) -> bool {
        self.memory.iter().any(|(own, writes)| {
            other.memory.iter().any(|theirs| (*writes || theirs.1) && own.overlaps(&theirs.0))
        })
    }
}

#[derive(Default)]
struct State {
    last_number: u64,
    held: BTreeMap<u64, Held>,
    /// The numbers of the held commands, by the addresses of their events.
    numbers: FxHashMap<usize, u64>,
    deadlines: BTreeSet<(Instant, u64)>,
    /// The commands that are neither flushed nor wanted, after the addresses of their queues.
    unflushed: BTreeSet<(usize, u64)>,
    /// The commands that are wanted and ready.
    runnable: BTreeSet<u64>,
    /// The running command that keeps the others from starting, and until when.
    turn: Option<(u64, Instant)>,
    threads: usize,
    busy_threads: usize,
}

#[derive(Default)]
struct Starter {
    state: Mutex<State>,
    /// The threads of this module wait on the first, and others for them to run out of work.
    changed: Condvar,
    rested: Condvar,
}

static STARTER: PerProcess<Starter> = PerProcess::new();

fn address(event: &Event) -> usize {
    std::ptr::from_ref(event).addr()
}

fn queue_of(event: &Event) -> usize {
    Arc::as_ptr(&event.owner).addr()
}

impl State {
    fn number(&self, event: &Event) -> Option<u64> {
        self.numbers.get(&address(event)).copied()
    }

    /// Brings a command's deadline forward.
    fn hasten(&mut self, number: u64, deadline: Instant) {
        let known = self.held.get_mut(&number).and_then(|held| held.deadline.as_mut());
        if let Some(known) = known.filter(|known| deadline < **known) {
            self.deadlines.remove(&(std::mem::replace(known, deadline), number));
            self.deadlines.insert((deadline, number));
        }
    }

    fn flush(&mut self, queue: usize) {
        let deadline = Instant::now() + AFTER_FLUSH;
        while let Some(&entry) = self.unflushed.range((queue, 0)..=(queue, u64::MAX)).next() {
            self.unflushed.remove(&entry);
            self.hasten(entry.1, deadline);
        }
    }

    /// Wants some commands and all that they wait for. Gives the first that was not wanted before.
    fn want(&mut self, mut numbers: Vec<u64>) -> Option<u64> {
        let mut first = None;
        while let Some(number) = numbers.pop() {
            let Some(held) = self.held.get_mut(&number) else { continue };
            let Some(deadline) = held.deadline.take() else { continue };
            self.deadlines.remove(&(deadline, number));
            self.unflushed.remove(&(queue_of(&held.event), number));
            self.runnable.extend(held.is_ready.then_some(number));
            numbers.extend(&held.earlier);
            first = Some(number.min(first.unwrap_or(number)));
        }
        first
    }

    /// The commands after `first` that use the memory of an older, wanted one and do not wait for
    /// that. If they stayed late, they would run in the order that the program hopes for.
    fn overtakers(&self, first: u64) -> Vec<u64> {
        // For each command, the newest wanted one that it is or waits for.
        let mut awaited = FxHashMap::<u64, u64>::default();
        let mut found = Vec::new();
        for (&number, held) in self.held.range(first..).take(LOOKAHEAD) {
            if held.deadline.is_none() {
                awaited.insert(number, number);
                continue;
            }
            let newest = held.earlier.iter().filter_map(|it| awaited.get(it)).max().copied();
            let mut passed = self.held.range(newest.map_or(first, |it| it + 1)..number);
            if passed.any(|(_, other)| other.deadline.is_none() && other.clashes_with(held)) {
                found.push(number);
            }
            awaited.extend(newest.map(|newest| (number, newest)));
        }
        found
    }

    /// Takes the next command to run: mostly the newest, and never the oldest of several.
    fn take(&mut self) -> Option<(u64, Arc<Event>)> {
        let choice = mix(settings::get().shake?, *self.runnable.last()?) as usize;
        let others = (self.runnable.len() - 1).clamp(1, LOOKAHEAD);
        let skipped = if choice.is_multiple_of(4) { choice / 4 % others } else { 0 };
        let number = *self.runnable.iter().nth_back(skipped)?;
        self.runnable.remove(&number);
        let event = self.held.remove(&number)?.event;
        self.numbers.remove(&address(&event));
        Some((number, event))
    }

    /// When something next happens by itself.
    fn alarm(&self) -> Option<Instant> {
        let turn = self.turn.map(|(_, end)| end);
        self.deadlines.first().map(|&(deadline, _)| deadline).into_iter().chain(turn).min()
    }

    fn can_start(&self) -> bool {
        self.turn.is_none() && !self.runnable.is_empty()
    }

    /// Whether a thread that sleeps until an alarm must wake before then.
    fn disturbs(&self, alarm: Option<Instant>) -> bool {
        self.can_start() || self.alarm().is_some_and(|new| alarm.is_none_or(|old| new < old))
    }
}

impl Starter {
    /// Makes a change, and wakes the threads if it concerns them.
    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state.lock();
        let alarm = state.alarm();
        let result = change(&mut state);
        if state.disturbs(alarm) {
            self.changed.notify_all();
        }
        result
    }

    /// Starts a thread, unless one is free to keep the deadlines.
    fn attend(&'static self, state: &mut State) {
        if state.threads == state.busy_threads {
            state.threads += usize::from(process::spawn("ferrocl-shake", || self.serve()).is_ok());
        }
    }

    /// Sleeps until the alarm, or until there is an earlier one or a command can start.
    fn sleep(&self, state: &mut MutexGuard<State>) {
        let alarm = state.alarm();
        let waits = |state: &mut State| !state.disturbs(alarm);
        match alarm.map(|alarm| alarm.saturating_duration_since(Instant::now())) {
            Some(limit) => _ = self.changed.wait_while_for(state, waits, limit),
            None => self.changed.wait_while(state, waits),
        }
    }

    fn serve(&'static self) {
        let (mut state, mut finished) = (self.state.lock(), None);
        loop {
            let (now, alarm) = (Instant::now(), state.alarm());
            let due =
                state.deadlines.range(..=(now, u64::MAX)).map(|&(_, number)| number).collect();
            state.want(due);
            state.turn.take_if(|&mut (number, end)| Some(number) == finished || end <= now);
            let Some((number, event)) = state.can_start().then(|| state.take()).flatten() else {
                self.rested.notify_all();
                self.sleep(&mut state);
                continue;
            };
            state.turn = Some((number, now + TURN));
            state.busy_threads += 1;
            self.attend(&mut state);
            if state.disturbs(alarm) {
                self.changed.notify_all();
            }
            drop(state);
            event.run().into_iter().for_each(Event::hand_off);
            drop(event);
            (state, finished) = (self.state.lock(), Some(number));
            state.busy_threads -= 1;
        }
    }
}

/// Changes the state, if any command has ever been held.
fn change<T>(change: impl FnOnce(&mut State) -> T) -> Option<T> {
    STARTER.get().map(|starter| starter.change(change))
}

/// Holds a new command, which waits for `blockers`.
pub(crate) fn hold<'a>(
    event: &Arc<Event>,
    blockers: impl Iterator<Item = &'a Arc<Event>>,
    uses: &[Use],
) {
    let starter = STARTER.get_or_init(Starter::default);
    starter.change(|state| {
        starter.attend(state);
        if state.threads == 0 {
            report::deliver("incomplete: a command is not shaken, as the system refuses a thread");
            return;
        }
        state.last_number += 1;
        let (number, deadline) = (state.last_number, Instant::now() + AFTER_ENQUEUE);
        let known = uses.iter().filter(|it| it.is_on_device || it.effect != Effect::Unknown);
        let held = Held {
            event: event.clone(),
            earlier: blockers.filter_map(|blocker| state.number(blocker)).collect(),
            memory: known.map(|it| (it.block, it.effect != Effect::Reads)).collect(),
            deadline: Some(deadline),
            is_ready: false,
        };
        state.held.insert(number, held);
        state.numbers.insert(address(event), number);
        state.deadlines.insert((deadline, number));
        state.unflushed.insert((queue_of(event), number));
        if state.deadlines.len() > MOST_HELD {
            state.want(Vec::from_iter(state.deadlines.first().map(|&(_, number)| number)));
        }
    });
}

/// Notes that a command is ready, and tells whether it is held.
#[inline]
pub(crate) fn keeps(event: &Event) -> bool {
    let keep = |state: &mut State| {
        let number = state.number(event)?;
        let held = state.held.get_mut(&number)?;
        held.is_ready = true;
        state.runnable.extend(held.deadline.is_none().then_some(number));
        Some(())
    };
    change(keep).flatten().is_some()
}

/// Notes that the host is about to wait for these events, which flushes their queues.
#[inline]
pub fn want<'a>(events: impl IntoIterator<Item = &'a Event>) {
    change(|state| {
        let events = Vec::from_iter(events);
        let numbers = events.iter().filter_map(|event| state.number(event)).collect();
        if let Some(first) = state.want(numbers) {
            state.want(state.overtakers(first));
        }
        events.into_iter().for_each(|event| state.flush(queue_of(event)));
    });
}

/// Notes that the queue at this address is flushed.
#[inline]
pub(crate) fn flush(queue: usize) {
    change(|state| state.flush(queue));
}

/// Notes that the host polls an event, or has a callback on it.
#[inline]
pub fn watch(event: &Event) {
    change(|state| state.number(event).map(|it| state.hasten(it, Instant::now() + WHEN_WATCHED)));
}

/// Runs all held commands that can run. It waits for them, but for none longer than its turn.
pub fn release_all() {
    let Some(starter) = STARTER.get() else { return };
    starter.change(|state| state.want(state.held.keys().copied().collect()));
    let is_busy = |state: &mut State| state.turn.is_some() || state.can_start();
    let mut state = starter.state.lock();
    loop {
        let turn = state.turn;
        // A turn outlasts its end only if the system refuses the thread that would take over.
        if !starter.rested.wait_while_for(&mut state, is_busy, 2 * TURN) || state.turn == turn {
            return;
        }
    }
}
