//! The commands that have run, for as long as another might turn out to be unordered with them.
//!
//! Each command is compared, as it ends, with those that have ended before. A record goes once the
//! host knows its command to be complete and all that were enqueued before then have ended. Beyond
//! the limits here the oldest are forgotten, which can hide a clash and never makes one up.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::{Arc, Weak};

use crate::Context;
use crate::stamp::{Clock, Enqueue, Stamp, now};
use crate::touch::{Party, Touch, clashes};

const MOST_CHAINS: usize = 512;

/// The most memory that records take. Each counts for some, which bounds their number too.
const MOST_BYTES: usize = 64 << 20;
const LEAST_RECORD_BYTES: usize = 16 << 10;

/// How far back a chain is searched for a record that a new one repeats.
const REPEATS_WITHIN: usize = 16;

const NEVER: u64 = u64::MAX;

/// Two accesses that nothing orders, with their commands in the order of their enqueues.
pub type Clash = ([Enqueue; 2], [Party; 2]);

struct Record {
    index: u64,
    enqueue: Enqueue,
    context: Weak<Context>,
    /// When the host learnt that the command was complete.
    known_at: u64,
    touches: Vec<Touch>,
}

impl Record {
    fn weight(&self) -> usize {
        self.touches.iter().map(Touch::weight).sum::<usize>().max(LEAST_RECORD_BYTES)
    }
}

#[derive(Default)]
struct Chain {
    queue: usize,
    /// How many commands it has, and how many of those have ended.
    length: u64,
    ended: u64,
    /// How many the host knows to be complete, and since when.
    known: u64,
    known_at: u64,
    records: VecDeque<Record>,
}

/// What a queue's next command may have to follow.
#[derive(Default)]
pub struct QueueClocks {
    /// All its commands.
    pub all: Clock,
    /// Its latest command that all later ones wait for, with those that this waits for.
    barrier: Clock,
}

#[derive(Default)]
pub struct Ledger {
    /// By the time of their first enqueue.
    chains: BTreeMap<u64, Chain>,
    /// The times of the enqueues of the commands that have not ended.
    pending: BTreeSet<u64>,
    bytes: usize,
}

impl Ledger {
    /// How many commands of a chain the host knows to be complete, unless the chain is gone.
    pub fn known(&self, chain: u64) -> Option<u64> {
        self.chains.get(&chain).map(|chain| chain.known)
    }

    /// Gives a new command its place. `[after_earlier, before_later]` is its order in its queue.
    pub fn stamp<'a>(
        &mut self,
        enqueue: Enqueue,
        clocks: &mut QueueClocks,
        [after_earlier, before_later]: [bool; 2],
        wait_list: impl Iterator<Item = &'a Stamp>,
    ) -> Stamp {
        let mut earlier = if after_earlier { &clocks.all } else { &clocks.barrier }.clone();
        earlier.join(wait_list.flat_map(Stamp::with_earlier));
        let can_go_on = |(&name, chain): (&u64, &Chain)| {
            let follows = earlier.get(name).max(chain.known.min(chain.ended)) == chain.length;
            (chain.queue == enqueue.queue && follows).then_some(name)
        };
        let name = self.chains.iter().find_map(can_go_on).unwrap_or(enqueue.time);
        let chain = self.chains.entry(name).or_default();
        (chain.queue, chain.length) = (enqueue.queue, chain.length + 1);
        let index = chain.length;
        if self.chains.len() > MOST_CHAINS
            && let Some((_, oldest)) = self.chains.pop_first()
        {
            self.bytes -= oldest.records.iter().map(Record::weight).sum::<usize>();
        }
        self.pending.insert(enqueue.time);

        let matters = |chain, index| self.known(chain).is_some_and(|known| known < index);
        earlier.retain(matters);
        let stamp = Stamp::new(enqueue, name, index, earlier);
        clocks.all.retain(matters);
        clocks.all.join(stamp.with_earlier());
        if before_later {
            clocks.barrier = Clock::default();
            clocks.barrier.join(stamp.with_earlier());
        }
        stamp
    }

    /// Compares a command that has just run with those that nothing orders it with, and records it.
    pub fn add(
        &mut self,
        stamp: &Stamp,
        context: &Arc<Context>,
        touches: Vec<Touch>,
    ) -> Vec<Clash> {
        let (enqueue, horizon, mut found) = (stamp.enqueue, stamp.horizon(), Vec::new());
        if touches.is_empty() {
            return found;
        }
        for (&name, chain) in self.chains.iter().filter(|&(&name, _)| name != stamp.chain) {
            let followed = stamp.earlier.get(name);
            let is_unordered = |it: &&Record| it.index > followed && it.known_at > horizon;
            let records = chain.records.iter().rev().take_while(is_unordered);
            for other in records.filter(|record| record.context.strong_count() > 0) {
                let mut both = [(other.enqueue, &other.touches), (enqueue, &touches)];
                both.sort_by_key(|(enqueue, _)| enqueue.time);
                let parties = clashes(both[0].1, both[1].1).into_iter();
                found.extend(parties.map(|parties| (both.map(|it| it.0), parties)));
            }
        }
        self.record(stamp, Arc::downgrade(context), touches);
        found
    }

    fn record(&mut self, stamp: &Stamp, context: Weak<Context>, touches: Vec<Touch>) {
        let Stamp { enqueue, index, .. } = *stamp;
        let Some(chain) = self.chains.get_mut(&stamp.chain) else { return };
        // Whatever is unordered with an earlier command of the chain is unordered with this one too.
        let is_repeated =
            |it: &Record| it.enqueue.function == enqueue.function && it.touches == touches;
        if let Some(back) = chain.records.iter().rev().take(REPEATS_WITHIN).position(is_repeated) {
            let repeated = chain.records.remove(chain.records.len() - 1 - back);
            self.bytes -= repeated.map_or(0, |record| record.weight());
        }
        let known_at = if index <= chain.known { chain.known_at } else { NEVER };
        let record = Record { index, enqueue, context, known_at, touches };
        let weight = record.weight();
        self.bytes += weight;
        chain.records.push_back(record);
        while self.bytes > MOST_BYTES + weight {
            let lists = self.chains.values_mut().map(|chain| &mut chain.records);
            let oldest = lists.min_by_key(|it| it.front().map_or(NEVER, |it| it.enqueue.time));
            self.bytes -= oldest.and_then(VecDeque::pop_front).map_or(0, |it| it.weight());
        }
    }

    pub fn end(&mut self, stamp: &Stamp) {
        self.pending.remove(&stamp.enqueue.time);
        if let Some(chain) = self.chains.get_mut(&stamp.chain) {
            chain.ended += 1;
        }
    }

    /// The commands that have run.
    pub fn past(&self) -> Vec<(u64, u64)> {
        let last = |chain: &Chain| chain.ended.max(chain.records.back().map_or(0, |it| it.index));
        self.chains.iter().map(|(&name, chain)| (name, last(chain))).collect()
    }

    /// Notes that the host knows some commands to be complete.
    pub fn learn(&mut self, commands: impl IntoIterator<Item = (u64, u64)>) {
        let time = now();
        for (name, index) in commands {
            let chain = self.chains.get_mut(&name).filter(|chain| chain.known < index);
            let Some(chain) = chain else { continue };
            let first = chain.records.partition_point(|record| record.index <= chain.known);
            let learnt = chain.records.range_mut(first..).take_while(|it| it.index <= index);
            learnt.for_each(|record| record.known_at = time);
            (chain.known, chain.known_at) = (index, time);
        }
    }

    /// Drops the records and chains that no command can be unordered with any more.
    pub fn tidy(&mut self) {
        let oldest = self.pending.first().copied().unwrap_or(NEVER);
        self.chains.retain(|_, chain| {
            while let Some(record) = chain.records.pop_front_if(|it| it.known_at < oldest) {
                self.bytes -= record.weight();
            }
            !chain.records.is_empty() || chain.known.min(chain.ended) < chain.length
        });
    }
}
