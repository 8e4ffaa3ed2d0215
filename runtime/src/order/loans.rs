//! The host's memory that non-blocking transfers own.
//!
//! A loan lasts from the enqueue until the host knows the command to be complete. The host's writes
//! are found by comparing digests. A command that may write the bytes rightly ends the loan, once
//! that has been checked.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use crate::block::Block;
use crate::stamp::{Enqueue, Stamp};
use crate::views::{Effect, Use, digest};
use crate::{Context, process};

/// With more, the oldest are forgotten.
const MOST_LOANS: usize = 1024;

#[derive(Clone)]
pub struct Loan {
    pub enqueue: Enqueue,
    pub context: Weak<Context>,
    chain: u64,
    index: u64,
    pub block: Block,
    /// Whether the command writes the bytes.
    pub is_target: bool,
    digest: u64,
}

/// What the host has done to memory that it had lent.
#[derive(Clone, Copy)]
pub enum Misuse {
    Changed,
    Freed,
    /// It has made a memory object from bytes that have yet to be written.
    Copied,
}

pub type Breach = (Loan, Misuse);

/// The digest of a block, unless the system has taken the memory back.
fn contents(block: &Block) -> Option<u64> {
    // SAFETY: the application has promised that the memory stays valid, and it is still there.
    process::is_mapped(block.offset()..block.end()).then(|| unsafe { digest(block) })
}

impl Loan {
    fn breach(&self) -> Option<Breach> {
        let misuse = match (self.context.strong_count() > 0).then(|| contents(&self.block))? {
            Some(digest) if digest == self.digest => return None,
            Some(_) => Misuse::Changed,
            None => Misuse::Freed,
        };
        Some((self.clone(), misuse))
    }
}

#[derive(Default)]
pub struct Loans {
    loans: VecDeque<Loan>,
    /// What running commands may write, each with the time of its enqueue.
    written: Vec<(u64, Block)>,
}

impl Loans {
    /// Lends a command the host's memory that it uses and does not have yet.
    pub fn lend(&mut self, stamp: &Stamp, context: &Arc<Context>, uses: &[Use]) {
        let Stamp { enqueue, chain, index, .. } = *stamp;
        let is_of_host = |used: &&Use| {
            let is_hidden = || {
                let shared = context.shared_memory.find(used.block.offset());
                shared.is_some_and(|it| !it.is_open_to_host())
            };
            !enqueue.is_blocking
                && !used.is_on_device
                && used.effect != Effect::Unknown
                && !is_hidden()
        };
        for &Use { block, effect, .. } in uses.iter().filter(is_of_host) {
            let is_lent = |it: &Loan| it.enqueue.time == enqueue.time && it.block.overlaps(&block);
            if !self.written.iter().any(|(_, written)| written.overlaps(&block))
                && !self.loans.iter().any(is_lent)
                && let Some(digest) = contents(&block)
            {
                let (context, is_target) = (Arc::downgrade(context), effect == Effect::Writes);
                self.loans.push_back(Loan {
                    enqueue,
                    context,
                    chain,
                    index,
                    block,
                    is_target,
                    digest,
                });
            }
        }
        self.loans.drain(..self.loans.len().saturating_sub(MOST_LOANS));
    }

    /// Notes that a command starts. Checks its own loans, and ends those that it may write.
    pub fn start(&mut self, stamp: &Stamp, uses: &[Use]) -> Vec<Breach> {
        let (time, mut breaches) = (stamp.enqueue.time, Vec::new());
        let written = || uses.iter().filter(|it| it.effect != Effect::Reads).map(|it| it.block);
        self.loans.retain(|loan| {
            let ends = written().any(|block| block.overlaps(&loan.block));
            let breach = (ends || loan.enqueue.time == time).then(|| loan.breach()).flatten();
            let stays = !ends && breach.is_none();
            breaches.extend(breach);
            stays
        });
        self.written.extend(written().map(|block| (time, block)));
        breaches
    }

    /// Notes that a command has run.
    pub fn finish(&mut self, stamp: &Stamp, context: &Arc<Context>, uses: &[Use]) {
        self.written.retain(|&(time, _)| time != stamp.enqueue.time);
        self.lend(stamp, context, uses);
    }

    /// Forgets the loans of a command that has failed.
    pub fn cancel(&mut self, stamp: &Stamp) {
        self.loans.retain(|loan| loan.enqueue.time != stamp.enqueue.time);
    }

    /// Ends the loans of the commands that the host knows to be complete. `known` gives their number
    /// for a chain, unless that is forgotten.
    pub fn end(&mut self, known: impl Fn(u64) -> Option<u64>) -> Vec<Breach> {
        let mut breaches = Vec::new();
        self.loans.retain(|loan| match known(loan.chain) {
            Some(known) if known < loan.index => true,
            known => {
                breaches.extend(known.and_then(|_| loan.breach()));
                false
            }
        });
        breaches
    }

    /// The loans that the host breaks by having some bytes copied now.
    pub fn copy(&self, block: &Block) -> Vec<Breach> {
        let broken = self.loans.iter().filter(|loan| loan.is_target && loan.block.overlaps(block));
        broken.map(|loan| (loan.clone(), Misuse::Copied)).collect()
    }
}
